"""Short-lived answers from the database, for lookups that every request makes."""

import asyncio
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Generic, TypeVar

from a2a_platform.db.batch import Batcher
from a2a_platform.db.threads import in_thread

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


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
        self._changing = threading.Lock()
        self._fetch: Batcher[Key, Value | None] = Batcher(partial(in_thread, self._refresh))

    async def get(self, key: Key, *, fresh: bool = False) -> Value | None:
        """Pass `fresh` before refusing something on the strength of a remembered answer."""
        known = None if fresh else self._known.get(key)
        if known and known[0] > time.monotonic():
            return known[1]
        fetched: asyncio.Future[Value | None] = self._fetch(key)
        return await fetched

    def _refresh(self, keys: list[Key]) -> list[Value | None]:
        expires = time.monotonic() + self._seconds
        found = self._load(list(set(keys)))
        with self._changing:
            for key in keys:
                if key in found:
                    self._known[key] = (expires, found[key])
                    self._known.move_to_end(key)
                else:
                    self._known.pop(key, None)
            while len(self._known) > self._size:
                self._known.popitem(last=False)
        return [found.get(key) for key in keys]
