"""Messages between processes, on the channel layer. Any may be lost, so each listener also polls the database."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from typing import Any

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer

from a2a_platform.db import threads
from a2a_platform.db.batch import Batcher

_SEND_SECONDS = 2

_loop: asyncio.AbstractEventLoop | None = None


def use_this_loop() -> None:
    """Send this process's hints from the running loop."""
    global _loop
    _loop = asyncio.get_running_loop()


def send(hints: dict[str, list[Any]]) -> None:
    """From any thread: a list of hints for each channel. A process without a loop, such as a command, waits."""
    if hints and _loop and _loop.is_running():
        _loop.call_soon_threadsafe(_send, hints, context=Context())
    elif hints:
        async_to_sync(_send_merged)([hints])


async def _send_merged(batches: list[dict[str, list[Any]]]) -> list[None]:
    merged = defaultdict[str, list[Any]](list)
    for batch in batches:
        for channel, hints in batch.items():
            merged[channel] += hints
    try:
        async with asyncio.timeout(_SEND_SECONDS):
            for channel, hints in merged.items():
                await get_channel_layer().send(channel, {"type": "hints", "hints": hints})
    except Exception as error:
        report_outage(error)
    return [None] * len(batches)


_send: Batcher[dict[str, list[Any]], None] = Batcher(_send_merged)


async def listen(channel: str, hear: Callable[[list[Any]], None]) -> None:
    """Runs until it is cancelled."""
    layer = get_channel_layer()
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
