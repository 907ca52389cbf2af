"""The roll-up of tasks into usage and stored bytes, which costs a task no write of its own.

The meter follows the tasks in order of creation and reads each one once. It keeps a note of those that were still
unfinished, and adds what they gain later.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import models, transaction
from django.db.models import Case, OuterRef, QuerySet, Subquery, Sum, When
from django.utils import timezone

from a2a_platform.db import sql
from a2a_platform.protocol.types import TERMINAL
from a2a_platform.tenants.models import Tenant
from tasks.models import Task
from tasks.models.task import RunState
from tasks.usage.models import Progress, Stored, Unfinished, Usage

# A task commits a little after the time that it carries, which comes from another node's clock.
LAG = timedelta(seconds=10)
BEGINNING = datetime(2000, 1, 1, tzinfo=UTC)
_MAX_SPAN = timedelta(seconds=15)
_MAX_CHANGED = 5000

_OUTCOMES = {state: state.removeprefix("TASK_STATE_").lower() for state in TERMINAL}
_GROWING = ("bytes", "input_tokens", "output_tokens")
_USAGE_KEY = ("tenant_id", "day", "agent", "client_id")
COUNTS = ("tasks", "completed", "failed", "canceled", "rejected", *_GROWING)
# A deleted agent gives up its slug, and keeps it as its name.
_AGENT = Case(When(agent__deleted_at=None, then="agent__slug"), default="agent__name", output_field=models.CharField())
_CHANGED = f"""
    SELECT CAST(noted.task_id AS TEXT) FROM usage_unfinished AS noted LEFT JOIN tasks_task ON id = noted.task_id
    WHERE id IS NULL OR tasks_task.version <> noted.version LIMIT {_MAX_CHANGED}
"""


def counted_until() -> datetime:
    return Progress.objects.values_list("until", flat=True).first() or BEGINNING


def count_new(lag: timedelta = LAG) -> None:
    horizon = timezone.now() - lag
    while True:
        since = counted_until()
        later = Task.objects.filter(tenant=OuterRef("pk"), created_at__gt=since).order_by("created_at")
        tenants = Tenant.objects.filter(deleted_at=None).annotate(first=Subquery(later.values("created_at")[:1]))
        waiting = {pk: first for pk, first in tenants.values_list("pk", "first") if first and first <= horizon}
        if not waiting:
            return
        until = min(horizon, min(waiting.values()) + _MAX_SPAN)
        with _tally() as tally:
            if tally.until == since:
                tally.add(Task.objects.filter(tenant__in=waiting, created_at__gt=since, created_at__lte=until))
                Progress.objects.update(until=until)


def count_growth() -> bool:
    """Returns whether there is more to count."""
    changed = [row[0] for row in sql.fetch(_CHANGED)]
    if changed:
        with _tally() as tally:
            tally.update(changed)
    return len(changed) == _MAX_CHANGED


def settle(task_ids: list[str]) -> None:
    """Call this in the transaction that deletes these tasks: they stay in the usage, and leave the stored bytes."""
    with _tally() as tally:
        tasks = Task.objects.filter(pk__in=task_ids)
        tally.update(task_ids)
        tally.add(tasks.filter(created_at__gt=tally.until))
        tally.notes.clear()
        for tenant_id, client_pk, size in tasks.values_list("tenant", "client").annotate(Sum("size")):
            tally.stored[tenant_id, client_pk or 0] -= size


class _Tally:
    def __init__(self, until: datetime) -> None:
        self.until = until
        self.usage: defaultdict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
        self.stored: Counter[tuple[int, int]] = Counter()
        self.notes: list[dict[str, Any]] = []

    def update(self, task_ids: list[str]) -> None:
        """Add what those of these tasks that were noted have gained since."""
        notes = Unfinished.objects.filter(pk__in=task_ids)
        if noted := {note.task_id: note for note in notes}:
            self.add(Task.objects.filter(pk__in=noted), noted)
            notes.delete()

    def add(self, tasks: QuerySet[Task], noted: dict[str, Unfinished] | None = None) -> None:
        rows = tasks.values_list(
            *("id", "tenant", "client", "created_at", _AGENT, "client__client_id", "state", "run_state"),
            *("version", "size", "input_tokens", "output_tokens"),
        )
        for task_id, tenant_id, client_pk, created_at, agent, client_id, state, run_state, version, *sizes in rows:
            gained = now = dict(zip(_GROWING, sizes, strict=True))
            if noted:
                agent = noted[task_id].agent
                gained = {name: size - getattr(noted[task_id], name) for name, size in now.items()}
            usage = self.usage[tenant_id, created_at.date(), agent, client_id or ""]
            usage.update(gained, tasks=0 if noted else 1)
            self.stored[tenant_id, client_pk or 0] += gained["bytes"]
            if run_state == RunState.DONE:
                usage[_OUTCOMES[state]] += 1
            else:
                self.notes.append(
                    {"task_id": task_id, "tenant_id": tenant_id, "agent": agent, "version": version, **now}
                )

    def save(self) -> None:
        if self.notes:
            sql.fetch(sql.insert("notes", Unfinished, list(self.notes[0])), notes=self.notes)
        usage = ((*key, *(counts[name] for name in COUNTS)) for key, counts in self.usage.items())
        _add_to(Usage, _USAGE_KEY, COUNTS, usage)
        _add_to(Stored, ("tenant_id", "client_pk"), ("bytes",), ((*key, size) for key, size in self.stored.items()))


@contextmanager
def _tally() -> Iterator[_Tally]:
    with transaction.atomic():
        tally = _Tally(Progress.objects.select_for_update().get_or_create(pk=1, defaults={"until": BEGINNING})[0].until)
        yield tally
        tally.save()


def _add_to(model: type[models.Model], key: tuple[str, ...], counts: tuple[str, ...], rows: Iterable[tuple]) -> None:
    """The ORM's upsert can only overwrite."""
    columns = (*key, *counts)
    sums = ", ".join(f"{name} = {model._meta.db_table}.{name} + excluded.{name}" for name in counts)
    statement = f"{sql.insert('rows', model, columns)} ON CONFLICT ({', '.join(key)}) DO UPDATE SET {sums}"
    sql.fetch(statement, rows=[dict(zip(columns, row, strict=True)) for row in rows])
