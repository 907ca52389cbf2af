"""The worker's end of a sandbox's socket. Nothing that arrives on it is trusted.

A frame names a run by a number that only this session gave out, so there is no way to name another sandbox's task.
A call that is wrong is refused; a frame that the SDK could never send ends the sandbox.
"""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from a2a_platform.protocol import json
from a2a_platform.sdk.host import End, Log, Refused
from a2a_platform.sdk.sandbox import wire
from a2a_platform.sdk.sandbox.wire import Channel, Frame, Kind
from agents.bundles import requests
from agents.bundles.relay import Relay, reports_failure

# Past either of these, the socket is left unread until some calls have been answered.
MAX_CALLS = 2048
MAX_CALL_BYTES = 32 * 1024 * 1024
# Requests at the host, or with an answer that the sandbox has yet to read.
MAX_REQUESTS = 8

_MAX_CARD_BYTES = 256 * 1024
_TURN_SECONDS = 0.005
# Beats and refused calls start no work that would slow their sender down, so this many of them earn a pause.
_IDLE_FRAMES = 32


class Violation(Exception):
    """Completes "The agent …"."""


class Surroundings(Protocol):
    def within_limits(self) -> bool: ...

    def take_notes(self) -> str: ...


class Session:
    def __init__(self, channel: Channel, sandbox: Surroundings) -> None:
        self._channel = channel
        self._sandbox = sandbox
        self._runs: dict[int, Relay] = {}
        self._calls = self._call_bytes = self._idle_frames = 0
        self._room = asyncio.Event()
        self._room.set()
        self._requests = asyncio.Semaphore(MAX_REQUESTS)
        self.given = 0
        #: Set by each sign of life, for the watchdog to clear.
        self.heard = False

    async def read_card(self) -> dict[str, Any]:
        frame = await self._receive()
        with suppress(ValueError):
            if frame.kind == Kind.READY and len(frame.body) <= _MAX_CARD_BYTES:
                card = json.parse(frame.body)
                if isinstance(card, dict):
                    return card
        raise Violation(f"did not begin with its card, of at most {_MAX_CARD_BYTES // 1024} KB")

    def start(self, relay: Relay) -> int:
        self.given += 1
        self._runs[self.given] = relay
        relay.start(self.given, self._channel.send)
        return self.given

    def forget(self, number: int) -> None:
        self._runs.pop(number).detach()

    def hang_up(self) -> None:
        self._channel.writer.transport.abort()
        self._room.set()

    @property
    def held_up(self) -> bool:
        """Whether the sandbox is waiting for us, so that its silence is not its fault."""
        return not self._room.is_set() and not self._channel.writer.transport.get_write_buffer_size()

    async def serve(self) -> None:
        """Until the socket closes, which raises EOFError or OSError, or a Violation."""
        worked = 0.0
        while True:
            frame = await self._receive()
            if self._channel.writer.is_closing():
                raise EOFError
            began = time.thread_time()
            self._dispatch(frame)
            worked += time.thread_time() - began
            if worked > _TURN_SECONDS:
                # However much one sandbox sends, reading it takes only a share of the worker's loop.
                await asyncio.sleep(worked if worked > 2 * _TURN_SECONDS else 0)
                worked = 0.0
            if self._idle_frames >= _IDLE_FRAMES:
                self._idle_frames = 0
                await asyncio.sleep(_TURN_SECONDS)
            if self._calls >= MAX_CALLS or self._call_bytes >= MAX_CALL_BYTES:
                self._room.clear()
                await self._room.wait()
            if self._channel.writer.transport.get_write_buffer_size() > MAX_CALL_BYTES:
                await self._channel.writer.drain()

    async def _receive(self) -> Frame:
        try:
            return await self._channel.receive(bounded=True)
        except wire.TooLarge:
            raise Violation(f"sent more than {wire.MAX_FRAME_BYTES // 2**20} MB at once") from None

    def _dispatch(self, frame: Frame) -> None:
        if frame.kind == Kind.BEAT:
            self.heard = True
            self._idle_frames += 1
            return
        if frame.kind not in (Kind.COMMIT, Kind.REQUEST, Kind.DONE):
            raise Violation("sent the worker something that it does not understand")
        if not 0 < frame.run <= self.given:
            raise Violation("named a task that it was not given")
        relay = self._runs.get(frame.run)
        if relay is None or relay.said_last_word:
            self._refuse(frame, "This run has ended.")
        elif frame.kind == Kind.DONE:
            # Only a run that the worker cancelled ends so, and that one is already forgotten.
            raise Violation("dropped a task without ending it")
        elif frame.kind == Kind.REQUEST:
            self._begin_request(relay, frame)
        elif relay.committing:
            raise Violation("sent a commit before its last one was answered")
        else:
            self._begin_commit(relay, frame)

    def _begin_commit(self, relay: Relay, frame: Frame) -> None:
        try:
            ops = requests.read_ops(frame.body)
        except Refused as refused:
            return self._refuse(frame, str(refused))
        if any(map(reports_failure, ops)):
            # It may have failed only because another task took all the disk or processes, so that must not stand.
            if not self._sandbox.within_limits():
                raise EOFError
            if isinstance(ops[-1], End) and (notes := self._sandbox.take_notes()):
                ops.insert(-1, Log("WARNING", notes))
        relay.committing = self._spawn(frame, self._commit(relay, frame, ops))

    async def _commit(self, relay: Relay, frame: Frame, ops: list[Any]) -> None:
        try:
            await relay.commit(ops, len(frame.body))
            self._reply(frame, Kind.ANSWER)
        except Exception as error:
            self._reply(frame, Kind.REFUSAL, relay.refusal(error))
        finally:
            relay.committing = None
            if relay.said_last_word:
                relay.released.set()

    def _begin_request(self, relay: Relay, frame: Frame) -> None:
        try:
            name, arguments = requests.read_request(frame.body)
        except Refused as refused:
            return self._refuse(frame, str(refused))
        relay.asking.add(asking := self._spawn(frame, self._request(relay, frame, name, arguments)))
        asking.add_done_callback(relay.asking.discard)

    async def _request(self, relay: Relay, frame: Frame, name: str, arguments: dict[str, Any]) -> None:
        async with self._requests:
            try:
                self._reply(frame, Kind.ANSWER, *await relay.request(name, arguments, frame.blob))
            except Exception as error:
                self._reply(frame, Kind.REFUSAL, relay.refusal(error))
            self._channel.flush()
            with suppress(OSError):
                await self._channel.writer.drain()

    def _refuse(self, frame: Frame, reason: str) -> None:
        self._idle_frames += 1
        if frame.kind != Kind.DONE:
            self._reply(frame, Kind.REFUSAL, reason)

    def _reply(self, frame: Frame, kind: Kind, value: Any = None, blob: bytes = b"") -> None:
        self._channel.send(wire.encode(kind, frame.run, frame.call, value, blob))

    def _spawn(self, frame: Frame, call: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        size = len(frame.body) + len(frame.blob)
        self._calls += 1
        self._call_bytes += size
        task = asyncio.create_task(call)
        task.add_done_callback(partial(self._answered, size))
        return task

    def _answered(self, size: int, _: object) -> None:
        self._calls -= 1
        self._call_bytes -= size
        if self._calls < MAX_CALLS and self._call_bytes < MAX_CALL_BYTES:
            self._room.set()
