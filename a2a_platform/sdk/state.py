"""What the parts of one run share: its journal, its outbox, and what it is doing now."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NoReturn

from a2a_platform.sdk.host import Entry, Host, Invocation, Op, Signal
from a2a_platform.sdk.journal import TURNS, Journal, Scope
from a2a_platform.sdk.order import Order
from a2a_platform.sdk.outbox import Outbox

# How long a replay may take to reach the journal's waits once it seems to have nothing else to do.
_CATCH_UP_SECONDS = 2.0
_ORDER_SECONDS = 0.25


class RunState:
    def __init__(self, invocation: Invocation, host: Host) -> None:
        self.invocation = invocation
        self.host = host
        self.journal = Journal(invocation.journal)
        self.outbox = Outbox(host, self._commit_failed)
        self.changed = asyncio.Event()
        self.waiting: dict[str, asyncio.Future[None]] = {}
        self.working: list[asyncio.Task[Any]] = []
        self.cleanups: list[Callable[[], Awaitable[Any]]] = []
        self.question = asyncio.Lock()
        #: By artifact id, set once a step has taken back the chunks of its earlier attempt.
        self.taking_back: dict[str, asyncio.Event] = {}
        self._fetches = 0
        self.stopped = False
        self.draining = False
        self.at_frontier = False
        self.mismatch = ""
        self.commit_error: Exception | None = None
        host.listen(self.hear)

    @cached_property
    def order(self) -> Order:
        return Order(self)

    def hear(self, signal: Signal) -> None:
        for entry in signal.settled:
            self.journal.entries[entry.key] = entry
            waiter = self.waiting.pop(entry.key, None)
            if waiter and not waiter.done():
                waiter.set_result(None)
        self.draining |= signal.drain
        self.changed.set()

    def _commit_failed(self, error: Exception) -> None:
        self.commit_error = error
        self.stopped = True
        self.changed.set()

    def check(self, scope: Scope) -> None:
        """A stopped run records nothing more, even from a `finally` or after catching the cancellation."""
        if self.stopped and not scope.cleaning:
            raise asyncio.CancelledError

    def put(self, scope: Scope, op: Op, size: int = 0) -> None:
        self.check(scope)
        self.outbox.put(op, size)

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Work that parking or a hand-over must not cut off."""
        task = asyncio.current_task()
        assert task
        self.working.append(task)
        try:
            yield
        finally:
            self.working.remove(task)
            if self.waiting or self.draining:
                self.changed.set()

    @contextmanager
    def fetching(self) -> Iterator[None]:
        """A read that a replay makes again. However long the host takes over it, the replay has not gone astray."""
        replayed = not self.journal.scope().step
        self._fetches += replayed
        try:
            with self.busy():
                yield
        finally:
            self._fetches -= replayed

    async def begin(self, scope: Scope) -> None:
        """Comes before any step or wait that the journal does not answer for."""
        self.check(scope)
        if scope.cleaning:
            return
        if self.invocation.cancelled or (
            self.draining and asyncio.current_task() not in self.working and not scope.step
        ):
            self.at_frontier = True
            await self._until_stopped()

    async def hold(self, reason: str) -> NoReturn:
        self.mismatch = self.mismatch or reason
        await self._until_stopped()

    async def _until_stopped(self) -> NoReturn:
        self.changed.set()
        # A future in `waiting` is cancelled when the run stops; this one is under no key that a host could settle.
        never = self.waiting.setdefault("", asyncio.get_running_loop().create_future())
        await asyncio.shield(never)
        raise asyncio.CancelledError

    async def catch_up(self, behind: Callable[[], object], seconds: float = 0, *, new_counts: bool = True) -> None:
        """Let the handler's other asyncio tasks replay, until they have caught up or got no further for a while.

        Without `new_counts`, they get further only by reaching what the journal has.
        """
        seen, turns, deadline = -1, 0, 0.0
        while behind():
            now, progress = time.monotonic(), self.journal.visits if new_counts else len(self.journal.unreached)
            if seen != progress:
                seen, turns, deadline = progress, 0, now + (seconds or _CATCH_UP_SECONDS)
            elif turns > TURNS and now > deadline:
                return
            turns += 1
            excused = self._fetches
            await asyncio.sleep(0.002 if turns > TURNS else 0)
            if excused:
                deadline += time.monotonic() - now

    async def keep_order(self, entry: Entry) -> None:
        """An outcome that came back sooner than it first did could cancel another asyncio task short of its waits."""
        journal = self.journal
        if journal.is_ahead(entry):
            await self.catch_up(lambda: journal.is_ahead(entry), _ORDER_SECONDS)
            if journal.is_ahead(entry):
                # The code has changed, or the nodes' clocks disagree.
                journal.forget_order()

    def skipped_wait(self) -> str:
        """Why going on would throw away a question, an answer or a timer; empty if it would not."""
        for key in self.journal.unreached_waits:
            entry = self.journal.entries[key]
            name = f" {entry.name!r}" if entry.name else ""
            return f"The code no longer reaches the {entry.kind}{name} that this task has already begun."
        return ""
