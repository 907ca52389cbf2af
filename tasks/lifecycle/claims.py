"""Which ready tasks a worker takes: in turns between tenants and their agents, within every limit."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import NamedTuple

from a2a_platform.db import sql
from tasks.lifecycle import store
from tasks.lifecycle.draft import Draft
from tasks.models import Turn

MAX_PER_CLAIM = 128
# A tenant holds at most this many slots of a worker for each one left free, so there is always room for another.
_SHARE = 3

_READY = "FROM tasks_task WHERE run_state = 'ready'"
_RUNNING = "SELECT count(*) FROM tasks_task WHERE run_state = 'leased' AND tenant_id = tenant.id"
# Steps through the index one agent at a time, so a long queue costs no more than a short one.
_SURVEY = f"""
    WITH RECURSIVE waiting(agent_id) AS (
        SELECT (SELECT agent_id {_READY} ORDER BY agent_id, wake_at LIMIT 1)
        UNION ALL
        SELECT (SELECT agent_id {_READY} AND agent_id > waiting.agent_id ORDER BY agent_id, wake_at LIMIT 1)
        FROM waiting WHERE waiting.agent_id IS NOT NULL
    )
    SELECT tenant.id, coalesce((SELECT number FROM tasks_turn WHERE tenant_id = tenant.id), 0),
        CASE WHEN tenant.max_running IS NOT NULL THEN tenant.max_running - ({_RUNNING}) END,
        CASE WHEN agent.max_running IS NOT NULL THEN agent.max_running - ({_RUNNING} AND agent_id = agent.id) END,
        {sql.joined(f"SELECT id AS item {_READY} AND agent_id = agent.id ORDER BY wake_at LIMIT %(each)s", " ")}
    FROM waiting
    {sql.looked_up("agents_agent", "agent", "waiting.agent_id")}
    {sql.looked_up("tenants_tenant", "tenant", "agent.tenant_id")}
    WHERE NOT tenant.suspended
"""
_TAKE_TURNS = f"""
    {sql.insert("turns", Turn, ["tenant_id", "number"])}
    ON CONFLICT (tenant_id) DO UPDATE SET number = excluded.number WHERE tasks_turn.number = excluded.number - 1
    RETURNING tenant_id AS id
"""
# IS TRUE keeps the planner on the primary key.
_CLAIM = f"""
    UPDATE tasks_task SET run_state = 'leased', worker = %(worker)s, fence = fence + 1, version = version + 1
    WHERE id {sql.among("ids")} AND (run_state = 'ready') IS TRUE AND (tenant_id IN (SELECT id FROM won)) IS TRUE
    RETURNING {store.COLUMNS}, message, request
"""


@dataclass(slots=True)
class Claimed:
    draft: Draft
    message: str
    request: str


@dataclass(slots=True)
class Haul:
    tasks: list[Claimed]
    # Whether a claim made at once might get more, and whether a limit left tasks waiting.
    more: bool
    limited: bool


class _Waiting(NamedTuple):
    """One agent's oldest ready tasks. A room is how many more may run, or None without a limit."""

    tenant: int
    turn: int
    tenant_room: int | None
    agent_room: int | None
    ids: list[str]


class Claimer:
    def __init__(self, worker_id: str) -> None:
        self._worker_id = worker_id
        self._each = MAX_PER_CLAIM
        self._rounds = 0

    def claim_each(self, loads: list[tuple[int, Counter[int]]]) -> list[Haul]:
        """A load is this worker's free slots, and its runs by tenant."""
        return [self._claim(*load) for load in loads]

    def _claim(self, free: int, held: Counter[int]) -> Haul:
        each = self._each
        survey = [_Waiting._make((*row[:4], row[4].split())) for row in sql.fetch(_SURVEY, each=each) if row[4]]
        self._each = min(MAX_PER_CLAIM, max(2, 4 * MAX_PER_CLAIM // (len(survey) or 1)))
        self._rounds += MAX_PER_CLAIM + 1
        picked, cut_short = _allot(survey, free, held, self._rounds)
        limited = sum(len(agent.ids) for agent in survey) > len(picked)
        if not picked:
            return Haul([], more=False, limited=limited)
        numbers = {agent.tenant: agent.turn for agent in survey}
        turns = [{"tenant_id": tenant, "number": numbers[tenant] + 1} for tenant in sorted(set(picked.values()))]
        rows = sql.guarded(_TAKE_TURNS, [_CLAIM], turns=turns, ids=sorted(picked), worker=self._worker_id)
        tasks = [Claimed(store.to_draft(row), *row[store.WIDTH :]) for row in rows]
        more = len(tasks) < len(picked) or cut_short or any(len(agent.ids) == each for agent in survey)
        return Haul(sorted(tasks, key=lambda task: task.draft.id), more, limited)


def _allot(survey: list[_Waiting], free: int, held: Counter[int], offset: int) -> tuple[dict[str, int], bool]:
    """The tasks to take, each with its tenant, and whether the size of a claim was what ended the picking."""
    room = {agent.tenant: MAX_PER_CLAIM if agent.tenant_room is None else agent.tenant_room for agent in survey}
    queues: dict[int, deque[deque[str]]] = {}
    # Whoever has waited longest goes first; task ids start with the time.
    for agent in sorted(survey, key=lambda agent: agent.ids[0]):
        if allowed := agent.ids[: None if agent.agent_room is None else max(agent.agent_room, 0)]:
            queues.setdefault(agent.tenant, deque()).append(deque(allowed))
    tenants = deque(sorted(queues, key=held.__getitem__))
    if len(tenants) > MAX_PER_CLAIM:
        tenants.rotate(-offset)
    picked: dict[str, int] = {}
    while tenants and len(picked) < MAX_PER_CLAIM:
        tenant = tenants.popleft()
        if room[tenant] <= 0 or held[tenant] >= _SHARE * free:
            continue
        ids = queues[tenant].popleft()
        picked[ids.popleft()] = tenant
        room[tenant], held[tenant], free = room[tenant] - 1, held[tenant] + 1, free - 1
        if ids:
            queues[tenant].append(ids)
        if queues[tenant]:
            tenants.append(tenant)
    return picked, bool(tenants)
