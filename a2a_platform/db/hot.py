"""Runs the busiest database code, which is written as blocking functions, from an event loop.

On PostgreSQL a function runs on the loop itself, in a greenlet that waits for each statement, since handing a batch
to a thread and back costs more than the statement does. SQLite can only block, so there it gets a thread.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from django.db import connections
from greenlet import getcurrent, greenlet

from a2a_platform.db import threads

if TYPE_CHECKING:
    from a2a_platform.db.line import Line

P = ParamSpec("P")
R = TypeVar("R")

# Otherwise a plan made while a table was empty would scan it until the next ANALYZE. Bitmap scans are off because
# they do not prune the dead entries that a queue leaves in its index. Large values are compressed with LZ4 where the
# server has it.
_SESSION = (
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;"
    "SET TIME ZONE 'UTC';"
    "SELECT set_config(name, 'lz4', false) FROM pg_settings"
    " WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
)
_LINES = 4

_django = connections["default"]
_threads = ThreadPoolExecutor(4, thread_name_prefix="hot")


class Call(greenlet):
    """A function under way on the loop."""

    line: "Line"
    #: What to do once the open transaction has committed; None outside one.
    afterwards: list[Callable[[], None]] | None = None

    def wait(self, pending: Awaitable[R]) -> R:
        assert self.parent is not None
        result: R = self.parent.switch(pending)
        return result


def current() -> Call | None:
    call = getcurrent()
    return call if type(call) is Call else None


def blocking(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """For what a hot function must not do on the loop, such as reading a file. Steps may fill the loop's threads."""
    call, work = current(), partial(function, *args, **kwargs)
    return call.wait(asyncio.get_running_loop().run_in_executor(_threads, work)) if call else work()


class _Pool:
    def __init__(self) -> None:
        self.idle: list[Line] = []
        self.room = asyncio.Semaphore(_LINES)

    def take(self) -> "Line | None":
        while self.idle:
            if not (line := self.idle.pop()).closed:
                return line
        return None


_pools: dict[asyncio.AbstractEventLoop, _Pool] = {}


def use_this_loop() -> None:
    """For a loop that lasts as long as its process, since it keeps its connections. Any other uses the threads."""
    if _django.vendor == "postgresql":
        _pools.setdefault(asyncio.get_running_loop(), _Pool())


async def run(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """`function` reaches the database only through `sql`, never the ORM, and must be safe to repeat."""
    work = partial(function, *args, **kwargs)
    pool = _pools.get(asyncio.get_running_loop())
    if pool is None:
        return await threads.run_on(_threads, work)
    async with pool.room:
        try:
            return await _attempt(pool, pool.take(), work)
        except threads.OUTAGES:
            return await _attempt(pool, None, work)


async def _attempt(pool: _Pool, line: "Line | None", work: Callable[[], R]) -> R:
    call = Call(work)
    with _django.wrap_database_errors:
        call.line = line = line or await _connect()
        try:
            outcome: Any = call.switch()
            while not call.dead:
                try:
                    answer = await outcome
                except BaseException as error:
                    outcome = call.throw(error)
                else:
                    outcome = call.switch(answer)
            result: R = outcome
            return result
        finally:
            # Closing also ends whatever a cancellation cut short.
            if line.idle and len(pool.idle) < _LINES:
                pool.idle.append(line)
            else:
                line.close()


async def _connect() -> "Line":
    from a2a_platform.db.line import Line

    options = _django.get_connection_params()
    # psycopg's own loaders are in C. Django's convert times to a zone that is always UTC here.
    del options["cursor_factory"], options["context"]
    return await Line.open(options, _SESSION)
