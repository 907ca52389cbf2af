"""The periodic jobs. Each is safe to repeat; the Chore table only spares workers from all doing the same one."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.utils import timezone

from a2a_platform.db.threads import run_on
from a2a_platform.tenants import keys
from tasks.runner.services import Service, register
from tasks.usage import cleanup, meter, records
from tasks.usage.models import Chore

# If the worker dies in a job, another starts it after this long.
_TAKEOVER = timedelta(minutes=1)


def when_due(job: Callable[[], bool | None], every: float, *, rest: float = 0) -> bool:
    """Do the job if its time has come, and say whether it has more to do.

    `rest` is the pause afterwards as a multiple of the time it took, for a job whose cost grows with the data.
    """
    now = timezone.now()
    due = Chore.objects.get_or_create(name=job.__name__, defaults={"due": now})[0].due
    chore = Chore.objects.filter(name=job.__name__)
    if due > now or not chore.filter(due=due).update(due=now + _TAKEOVER):
        return False
    began = time.monotonic()
    more = bool(job())
    chore.update(due=now + timedelta(seconds=0 if more else max(every, rest * (time.monotonic() - began))))
    return more


class _Chores(Service):
    interval = 2.0

    def __init__(self, worker_id: str) -> None:
        super().__init__(worker_id)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=self.name)

    async def work(self) -> float | None:
        return 0.1 if await run_on(self._thread, self.do) else None

    def do(self) -> bool:
        raise NotImplementedError


@register
class Metering(_Chores):
    name = "metering"

    def do(self) -> bool:
        when_due(meter.count_new, 5)
        return when_due(meter.count_growth, 5, rest=200)


@register
class Cleaning(_Chores):
    name = "cleaning"

    def do(self) -> bool:
        when_due(keys.rotate_due, 600)
        when_due(cleanup.forget_expired_secrets, 600)
        when_due(records.trim_records, 60, rest=100)
        return when_due(cleanup.erase_deleted_tenants, 5) | when_due(cleanup.apply_retention, 60, rest=100)
