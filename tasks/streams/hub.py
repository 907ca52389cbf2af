"""The tasks that this web process follows.

Hints bring most events, and all of a task's followers share the recent ones. Whatever the hints missed is read from
the log, and because the last hint may be the missing one, the tasks' head numbers are also polled, all together.
"""

import asyncio
from contextlib import suppress
from contextvars import Context
from typing import Any

from a2a_platform.db import hot, sql
from a2a_platform.db.batch import Batcher
from a2a_platform.db.threads import OUTAGES
from a2a_platform.protocol.errors import TaskNotFound
from a2a_platform.protocol.ids import new_id
from tasks import hints
from tasks.lifecycle import log
from tasks.lifecycle.log import Event

CHANNEL = f"web.{new_id()}"

_POLL_SECONDS = 1.0
_RECENT_BYTES = 2 * 1024 * 1024


class Watch:
    __slots__ = ("_bytes", "_recent", "_stale", "_waiters", "announced", "followers", "gone", "head", "task_id")

    def __init__(self, task_id: str) -> None:
        self.task_id = task_id
        #: The newest event known to be in the log; 0 until the task is known to exist.
        self.head = 0
        self.announced = False
        self.gone = False
        self.followers = 0
        self._recent: list[Event] = []
        self._bytes = 0
        self._stale = False
        self._waiters: set[asyncio.Future[None]] = set()

    def learn(self, head: int, announced: bool, events: list[Any] | None = None) -> None:
        if events and (not self._recent or events[0][0] > self._recent[-1].seq):
            if self._bytes > _RECENT_BYTES or (self._recent and events[0][0] != self._recent[-1].seq + 1):
                self._recent, self._bytes = [], 0
            fresh = list(map(Event._make, events))
            self._recent += fresh
            self._bytes += sum(event.size for event in fresh)
            self._stale = False
        if head > self.head or announced > self.announced:
            self.head, self.announced = max(head, self.head), announced or self.announced
            self.wake()

    def age(self) -> None:
        """An idle stream keeps no events."""
        if self._stale and self._recent:
            self._recent, self._bytes = [], 0
        self._stale = True

    def wake(self) -> None:
        for waiter in self._waiters:
            _resolve(waiter)

    async def changed(self, seconds: float) -> None:
        """Returns when something is learnt, or after `seconds`."""
        if self.gone:
            raise TaskNotFound
        loop = asyncio.get_running_loop()
        waiter: asyncio.Future[None] = loop.create_future()
        timer = loop.call_later(seconds, _resolve, waiter)
        self._waiters.add(waiter)
        try:
            await waiter
        finally:
            self._waiters.discard(waiter)
            timer.cancel()

    async def after(self, seq: int) -> list[Event]:
        """Events that follow `seq` without a gap. There are none while the database is away."""
        recent = self._recent
        if recent and recent[0].seq <= seq + 1 <= recent[-1].seq:
            return recent[seq + 1 - recent[0].seq :]
        try:
            events, head, announced = await _read((self.task_id, seq))
        except OUTAGES:
            await asyncio.sleep(0.5)
            return []
        if not events:
            raise TaskNotFound
        self.learn(head, announced)
        return events


def _resolve(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


def _read_heads(task_ids: list[str]) -> dict[str, tuple[int, bool]]:
    query = f"SELECT CAST(id AS TEXT), head, announced FROM tasks_task WHERE id {sql.among('ids')}"
    return {task_id: (head, bool(announced)) for task_id, head, announced in sql.fetch(query, ids=task_ids)}


def _read_pages(wanted: list[tuple[str, int]]) -> list[tuple[list[Event], int, bool]]:
    """Followers at the same place share one read."""
    ids = [task_id for task_id, _ in wanted]
    heads: dict[str, tuple[int, bool]] = dict.fromkeys(ids, (0, False)) | _read_heads(ids)
    pages = {(task_id, seq): log.read_page(task_id, seq, heads[task_id][0]) for task_id, seq in set(wanted)}
    return [(pages[place], *heads[place[0]]) for place in wanted]


def _read_all_heads(lists: list[list[str]]) -> list[Any]:
    return list(map(_read_heads, lists))


_read: Batcher[tuple[str, int], tuple[list[Event], int, bool]] = Batcher.hot(_read_pages)
_heads: Batcher[list[str], Any] = Batcher.hot(_read_all_heads)

_watches: dict[str, Watch] = {}
_background: list[asyncio.Task[None]] = []


def start() -> None:
    if not _background:
        hot.use_this_loop()
        hints.use_this_loop()
        for work in (hints.listen(CHANNEL, _hear), _poll()):
            _background.append(asyncio.create_task(work, context=Context()))


class Watching:
    """One request's watches, dropped together when it ends."""

    def __init__(self) -> None:
        self._watches: list[Watch] = []

    def task(self, task_id: str) -> Watch:
        """Call before reading the task, so that nothing can fall between the read and the first hint."""
        watch = _watches.get(task_id) or _watches.setdefault(task_id, Watch(task_id))
        watch.followers += 1
        self._watches.append(watch)
        return watch

    def __enter__(self) -> "Watching":
        return self

    def __exit__(self, *_: object) -> None:
        for watch in self._watches:
            watch.followers -= 1
            if not watch.followers:
                del _watches[watch.task_id]


def _hear(news: list[Any]) -> None:
    for task_id, head, announced, events in news:
        if watch := _watches.get(task_id):
            watch.learn(head, announced, events)


async def _poll() -> None:
    while True:
        await asyncio.sleep(_POLL_SECONDS if len(_watches) < 2000 else 2 * _POLL_SECONDS)
        known = [watch for watch in _watches.values() if watch.head]
        for first in range(0, len(known), 1000):
            with suppress(*OUTAGES):
                await _poll_some(known[first : first + 1000])


async def _poll_some(watches: list[Watch]) -> None:
    heads = await _heads([watch.task_id for watch in watches])
    for watch in watches:
        watch.age()
        if watch.task_id in heads:
            watch.learn(*heads[watch.task_id])
        else:
            watch.gone = True
            watch.wake()
