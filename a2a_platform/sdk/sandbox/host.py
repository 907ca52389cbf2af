"""The Host that a run has inside a sandbox: each call goes over the socket to the worker."""

import asyncio
import time
from collections.abc import Callable
from itertools import count
from typing import Any

from pydantic_core import from_json

from a2a_platform.sdk.host import End, Hold, Op, Park, Refused, Signal
from a2a_platform.sdk.sandbox import wire
from a2a_platform.sdk.sandbox.wire import Channel, Frame, Kind


class SocketHost:
    def __init__(self, channel: Channel, run: int, now: float) -> None:
        self._channel = channel
        self._run = run
        self._clock_offset = now - time.time()
        self._numbers = count(1)
        self._calls: dict[int, asyncio.Future[Frame]] = {}
        self._early: list[Signal] = []
        self.hear: Callable[[Signal], None] = self._early.append
        self.said_last_word = False

    def listen(self, listener: Callable[[Signal], None]) -> None:
        self.hear = listener
        for signal in self._early:
            listener(signal)

    async def commit(self, ops: list[Op]) -> None:
        await self._call(Kind.COMMIT, ops)
        self.said_last_word = bool(ops) and isinstance(ops[-1], End | Park | Hold)

    async def request(self, name: str, arguments: dict[str, Any]) -> Any:
        return from_json((await self._call(Kind.REQUEST, {**arguments, "request": name})).body)

    async def write_file(self, handle: str, chunk: bytes) -> None:
        await self._call(Kind.REQUEST, {"request": "file.write", "handle": handle}, chunk)

    async def read_file(self, reference: str, offset: int) -> bytes:
        return (await self._call(Kind.REQUEST, {"request": "file.read", "reference": reference, "offset": offset})).blob

    def now(self) -> float:
        return time.time() + self._clock_offset

    async def pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def settle(self, frame: Frame) -> None:
        answer = self._calls.get(frame.call)
        if answer and not answer.done():
            answer.set_result(frame)

    async def _call(self, kind: Kind, value: Any, blob: bytes = b"") -> Frame:
        number = next(self._numbers)
        frame = wire.encode(kind, self._run, number, value, blob)
        if len(frame) > wire.MAX_FRAME_BYTES:
            raise Refused(str(wire.TooLarge()))
        self._calls[number] = asyncio.get_running_loop().create_future()
        self._channel.send(frame)
        try:
            answer = await self._calls[number]
        finally:
            del self._calls[number]
        if answer.kind == Kind.REFUSAL:
            raise Refused(from_json(answer.body))
        return answer
