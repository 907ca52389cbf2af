"""Repairs that any worker may make: due timers, passed deadlines, and the tasks of workers that have gone."""

from datetime import datetime

from django.db import connection
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.db.transaction import atomic, on_commit

from a2a_platform.protocol.types import TaskState
from a2a_platform.sdk.content import to_message
from tasks import doorbell
from tasks.files import storage
from tasks.lifecycle import funnel
from tasks.lifecycle.draft import HELD, LEASED, PARKED, READY, Draft, now
from tasks.models import Lease, Task

_AT_ONCE = 1000


def make_ready(tasks: QuerySet[Task], **more: object) -> int:
    """Rows that someone else has locked are left for the next sweep."""
    if not tasks.exists():
        return 0
    with atomic():
        locking = tasks.select_for_update(skip_locked=connection.features.has_select_for_update_skip_locked)
        ids = list(locking.values_list("id", flat=True)[:_AT_ONCE])
        on_commit(lambda: doorbell.ring("tasks"))
        return Task.objects.filter(id__in=ids).update(
            run_state=READY, worker="", wake_at=now(), fence=F("fence") + 1, version=F("version") + 1, **more
        )


def wake_due() -> datetime | None:
    """Returns when the next parked task is due."""
    timers = Task.objects.filter(run_state=PARKED, wake_at__isnull=False).order_by("wake_at")
    due = timers.values_list("wake_at", flat=True).first()
    if due and due <= now():
        make_ready(timers.filter(wake_at__lte=now()))
        due = timers.values_list("wake_at", flat=True).first()
    return due


def retry_held(*, every: bool = False) -> None:
    held = Task.objects.filter(run_state=HELD)
    while make_ready(held if every else held.filter(wake_at__lte=now())) == _AT_ONCE:
        pass


def reap() -> None:
    """A lease that ran out counts against each task that it held."""
    alive = Lease.objects.filter(expires_at__gt=Now())
    orphans = Task.objects.filter(run_state=LEASED).exclude(worker__in=alive.values("id"))
    while make_ready(orphans, strikes=F("strikes") + 1) == _AT_ONCE:
        pass
    dead = Lease.objects.filter(expires_at__lte=Now())
    for worker_id in dead.values_list("id", flat=True):
        # The marker goes first: a worker that comes back leaves a new one when it finds its lease gone.
        with atomic():
            if dead.filter(id=worker_id).delete()[0]:
                storage.remove_marker(worker_id)


def enforce_deadlines() -> None:
    def expire(draft: Draft) -> None:
        draft.stop(TaskState.FAILED, to_message("The task passed its deadline."))

    late = Task.objects.filter(deadline_at__lte=now()).order_by("deadline_at").values_list("id", flat=True)[:_AT_ONCE]
    if changes := [(task_id, expire) for task_id in late]:
        funnel.locked_many(list(changes))
