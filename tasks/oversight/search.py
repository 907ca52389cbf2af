"""A tenant's tasks, newest first, at a cost that does not grow with their number.

An index finds the tasks of a tenant, agent, context or parent, and those in any state but COMPLETED. The other
filters are tried on at most WINDOW of those for each page, so a page may be short, or empty, and still have a next.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Left
from django.db.models.lookups import Exact, In

from a2a_platform.protocol import json
from a2a_platform.protocol.errors import InvalidParams
from a2a_platform.protocol.ids import is_id
from a2a_platform.protocol.types import TaskState
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role, Tenant
from tasks.models import RunState, Task
from tasks.oversight.redaction import Redactor

WINDOW = 20_000
SEARCHED_CHARACTERS = 2000
_RECHECKED_AT_ONCE = 1000
# The condition of the index by state. SQLite uses that index only for a query that repeats it.
NOT_COMPLETED = ~Q(state=TaskState.COMPLETED.value)

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)
_NEWEST_FIRST = ("-created_at", "-id")


@dataclass(frozen=True)
class Filters:
    # A task's id, a context's id, or text near the start of the first message.
    q: str = ""
    agent: str = ""
    state: str = ""
    run_state: str = ""
    client: str = ""
    context_id: str = ""
    parent_id: str = ""
    created_after: datetime | None = None
    created_before: datetime | None = None


@dataclass(frozen=True)
class Page:
    """Each task is `redacted`. It has `opening`, the start of its first message's JSON, and no other large column."""

    tasks: list[Task]
    cursor: str = ""
    # Set when the page is short only because the window ended there.
    searched_back_to: datetime | None = None


def summaries() -> QuerySet[Task]:
    """Callers must narrow it to a tenant."""
    related = [f"agent__{name}" for name in ("slug", "paused", "closing_at", "deleted_at")]
    related += ["revision__number", "client__client_id", "client__name"]
    own = [field.name for field in Task._meta.concrete_fields]
    small = [name for name in own if name not in ("message", "request", "status", "history")]
    rows = Task.objects.select_related("agent", "revision", "client").only(*small, *related)
    return rows.annotate(opening=Left("message", SEARCHED_CHARACTERS))


def redacted(tasks: list[Any]) -> list[Task]:
    """Hides in these `summaries` what their details hide."""
    redactors = Redactor.of_each({task.id: task.agent_id for task in tasks})
    for task in tasks:
        hide = redactors[task.id]
        task.opening = hide.start(task.opening) if len(task.opening) == SEARCHED_CHARACTERS else hide(task.opening)
        task.held_reason = hide(task.held_reason)
    return tasks


def page(actor: Actor, tenant: Tenant, filters: Filters, *, cursor: str = "", size: int = 50) -> Page:
    actor.require(tenant, Role.VIEWER)
    if any("\0" in value for value in vars(filters).values() if isinstance(value, str)):
        return Page([])
    indexed, rest, text = _conditions(tenant, filters)
    candidates = Task.objects.filter(indexed, _before(cursor)).order_by(*_NEWEST_FIRST)
    positions = candidates.alias(opening=Left("message", SEARCHED_CHARACTERS)).filter(rest)
    edge = candidates.values_list("created_at", flat=True)[WINDOW : WINDOW + 1].first() if rest else None
    if edge:
        positions = positions.filter(created_at__gte=edge)
    found = list(islice(_matching(positions, text, size + 1), size + 1))
    tasks = [task for task in found[:size] if not task.agent.deleted_at]
    if len(found) > size:
        return Page(tasks, _cursor(found[size - 1].created_at, found[size - 1].id))
    return Page(tasks, _cursor(edge, ""), edge) if edge else Page(tasks)


def _matching(positions: QuerySet[Task], text: str, at_once: int) -> Iterator[Any]:
    """Text must match what is shown, or searching could spell out what is hidden, a letter at a time."""
    cursor = ""
    while found := list(positions.filter(_before(cursor)).values_list("created_at", "id")[:at_once]):
        # By id alone, or the planner may take the tenant's index over the primary key.
        rows = summaries().filter(id__in=[task_id for _, task_id in found]).order_by(*_NEWEST_FIRST)
        tasks: list[Any] = redacted(list(rows))
        yield from (task for task in tasks if text.casefold() in task.opening.casefold())
        if len(found) < at_once:
            return
        cursor, at_once = _cursor(*found[-1]), max(at_once, _RECHECKED_AT_ONCE)


def _conditions(tenant: Tenant, filters: Filters) -> tuple[Q, Q, str]:
    """Those that one index answers, the rest, and the text that the rest looks for."""
    agents = tenant.agents.existing()
    agent_ids = list((agents.filter(slug=filters.agent) if filters.agent else agents).values_list("pk", flat=True))
    of_agents = Q(agent__in=agent_ids)
    few, rest, sought = Q(), Q(), ""
    if text := filters.q.strip():
        if is_id(text.lower()) and Task.objects.filter(id=text.lower(), tenant=tenant).exists():
            few &= Q(id=text.lower())
        elif Task.objects.filter(of_agents, context_id=text).exists():
            few &= of_agents & Q(context_id=text)
        else:
            sought = json.dumps(text)[1:-1]
            rest &= Q(opening__icontains=sought)
    if filters.parent_id:
        few &= Q(parent_id=filters.parent_id) if is_id(filters.parent_id) else Q(pk__in=[])
    if filters.context_id:
        few &= of_agents & Q(context_id=filters.context_id)
    if filters.run_state == RunState.HELD:
        few &= Q(run_state=RunState.HELD)
    elif filters.run_state:
        rest &= Q(run_state=filters.run_state)
    if filters.client:
        rest &= Q(client__in=list(tenant.clients.filter(client_id=filters.client).values_list("pk", flat=True)))
    state = Q(state=filters.state) if filters.state else Q()
    period = Q(created_at__gte=filters.created_after) if filters.created_after else Q()
    if filters.created_before:
        period &= Q(created_at__lt=filters.created_before)

    # Adding 0 rules out an index. SQLite would prefer one that spares it sorting, and read a million rows by it.
    one_agent = Q(In(F("agent_id") + 0, agent_ids)) if filters.agent else Q()
    if few:
        ours = Q(Exact(F("tenant_id") + 0, tenant.pk))
        return Q(ours, period, id__in=Task.objects.filter(few).values("id")), one_agent & state & rest, sought
    if state and filters.state != TaskState.COMPLETED:
        return Q(period, state, NOT_COMPLETED, tenant=tenant), one_agent & rest, sought
    return period & (of_agents if filters.agent else Q(tenant=tenant)), state & rest, sought


def _cursor(created_at: datetime, task_id: str) -> str:
    return f"{(created_at - _EPOCH) // _MICROSECOND}_{task_id}"


def _before(cursor: str) -> Q:
    if not cursor:
        return Q()
    try:
        microseconds, task_id = cursor.split("_")
        moment = _EPOCH + int(microseconds) * _MICROSECOND
        if task_id and not is_id(task_id):
            raise ValueError
    except (ValueError, OverflowError):
        raise InvalidParams("cursor", "This is not a cursor of this list.") from None
    if not task_id:
        return Q(created_at__lt=moment)
    return Q(created_at__lte=moment) & (Q(created_at__lt=moment) | Q(id__lt=task_id))
