"""The repairs that every worker makes."""

from a2a_platform.db.threads import in_thread
from tasks import builds, family  # noqa: F401
from tasks.lifecycle import sweep
from tasks.lifecycle.draft import now
from tasks.oversight import services as oversight  # noqa: F401
from tasks.runner.services import Service, register


@register
class Timers(Service):
    """A run parks only for a wait longer than this interval, so each timer is seen before it is due."""

    name = "timers"

    async def work(self) -> float | None:
        due = await in_thread(sweep.wake_due)
        return max((due - now()).total_seconds(), 0.01) if due else None


@register
class Deadlines(Service):
    name = "deadlines"

    async def work(self) -> None:
        await in_thread(sweep.enforce_deadlines)


@register
class Held(Service):
    name, interval = "held", 5
    _started = False

    async def work(self) -> None:
        # A new worker may have brought the code that they wait for.
        await in_thread(sweep.retry_held, every=not self._started)
        self._started = True


@register
class Family(Service):
    name, interval = "family", 2

    async def work(self) -> float | None:
        return 0 if await in_thread(family.catch_up) else None
