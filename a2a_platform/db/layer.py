"""The embedded shape's channel layer."""

import asyncio
from typing import Any

from channels.layers import BaseChannelLayer


class InProcessLayer(BaseChannelLayer):
    """Unlike Channels' own, it carries messages between event loops, and drops those that nobody listens for."""

    extensions = ["flush"]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._listeners: dict[str, tuple[asyncio.AbstractEventLoop, asyncio.Queue[Any]]] = {}

    async def send(self, channel: str, message: dict[str, Any]) -> None:
        if listener := self._listeners.get(channel):
            loop, queue = listener
            loop.call_soon_threadsafe(queue.put_nowait, message)

    async def receive(self, channel: str) -> Any:
        if channel not in self._listeners:
            self._listeners[channel] = (asyncio.get_running_loop(), asyncio.Queue())
        try:
            return await self._listeners[channel][1].get()
        except asyncio.CancelledError:
            del self._listeners[channel]
            raise

    async def flush(self) -> None:
        """Nothing is kept for a channel without a listener."""
