"""Messages between processes, on the channel layer. Any may be lost, so each listener also polls the database."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import Context
from typing import Any, Generic, TypeVar

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer

from a2a_platform.db import threads
from a2a_platform.db.batch import Batcher

T = TypeVar("T")

_SEND_SECONDS = 2

_loop: asyncio.AbstractEventLoop | None = None
_thread = 0
# What a loop sends to itself need not go by Redis.
_own: dict[tuple[asyncio.AbstractEventLoop, str], Callable[[list[Any]], None]] = {}


def use_this_loop() -> None:
    """Send this process's hints from the running loop."""
    global _loop, _thread
    _loop, _thread = asyncio.get_running_loop(), threading.get_ident()


def is_home(loop: asyncio.AbstractEventLoop) -> bool:
    return loop is _loop


class Post(Generic[T]):
    """Sends items from this process's loop, all together, and gives up on them if Redis is away."""

    def __init__(self, deliver: Callable[[list[T]], Awaitable[None]]) -> None:
        self._deliver = deliver
        self._batcher: Batcher[T, None] = Batcher(self._try)

    def post(self, item: T) -> None:
        """From any thread. A process without a loop, such as a command, waits."""
        if _loop and _thread == threading.get_ident():
            self._batcher(item)
        elif _loop and _loop.is_running():
            _loop.call_soon_threadsafe(self._batcher, item, context=Context())
        else:
            async_to_sync(self._try)([item])

    async def _try(self, items: list[T]) -> list[None]:
        try:
            async with asyncio.timeout(_SEND_SECONDS):
                await self._deliver(items)
        except Exception as error:
            report_outage(error)
        return [None] * len(items)


def send(hints: dict[str, list[Any]]) -> None:
    """A list of hints for each channel."""
    if hints:
        _hints.post(hints)


async def _send_merged(batches: list[dict[str, list[Any]]]) -> None:
    merged = defaultdict[str, list[Any]](list)
    for batch in batches:
        for channel, hints in batch.items():
            merged[channel] += hints
    for channel, hints in merged.items():
        if hear := _own.get((asyncio.get_running_loop(), channel)):
            hear(hints)
        else:
            await get_channel_layer().send(channel, {"type": "hints", "hints": hints})


_hints = Post(_send_merged)


async def listen(channel: str, hear: Callable[[list[Any]], None]) -> None:
    """Runs until it is cancelled."""
    layer = get_channel_layer()
    _own[asyncio.get_running_loop(), channel] = hear
    while True:
        try:
            message = await layer.receive(channel)
        except Exception as error:
            report_outage(error)
            # channels_redis would otherwise take the failed subscription for a live one.
            with suppress(Exception):
                await layer.flush()
            await asyncio.sleep(1)
        else:
            hear(message["hints"])


def report_outage(error: Exception) -> None:
    threads.report_outage("Redis is unavailable, so work is found by polling and will be slower", error)
