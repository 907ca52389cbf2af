"""One request and its response, between Twisted's parser and an ASGI application."""

import asyncio
import logging
import re
import time
from io import BytesIO
from typing import Any
from urllib.parse import unquote

from twisted.web.http import NO_BODY_CODES, RESPONSES

from a2a_platform.operations.connection import Connection
from a2a_platform.operations.load import PROBES, SMALL, Load, count_response, overloaded
from a2a_platform.operations.refusals import body_limit, refusal
from a2a_platform.protocol.errors import A2AError, InternalError, TooLarge

logger = logging.getLogger(__name__)

_ASGI = {"version": "3.0", "spec_version": "2.3"}
_STATUS_LINES = {code: b"HTTP/1.1 %d %s\r\n" % (code, RESPONSES.get(code, b"")) for code in range(100, 600)}
_CONTROL = re.compile(rb"[\0\r\n]").search


def _header_line(name: bytes, value: bytes) -> bytes:
    if _CONTROL(line := name + b": " + value):
        raise ValueError(f"The response header {name!r} has a control character.")
    return line + b"\r\n"


class Exchange:
    """Stands in for Daphne's WebRequest, which spools bodies to files and buffers responses without bound."""

    _task: asyncio.Task[None] | None = None
    _hang_up: asyncio.Event | None = None
    _writable: asyncio.Event | None = None
    _start: dict[str, Any] | None = None
    _size = _held_bytes = _held_requests = 0
    _began = _over = _chunked = _bodiless = False

    def __init__(self, connection: Connection, _queued: object = None) -> None:
        self._connection = connection
        self._load: Load = connection.server.load
        # Not a list of chunks, in which tiny ones would take twenty times the memory that is counted.
        self._body: BytesIO | None = BytesIO()
        self._arrived = time.monotonic()
        self.headers: list[tuple[bytes, bytes]] = []
        connection.expect_within(connection.stall_seconds)

    # Twisted calls these while the request arrives.

    def gotLength(self, target: bytes, length: int | None) -> None:
        self._target, self._declared = target, length is not None
        if length and length > SMALL:
            self._admit_bytes(length, hold=0)

    def handleContentChunk(self, data: bytes) -> None:
        self._size += len(data)
        if self._size > SMALL and not self._over:
            self._admit_bytes(self._size, hold=len(data))
        if self._body is not None:
            self._body.write(data)
            self._connection.credit_upload(len(data))

    def _admit_bytes(self, size: int, hold: int) -> None:
        if size > (limit := body_limit(self._target)):
            self._refuse_early(TooLarge(f"The request body is larger than {limit >> 20} MiB."))
        elif size - self._held_bytes > self._load.free_bytes:
            self._refuse_early(overloaded())
        else:
            self._held_bytes += hold
            self._load.free_bytes -= hold

    def _refuse_early(self, error: A2AError) -> None:
        self._start, body = refusal(self._target, error)
        self._body = None
        self._connection.persistent = False
        self._connection.refuse(self._head(len(body)) + body)
        self._end()

    def requestReceived(self, method: bytes, target: bytes, version: bytes) -> None:
        connection = self._connection
        if connection.ended:
            return
        self._bodiless = method == b"HEAD"
        self._may_chunk = version == b"HTTP/1.1"
        connection.expect_within()
        connection.registerProducer(self, True)
        # A probe needs no place, and takes none from a caller.
        self._held_requests = int(target not in PROBES and self._load.free_requests > 0)
        admitted = target in PROBES or bool(self._held_requests)
        self._load.free_requests -= self._held_requests
        self._task = connection.server.spawn(self._run(self._scope(method, version), admitted))

    def _scope(self, method: bytes, version: bytes) -> dict[str, Any]:
        connection = self._connection
        path, _, query = self._target.partition(b"?")
        headers = self.headers
        if self._size and not self._declared:
            # DRF takes a body without a length to be empty.
            headers.append((b"content-length", b"%d" % self._size))
        scope = {
            "type": "http",
            "asgi": _ASGI,
            "http_version": version[5:].decode(),
            "method": method.decode(),
            "scheme": "http",
            "path": unquote(path.decode("latin-1")),
            "raw_path": path,
            "root_path": "",
            "query_string": query,
            "headers": headers,
            "client": connection.client,
            "server": connection.address,
        }
        if connection.is_proxy:
            connection.server.proxies.look_behind(scope)
        return scope

    # And these while the response leaves.

    def pauseProducing(self) -> None:
        if self._writable is None:
            self._writable = asyncio.Event()
            self._connection.expect_within(self._connection.stall_seconds)

    def resumeProducing(self) -> None:
        if self._writable is not None:
            self._writable.set()
            self._writable = None
            self._connection.expect_within()

    def stopProducing(self) -> None:
        self.resumeProducing()

    def connectionLost(self, _reason: object) -> None:
        self._end()
        if self._task is None:
            self._release()
        else:
            patience = self._connection.server.application_close_timeout
            timer = asyncio.get_running_loop().call_later(patience, self._task.cancel)
            self._task.add_done_callback(lambda _: timer.cancel())

    # The application's side.

    async def _run(self, scope: dict[str, Any], admitted: bool) -> None:
        connection = self._connection
        try:
            if admitted:
                await connection.server.application(scope, self._receive, self._send)
        except Exception:
            # Not the path, which may carry a secret.
            logger.exception("A %s request failed.", scope["method"])
        finally:
            connection.server.running.discard(self._task)
            self._task = None
            self._release()
            if not self._over:
                self._answer_in_its_place(InternalError("Internal error.") if admitted else overloaded())

    def _answer_in_its_place(self, error: A2AError) -> None:
        if self._began:
            # A clean ending would pass half an answer off as a whole one.
            self._end()
            self._connection.loseConnection()
            self._connection.expect_within(self._connection.stall_seconds)
        else:
            self._start, body = refusal(self._target, error)
            self._write(body, more=False)

    async def _receive(self) -> dict[str, Any]:
        if self._body is not None:
            body, self._body = self._body.getvalue(), None
            return {"type": "http.request", "body": body, "more_body": False}
        if not self._over:
            self._hang_up = self._hang_up or asyncio.Event()
            await self._hang_up.wait()
        return {"type": "http.disconnect"}

    async def _send(self, message: dict[str, Any]) -> None:
        if self._over:
            # An application that writes in a loop must still let others run, and be cancelled.
            await asyncio.sleep(0)
        elif message["type"] == "http.response.start":
            self._start = message
        else:
            self._write(message.get("body", b""), message.get("more_body", False))
            if self._writable is not None:
                await self._writable.wait()

    def _write(self, body: bytes, more: bool) -> None:
        connection = self._connection
        if len(body) > SMALL and not self._began and self._load.free_bytes + self._held_bytes <= 0:
            # Slow readers of large answers have used up the room.
            (self._start, body), more = refusal(self._target, overloaded()), False
        head = b"" if self._began else self._head(None if more else len(body))
        if self._bodiless:
            body = b""
        elif self._chunked:
            body = b"%x\r\n%b\r\n" % (len(body), body) if body else b""
            body += b"" if more else b"0\r\n\r\n"
        connection.write(head + body)
        if not more:
            self._end()
            connection.answered(self)

    def _head(self, length: int | None) -> bytes:
        assert self._start is not None, "A response starts with http.response.start."
        connection, status = self._connection, self._start["status"]
        lines = [_STATUS_LINES[status], connection.server.date_line]
        framed = status in NO_BODY_CODES
        for name, value in self._start.get("headers", ()):
            lines.append(_header_line(name, value))
            framed = framed or name.lower() == b"content-length"
        if not framed and length is not None:
            lines.append(b"content-length: %d\r\n" % length)
        elif not framed and self._may_chunk:
            self._chunked = True
            lines.append(b"transfer-encoding: chunked\r\n")
        if connection.server.draining or not connection.persistent:
            connection.persistent = False
            lines.append(b"connection: close\r\n")
        self._start, self._began = None, True
        self._bodiless |= status in NO_BODY_CODES
        self._release()
        count_response(self._target, status, self._arrived)
        return b"".join(lines) + b"\r\n"

    def _release(self) -> None:
        self._load.free_requests += self._held_requests
        self._load.free_bytes += self._held_bytes
        self._held_requests = self._held_bytes = 0

    def _end(self) -> None:
        self._over = True
        for waiting in (self._hang_up, self._writable):
            if waiting is not None:
                waiting.set()
