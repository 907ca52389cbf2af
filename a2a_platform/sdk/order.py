"""Hands outcomes to asyncio tasks one at a time, and on replay in the same order, so that a race keeps its winner.

Each outcome's rank is a journal entry of its own. A handler with a single asyncio task needs none.
"""

import asyncio
import contextvars
from collections import OrderedDict
from heapq import heappop, heappush
from itertools import count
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
        self._due = OrderedDict((key, ranks[key]) for key in sorted(ranks, key=ranks.__getitem__))
        self._asking: dict[str, tuple[Entry, asyncio.Future[None]]] = {}
        # Heaps of those that ask or have asked: by rank, and by when they settled and then asked.
        self._ranked: list[tuple[float, int, str]] = []
        self._unranked: list[tuple[float, int, str]] = []
        self._arrivals = count()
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
                    # What settled before it goes first, or a run of steps would keep that waiting for ever.
                    while earlier := self._first(self._unranked):
                        self._rank(earlier)
                    self._rank(key)
                    self._unsaved.add(key)
                    await self._state.outbox.flushed()
                    self._unsaved.discard(key)
                elif key in self._due:
                    heappush(self._ranked, (self._due[key], 0, key))
                else:
                    heappush(self._unranked, (_settled_at(entry), next(self._arrivals), key))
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
        self._count = self._due[key] = self._count + 1
        if self._unranked and self._unranked[0][2] == key:
            heappop(self._unranked)
        heappush(self._ranked, (self._count, 0, key))
        if not (state.stopped or state.invocation.cancelled):
            now, value = state.host.now(), {"of": key, "rank": self._count}
            state.outbox.put(Record(Entry(following(key, RANK), None, "output", RANK, "done", now, now, value=value)))

    def _wake(self) -> None:
        if self._asking and (self._dealer is None or self._dealer.done()):
            self._dealer = asyncio.create_task(self._deal(), context=contextvars.Context())

    async def _deal(self) -> None:
        state = self._state
        while self._asking:
            # What the last outcome set off, such as cancelling a loser, comes first.
            for _ in range(TURNS):
                await asyncio.sleep(0)
            if self._patient:
                await state.catch_up(self._awaits_the_next, _PATIENCE_SECONDS, new_counts=False)
                self._patient = not self._awaits_the_next()
            if key := self._next():
                await state.keep_order(self._asking[key][0])
            key = self._next()
            if key is None or key in self._unsaved:
                return
            _, turn = self._asking.pop(key)
            if not turn.done():
                if key not in self._due:
                    self._rank(key)
                state.journal.visits += 1
                turn.set_result(None)

    def _awaits_the_next(self) -> bool:
        return bool(self._asking and self._due) and next(iter(self._due)) not in self._asking

    def _next(self) -> str | None:
        """After those that have a rank come the waits that have settled since, the earliest first."""
        return self._first(self._ranked) or self._first(self._unranked)

    def _first(self, heap: list[tuple[float, int, str]]) -> str | None:
        while heap and heap[0][2] not in self._asking:
            heappop(heap)
        return heap[0][2] if heap else None


def _settled_at(entry: Entry) -> float:
    return (entry.due if entry.state == "expired" else entry.ended) or 0
