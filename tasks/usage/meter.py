"""The roll-up of tasks into usage and stored bytes, which costs a task no write of its own.

The meter follows the tasks in order of creation and reads each one once. It keeps a note of those that were still
unfinished, and adds what they gain later. A pass reads outside any transaction and then saves in a short one.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import models, transaction
from django.db.models import F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from a2a_platform.db import sql
from a2a_platform.protocol.types import TERMINAL
from a2a_platform.tenants.models import Tenant
from tasks.models import Task
from tasks.models.task import RunState
from tasks.usage.models import Progress, Recount, Stored, Unfinished, Usage

# A task commits a little after the time that it carries, which comes from another node's clock.
LAG = timedelta(seconds=10)
BEGINNING = datetime(2000, 1, 1, tzinfo=UTC)
_MAX_SPAN = timedelta(minutes=1)
_MAX_CHANGED = 20_000

_OUTCOMES = {state: state.removeprefix("TASK_STATE_").lower() for state in TERMINAL}
_GROWING = ("bytes", "input_tokens", "output_tokens")
_USAGE_KEY = ("tenant_id", "day", "agent", "client_id")
COUNTS = ("tasks", "completed", "failed", "canceled", "rejected", *_GROWING)
_CHANGED = f"""
    SELECT CAST(noted.task_id AS TEXT) FROM usage_unfinished AS noted LEFT JOIN tasks_task ON id = noted.task_id
    WHERE id IS NULL OR tasks_task.version <> noted.version LIMIT {_MAX_CHANGED}
"""


def counted_until() -> datetime:
    return Progress.objects.values_list("until", flat=True).first() or BEGINNING


def tasks_deleted(tenant_id: int) -> None:
    """Whatever deletes tasks calls this afterwards, so that their bytes stop counting against the quota."""
    Recount.objects.create(tenant_id=tenant_id)


def count_new(lag: timedelta = LAG) -> None:
    horizon = timezone.now() - lag
    while True:
        tally = _Tally()
        later = Task.objects.filter(tenant=OuterRef("pk"), created_at__gt=tally.until).order_by("created_at")
        tenants = Tenant.objects.filter(deleted_at=None).annotate(first=Subquery(later.values("created_at")[:1]))
        waiting = {pk: first for pk, first in tenants.values_list("pk", "first") if first and first <= horizon}
        if not waiting:
            return
        until = min(horizon, min(waiting.values()) + _MAX_SPAN)
        tally.add(Task.objects.filter(tenant__in=waiting, created_at__gt=tally.until, created_at__lte=until), {})
        tally.until = until
        if not tally.save():
            return


def count_growth() -> None:
    tally = _Tally()
    changed = [row[0] for row in sql.fetch(_CHANGED)]
    if changed:
        tally.add(Task.objects.filter(pk__in=changed), Unfinished.objects.in_bulk(changed))
        tally.replaces = changed
        tally.save()


def recount() -> None:
    for tenant_id, last in Recount.objects.values_list("tenant").annotate(models.Max("pk")):
        tally = _Tally()
        metered = Task.objects.filter(tenant=tenant_id, created_at__lte=tally.until)
        noted = Unfinished.objects.filter(task_id=OuterRef("pk")).values("bytes")
        # An unfinished task counts as it was noted, since its growth is still to be added.
        sums = metered.values_list("client").annotate(bytes=Sum(Coalesce(Subquery(noted), "size")))
        tally.stored.update({(tenant_id, client_pk or 0): size for client_pk, size in sums})
        with transaction.atomic():
            if tally.save(instead_of=Stored.objects.filter(tenant=tenant_id)):
                Recount.objects.filter(tenant=tenant_id, pk__lte=last).delete()


class _Tally:
    def __init__(self) -> None:
        progress = Progress.objects.get_or_create(pk=1, defaults={"until": BEGINNING})[0]
        self.until, self._turn = progress.until, progress.turn
        self.usage: defaultdict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
        self.stored: Counter[tuple[int, int]] = Counter()
        self.notes: list[dict[str, Any]] = []
        self.replaces: list[str] = []

    def add(self, tasks: QuerySet[Task], noted: dict[str, Unfinished]) -> None:
        rows = tasks.values_list(
            *("id", "tenant", "client", "created_at", "agent__slug", "client__client_id", "state", "run_state"),
            *("version", "size", "input_tokens", "output_tokens"),
        )
        for task_id, tenant_id, client_pk, created_at, agent, client_id, state, run_state, version, *sizes in rows:
            now, before = dict(zip(_GROWING, sizes, strict=True)), noted.get(task_id)
            gained = {name: size - getattr(before, name) for name, size in now.items()} if before else now
            usage = self.usage[tenant_id, created_at.date(), agent, client_id or ""]
            usage.update(gained, tasks=int(before is None))
            self.stored[tenant_id, client_pk or 0] += gained["bytes"]
            if run_state == RunState.DONE:
                usage[_OUTCOMES[state]] += 1
            else:
                self.notes.append({"task_id": task_id, "tenant_id": tenant_id, "version": version, **now})

    @transaction.atomic
    def save(self, instead_of: QuerySet[Stored] | None = None) -> bool:
        if not Progress.objects.filter(turn=self._turn).update(turn=F("turn") + 1, until=self.until):
            return False
        if instead_of is not None:
            instead_of.delete()
        Unfinished.objects.filter(pk__in=self.replaces).delete()
        if self.notes:
            sql.fetch(sql.insert("notes", Unfinished, list(self.notes[0])), notes=self.notes)
        usage = ((*key, *(counts[name] for name in COUNTS)) for key, counts in self.usage.items())
        _add_to(Usage, _USAGE_KEY, COUNTS, usage)
        _add_to(Stored, ("tenant_id", "client_pk"), ("bytes",), ((*key, size) for key, size in self.stored.items()))
        return True


def _add_to(model: type[models.Model], key: tuple[str, ...], counts: tuple[str, ...], rows: Iterable[tuple]) -> None:
    """The ORM's upsert can only overwrite."""
    columns = (*key, *counts)
    sums = ", ".join(f"{name} = {model._meta.db_table}.{name} + excluded.{name}" for name in counts)
    statement = f"{sql.insert('rows', model, columns)} ON CONFLICT ({', '.join(key)}) DO UPDATE SET {sums}"
    sql.fetch(statement, rows=[dict(zip(columns, row, strict=True)) for row in rows])
