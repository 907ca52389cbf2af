"""Calls that arrive together share one statement or message; a lone call waits for nobody.

One batch is in flight at a time. Whatever arrives meanwhile forms the next, so batches grow with the load and
there is no timer to tune.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from functools import partial
from typing import Generic, TypeVar

from a2a_platform.db import hot
from a2a_platform.db.threads import OUTAGES, run_on

Item = TypeVar("Item")
Result = TypeVar("Result")

Results = Sequence[Result | Exception]

_MAX_ITEMS = 500
#: A batch closes at this weight, so an item that claims it goes alone.
MAX_BYTES = 8 * 1024 * 1024


class Batcher(Generic[Item, Result]):
    """`handle` takes items and returns a result for each, in order; an exception among them is raised to its caller.

    Each event loop batches on its own, so one module-level Batcher serves a process that runs two.
    """

    def __init__(self, handle: Callable[[list[Item]], Awaitable[Results[Result]]]) -> None:
        self._handle = handle
        self._queues: dict[asyncio.AbstractEventLoop, deque[tuple[Item, asyncio.Future[Result], int]]] = {}
        self._draining: set[asyncio.Task[None]] = set()

    @classmethod
    def in_thread(cls, handle: Callable[[list[Item]], Results[Result]]) -> "Batcher[Item, Result]":
        """For blocking code that is safe to repeat. It gets a thread of its own."""
        thread = ThreadPoolExecutor(1, thread_name_prefix="batch")
        return cls(lambda items: run_on(thread, partial(handle, items)))

    @classmethod
    def hot(cls, handle: Callable[[list[Item]], Results[Result]]) -> "Batcher[Item, Result]":
        """For code that `hot.run` can run."""
        return cls(lambda items: hot.run(handle, items))

    def __call__(self, item: Item, size: int = 0) -> asyncio.Future[Result]:
        """`size` is the item's weight in bytes, where that can be large."""
        loop = asyncio.get_running_loop()
        queue = self._queues.get(loop)
        if queue is None:
            queue = self._queues[loop] = deque()
            task = loop.create_task(self._drain(loop), context=Context())
            self._draining.add(task)
            task.add_done_callback(self._draining.discard)
        future: asyncio.Future[Result] = loop.create_future()
        queue.append((item, future, size))
        return future

    @property
    def backlog(self) -> int:
        return sum(map(len, list(self._queues.values())))

    async def _drain(self, loop: asyncio.AbstractEventLoop) -> None:
        queue = self._queues[loop]
        try:
            while queue:
                items, futures, weight = list[Item](), [], 0
                while queue and len(items) < _MAX_ITEMS and weight < MAX_BYTES:
                    item, future, size = queue.popleft()
                    items.append(item)
                    futures.append(future)
                    weight += size
                for future, result in zip(futures, await self._results(items), strict=True):
                    if future.done():
                        continue
                    if isinstance(result, Exception):
                        future.set_exception(result)
                    else:
                        future.set_result(result)
        finally:
            del self._queues[loop]

    async def _results(self, items: list[Item]) -> Results[Result]:
        try:
            return await self._handle(items)
        except Exception as error:
            if len(items) == 1 or isinstance(error, OUTAGES):
                return [error] * len(items)
        # One bad item must not fail the rest, so halve the batch until it stands alone.
        middle = len(items) // 2
        return [*await self._results(items[:middle]), *await self._results(items[middle:])]
