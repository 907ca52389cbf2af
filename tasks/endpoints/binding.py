"""What JSON-RPC and REST share: getting in, the version, the body, and slow or streamed answers."""

from collections.abc import AsyncGenerator
from contextlib import ExitStack, aclosing
from typing import Any

from a2a_platform.protocol import bulk, json
from a2a_platform.protocol.errors import (
    A2AError,
    InvalidParams,
    InvalidRequest,
    ParseError,
    UnsupportedBody,
    VersionNotSupported,
)
from a2a_platform.tenants import limits
from a2a_platform.web.consumer import HttpConsumer
from tasks.endpoints import access
from tasks.endpoints.operations import OPERATIONS
from tasks.streams import hub
from tasks.streams.follow import Frame

A2A_JSON = "application/a2a+json"
NEEDS_VERSION = "This is an A2A 1.0 request, so send the header A2A-Version: 1.0. Without it, 0.3 is assumed."

# nginx holds a response back until its buffer fills, unless it is told not to.
_UNBUFFERED = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
# A comment with no blank line after it: older clients would parse the empty event, and crash.
_HEARTBEAT = b":\n"


class Binding(HttpConsumer):
    streaming = False

    def result(self, method: str, result: str) -> str:
        """The response's body, given the operation's result."""
        return result

    def event(self, frame: Frame) -> str:
        return frame.response

    def error(self, error: A2AError) -> bytes:
        raise NotImplementedError

    async def enter(self) -> None:
        hub.start()
        self.access = await access.enter(self.params["tenant"], self.params["agent"], self.headers, self._keep_alive)

    def version(self) -> str:
        given = self.headers.get("a2a-version") or self.query.get("A2A-Version") or self.query.get("a2a-version", "")
        version = ".".join(given.strip().split(".")[:2]) or "0.3"
        if version not in ("1.0", "0.3"):
            raise VersionNotSupported(f"A2A-Version {given[:20]} is not served. This agent speaks 1.0 and 0.3.")
        return version

    async def json_body(self, empty: bytes = b"") -> Any:
        body = await self.body() or empty
        declared = self.headers.get("content-type", "application/json").partition(";")[0].strip().lower()
        if declared not in ("application/json", A2A_JSON) and body is not empty:
            raise UnsupportedBody(f"Send the header Content-Type: application/json or {A2A_JSON}.")
        try:
            return bulk.parse(body)
        except json.LimitExceeded as error:
            raise InvalidRequest(str(error)) from None
        except ValueError as error:
            raise ParseError(f"The body is not valid JSON: {error}.") from None

    async def perform(self, method: str, params: Any) -> None:
        operation = OPERATIONS[method]
        await self.access.require(operation.scope)
        request = operation.request.from_wire(params)
        if request.tenant not in ("", self.params["tenant"]):
            raise InvalidParams("tenant", "The URL names another tenant")
        if operation.streams:
            async with limits.open_stream(self.access.caller), aclosing(operation.run(self.access, request)) as frames:
                await self._stream(frames)
            return
        with ExitStack() as self._until_answered:
            body = self.result(method, await operation.run(self.access, request)).encode()
        if self.started:
            await self.write(body, last=True)
        else:
            await self.respond(body, headers=self._activated())

    def _activated(self) -> dict[str, str]:
        name = "A2A-Extensions" if self.access.version == "1.0" else "X-A2A-Extensions"
        return {name: ",".join(self.access.extensions)} if self.access.extensions else {}

    async def _keep_alive(self) -> None:
        """White space ahead of the JSON."""
        await self.access.recheck()
        if not self.started:
            await self.start(200, {"Content-Type": self.media_type, **_UNBUFFERED, **self._activated()})
            self._until_answered.enter_context(self.while_connected())
        await self.write(b" ")

    async def _stream(self, batches: AsyncGenerator[list[Frame], None]) -> None:
        """The response starts with the first frame, so that an earlier error is an ordinary one."""
        await self._write_frames(await anext(batches))
        with self.while_connected():
            async for frames in batches:
                await self.access.recheck()
                await self._write_frames(frames)
        await self.write(b"", last=True)

    async def _write_frames(self, frames: list[Frame]) -> None:
        if not self.started:
            self.streaming = True
            await self.start(200, {"Content-Type": "text/event-stream", **_UNBUFFERED, **self._activated()})
        await self.write(self._encode(frames) or _HEARTBEAT)

    def _encode(self, frames: list[Frame]) -> bytes:
        """Empties the list, so that a reader that has stalled holds its frames only once."""
        lines = [
            f"id: {frame.seq}\ndata: {self.event(frame)}\n\n" if frame.seq else f"data: {self.event(frame)}\n\n"
            for frame in frames
        ]
        frames.clear()
        text = "".join(lines)
        if not text.isascii():
            # JSON allows these raw, but some clients' SSE readers take them for the end of a line.
            text = text.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
        return text.encode()

    async def refuse(self, error: A2AError) -> None:
        if self.streaming:
            await self.write(b"event: error\ndata: " + self.error(error) + b"\n\n", last=True)
        else:
            await self.refuse_plainly(error)

    async def refuse_plainly(self, error: A2AError) -> None:
        await super().refuse(error)
