"""The ORM from async code: small thread pools whose connections last."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, connection

logger = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")

# The database is away or busy; the same call may succeed later.
OUTAGES = (OperationalError, InterfaceError)

_shared = ThreadPoolExecutor(4, thread_name_prefix="db")
_only: Executor | None = None


def use_one_connection() -> None:
    """For a short-lived process, of which there may be many."""
    global _only
    _only = ThreadPoolExecutor(1, thread_name_prefix="db")


_reported: dict[str, float] = {}


def report_outage(what: str, error: Exception) -> None:
    """At most twice a minute, however many calls fail."""
    if _reported.get(what, 0) <= time.monotonic():
        _reported[what] = time.monotonic() + 30
        logger.warning("%s: %s", what, error)


def reconnecting(function: Callable[[], R]) -> R:
    """Call `function`, and once more on a new connection if this thread's has died, as after a restart."""
    try:
        return function()
    except OUTAGES:
        connection.close()
    return function()


async def run_on(threads: Executor, function: Callable[[], R]) -> R:
    return await asyncio.get_running_loop().run_in_executor(_only or threads, reconnecting, function)


async def in_thread(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Run database code off the loop. It must be safe to repeat: a commit's answer can be lost."""
    return await run_on(_shared, partial(function, *args, **kwargs))
