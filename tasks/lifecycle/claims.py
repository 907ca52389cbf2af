"""Which ready tasks a worker takes: in turns between tenants and their agents, within every limit."""

from collections import Counter, deque
from dataclasses import dataclass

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


class Claimer:
    def __init__(self, worker_id: str) -> None:
        self._worker_id = worker_id
        self._each = MAX_PER_CLAIM
        self._rounds = 0

    def claim_each(self, loads: list[tuple[int, Counter[int]]]) -> list[Haul]:
        return list(map(self._claim, loads))

    def _claim(self, load: tuple[int, Counter[int]]) -> Haul:
        """`load` is this worker's free slots, and its runs by tenant."""
        free, held = load
        each = self._each
        survey = [(*row[:4], row[4].split()) for row in sql.fetch(_SURVEY, each=each) if row[4]]
        self._each = min(MAX_PER_CLAIM, max(2, 4 * MAX_PER_CLAIM // (len(survey) or 1)))
        self._rounds += MAX_PER_CLAIM + 1

        room = {tenant: MAX_PER_CLAIM if left is None else left for tenant, _, left, _, _ in survey}
        queues: dict[int, deque[deque[str]]] = {}
        # Whoever has waited longest goes first; task ids start with the time.
        for tenant, _, _, left, ids in sorted(survey, key=lambda row: row[4][0]):
            if allowed := ids[: None if left is None else max(left, 0)]:
                queues.setdefault(tenant, deque()).append(deque(allowed))
        tenants = deque(sorted(queues, key=held.__getitem__))
        if len(tenants) > MAX_PER_CLAIM:
            tenants.rotate(-self._rounds)
        picked: dict[str, int] = {}
        while tenants and len(picked) < MAX_PER_CLAIM:
            tenant = tenants.popleft()
            if room[tenant] <= 0 or held[tenant] >= _SHARE * free:
                continue
            agent = queues[tenant].popleft()
            picked[agent.popleft()] = tenant
            room[tenant], held[tenant], free = room[tenant] - 1, held[tenant] + 1, free - 1
            if agent:
                queues[tenant].append(agent)
            if queues[tenant]:
                tenants.append(tenant)

        seen = sum(len(row[4]) for row in survey)
        if not picked:
            return Haul([], more=False, limited=seen > 0)
        numbers = {tenant: number for tenant, number, *_ in survey}
        turns = [{"tenant_id": tenant, "number": numbers[tenant] + 1} for tenant in sorted(set(picked.values()))]
        rows = sql.guarded(_TAKE_TURNS, [_CLAIM], turns=turns, ids=sorted(picked), worker=self._worker_id)
        tasks = [Claimed(store.to_draft(row), *row[store.WIDTH :]) for row in rows]
        more = len(tasks) < len(picked) or bool(tenants) or any(len(row[4]) == each for row in survey)
        return Haul(sorted(tasks, key=lambda task: task.draft.id), more, limited=seen > len(picked))
