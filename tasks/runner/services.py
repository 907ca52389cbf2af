"""Background work that every worker does. An app registers its services in a module named `services`."""

import asyncio
import logging
from contextlib import suppress
from typing import ClassVar, TypeVar

from a2a_platform.db.threads import OUTAGES

logger = logging.getLogger(__name__)

registered: list[type["Service"]] = []


class Service:
    """`work` runs on the worker's loop: at the start, after each `doorbell.ring(name)`, and every `interval` seconds.

    One call is under way at a time. Other workers make theirs too, so the database must settle who does what.
    """

    name: ClassVar[str]
    interval: ClassVar[float] = 1.0

    def __init__(self, worker_id: str) -> None:
        #: The id of this worker's Lease.
        self.worker_id = worker_id
        self._loop = asyncio.get_running_loop()
        self._wanted = asyncio.Event()

    async def work(self) -> float | None:
        """May return the seconds until it should run again, where that is sooner than `interval`."""
        raise NotImplementedError

    async def stop(self) -> None:
        """Called once `work` has been cancelled, to finish or give back what is under way. It has the grace period."""

    def wake(self) -> None:
        """From any thread."""
        self._loop.call_soon_threadsafe(self._wanted.set)

    async def serve(self) -> None:
        while True:
            self._wanted.clear()
            sooner = None
            try:
                sooner = await self.work()
            except OUTAGES:
                # The lease's renewal reports it. Without this pause each doorbell would try again.
                await asyncio.sleep(0.5)
                sooner = 0
            except Exception:
                logger.exception("The %s service failed", self.name)
                await asyncio.sleep(1)
            with suppress(TimeoutError):
                async with asyncio.timeout(self.interval if sooner is None else min(sooner, self.interval)):
                    await self._wanted.wait()


S = TypeVar("S", bound=type[Service])


def register(service: S) -> S:
    registered.append(service)
    return service
