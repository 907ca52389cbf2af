"""The registry's background work."""

from a2a_platform.db.threads import in_thread
from agents import freshness
from tasks.oversight import removal
from tasks.runner.services import Service, register


@register
class Removal(Service):
    name = removal.SERVICE
    interval = 30

    async def work(self) -> float | None:
        return await in_thread(removal.advance)


@register
class Cards(Service):
    name = "cards"
    interval = 15
    _started = False

    async def work(self) -> float | None:
        if not self._started:
            await freshness.refresh_installed()
            self._started = True
        return 0 if await freshness.refresh_due() else None
