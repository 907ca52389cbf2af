"""Hands outcomes to asyncio tasks one at a time, and on replay in the same order, so that a race keeps its winner.

Each outcome's rank is a journal entry of its own. A handler with a single asyncio task needs none.
"""

import asyncio
import contextvars
import time
from collections import OrderedDict
from typing import TYPE_CHECKING

from a2a_platform.sdk.host import Entry, Record
from a2a_platform.sdk.journal import RANK, TURNS, following

if TYPE_CHECKING:
    from a2a_platform.sdk.state import RunState

# How long a replay waits for the handler to reach the outcome that came next, before it takes the code to have changed.
_PATIENCE_SECONDS = 1.5


class Order:
    def __init__(self, state: "RunState") -> None:
        self._state = state
        ranks = state.journal.ranks
        self._count = max(ranks.values(), default=0)
        self._due = OrderedDict.fromkeys(sorted(ranks, key=ranks.__getitem__))
        self._asking: dict[str, tuple[Entry, asyncio.Future[None]]] = {}
        self._unsaved: set[str] = set()
        self._patient = True
        self._dealer: asyncio.Task[None] | None = None

    async def take_turn(self, entry: Entry, *, unsaved: bool = False) -> None:
        """With `unsaved`, the entry has just been put, so its rank joins the same commit, and this waits for that."""
        key, turn = entry.key, asyncio.get_running_loop().create_future()
        self._asking[key] = (entry, turn)
        try:
            with self._state.busy():
                if unsaved:
                    self._rank(key)
                    self._unsaved.add(key)
                    await self._state.outbox.flushed()
                    self._unsaved.discard(key)
                self._wake()
                await turn
        finally:
            self._asking.pop(key, None)
            self._unsaved.discard(key)
            self.skip(key)

    def skip(self, key: str) -> None:
        self._due.pop(key, None)
        self._wake()

    def _rank(self, key: str) -> None:
        state = self._state
        self._count += 1
        self._due[key] = None
        if not (state.stopped or state.invocation.cancelled):
            now, value = state.host.now(), {"of": key, "rank": self._count}
            state.outbox.put(Record(Entry(following(key, RANK), None, "output", RANK, "done", now, now, value=value)))

    def _wake(self) -> None:
        if self._asking and (self._dealer is None or self._dealer.done()):
            self._dealer = asyncio.create_task(self._deal(), context=contextvars.Context())

    async def _deal(self) -> None:
        journal = self._state.journal
        while self._asking:
            # What the last outcome set off, such as cancelling a loser, comes first.
            for _ in range(TURNS):
                await asyncio.sleep(0)
            visits, deadline = journal.visits, time.monotonic() + _PATIENCE_SECONDS
            while self._patient and self._asking and self._due and next(iter(self._due)) not in self._asking:
                if visits != journal.visits:
                    visits, deadline = journal.visits, time.monotonic() + _PATIENCE_SECONDS
                self._patient = time.monotonic() < deadline
                await asyncio.sleep(0.002)
            key = self._next()
            if key is None or key in self._unsaved:
                return
            _, turn = self._asking.pop(key)
            if not turn.done():
                if key not in self._due:
                    self._rank(key)
                journal.visits += 1
                turn.set_result(None)

    def _next(self) -> str | None:
        """After those that have a rank come the waits that have settled since, the earliest first."""
        ranked = next((key for key in self._due if key in self._asking), None)
        return ranked or min(self._asking, key=lambda key: _settled_at(self._asking[key][0]), default=None)


def _settled_at(entry: Entry) -> float:
    return (entry.due if entry.state == "expired" else entry.ended) or 0
