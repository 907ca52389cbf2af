"""A bounded buffer between a run and its host, flushed at once whenever no commit is under way."""

import asyncio
import contextvars
from collections.abc import Callable

from a2a_platform.sdk.host import Host, Op, Record

_MAX_OPS = 1000
_MAX_BYTES = 1024 * 1024
# Turns of the loop in which a run that has opened a wait decides to park, so that both go in one commit.
_PARKING_TURNS = 2


def _opens_wait(op: Op) -> bool:
    return type(op) is Record and op.entry.state == "waiting"


class Outbox:
    """What is put without an `await` between goes into one commit."""

    def __init__(self, host: Host, on_error: Callable[[Exception], None]) -> None:
        self._host = host
        self._on_error: Callable[[Exception], None] | None = on_error
        self._bytes = 0
        self._flusher: asyncio.Task[None] | None = None
        self._waiters: list[asyncio.Future[None]] = []
        self._sent_waiters: list[asyncio.Future[None]] = []
        self.unsent: list[Op] = []

    def put(self, op: Op, size: int = 0) -> None:
        self.unsent.append(op)
        self._bytes += size
        if self._flusher is None:
            self._flusher = asyncio.create_task(self._flush(), context=contextvars.Context())

    def hold(self, op: Op) -> None:
        """It starts no commit, and goes with the next one."""
        self.unsent.append(op)

    @property
    def full(self) -> bool:
        return len(self.unsent) >= _MAX_OPS or self._bytes >= _MAX_BYTES

    async def flushed(self) -> None:
        """Returns once everything put so far is durable. After a failed commit it is cancelled instead."""
        if self._flusher is None and self.unsent:
            self.put(self.unsent.pop())
        if self._flusher is not None:
            waiter = asyncio.get_running_loop().create_future()
            (self._waiters if self.unsent else self._sent_waiters).append(waiter)
            await waiter

    def close(self) -> None:
        self._on_error = None
        if self._flusher:
            self._flusher.cancel()

    async def _flush(self) -> None:
        try:
            for _ in range(_PARKING_TURNS if _opens_wait(self.unsent[-1]) else 0):
                await asyncio.sleep(0)
            while self.unsent:
                ops, self.unsent, self._bytes = self.unsent, [], 0
                self._sent_waiters, self._waiters = self._waiters, []
                await self._host.commit(ops)
                for waiter in self._sent_waiters:
                    if not waiter.done():
                        waiter.set_result(None)
        except Exception as error:
            self.unsent = []
            if self._on_error:
                self._on_error(error)
        finally:
            self._flusher = None
            for waiter in (*self._sent_waiters, *self._waiters):
                waiter.cancel()
