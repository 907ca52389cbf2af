"""Short-lived answers from the database, for lookups that every request makes."""

import asyncio
import math
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from a2a_platform.db.batch import Batcher
from a2a_platform.db.threads import in_thread

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_MAX_RIDERS = 200


class Cache(Generic[Key, Value]):
    """`load` reads many keys at once and leaves out those that do not exist.

    A missing key is never remembered, so something new is usable at once on every node. A change to something
    known shows within `seconds`.
    """

    def __init__(self, load: Callable[[list[Key]], dict[Key, Value]], *, seconds: float, size: int = 20_000) -> None:
        self._load = load
        self._seconds = seconds
        self._size = size
        self._known: OrderedDict[Key, tuple[float, Value]] = OrderedDict()
        self._used: dict[Key, float] = {}
        self._aging: deque[tuple[float, Key]] = deque()
        self._ahead = False
        self._changing = threading.Lock()
        self._fetch: Batcher[Key, Value | None] = Batcher(lambda keys: in_thread(self._refresh, keys))

    async def get(self, key: Key, *, fresh: bool = False) -> Value | None:
        """Pass `fresh` before refusing something on the strength of a remembered answer."""
        known = None if fresh else self._known.get(key)
        if known:
            before = self._used.get(key, -math.inf)
            now = self._used[key] = time.monotonic()
            if known[0] > now:
                # Used twice in the last eighth of its life.
                if known[0] - self._seconds / 8 < before and not self._ahead:
                    self._ahead = True
                    self._fetch(key).add_done_callback(self._caught_up)
                return known[1]
        fetched: asyncio.Future[Value | None] = self._fetch(key)
        return await fetched

    def _caught_up(self, read_ahead: asyncio.Future[Value | None]) -> None:
        """A busy key is read again just before it expires, so that no request waits. A failure is left to the next."""
        self._ahead = False
        if not read_ahead.cancelled():
            read_ahead.exception()

    def _refresh(self, keys: list[Key]) -> list[Value | None]:
        expires = time.monotonic() + self._seconds
        with self._changing:
            wanted = {*keys, *self._riders()}
        found = self._load(list(wanted))
        with self._changing:
            for key in wanted:
                if key in found:
                    self._known[key] = (expires, found[key])
                    self._known.move_to_end(key)
                    self._aging.append((expires, key))
                else:
                    self._known.pop(key, None)
            while len(self._known) > self._size:
                self._known.popitem(last=False)
        return [found.get(key) for key in keys]

    def _riders(self) -> list[Key]:
        """Keys in use and late in their life. They share this read, or many tenants would mean a read per request."""
        now, riders = time.monotonic(), list[Key]()
        while self._aging and len(riders) < _MAX_RIDERS and self._aging[0][0] - self._seconds / 4 <= now:
            expires, key = self._aging.popleft()
            if (known := self._known.get(key)) and known[0] != expires:
                continue
            if known and now - self._used.get(key, -math.inf) < 2 * self._seconds:
                riders.append(key)
            else:
                self._used.pop(key, None)
        return riders
