"""One request and its response, between Twisted's parser and an ASGI application."""

import asyncio
import logging
import re
from typing import Any
from urllib.parse import unquote

from twisted.web.http import NO_BODY_CODES, RESPONSES
from twisted.web.http_headers import Headers

from a2a_platform.operations.connection import IDLE_SECONDS, STALL_SECONDS, Connection
from a2a_platform.operations.refusals import body_limit, refusal
from a2a_platform.protocol.errors import A2AError, InternalError, TooLarge

logger = logging.getLogger(__name__)

_ASGI = {"version": "3.0", "spec_version": "2.3"}
_DISCONNECT = {"type": "http.disconnect"}
_STATUS_LINES = {code: b"HTTP/1.1 %d %s\r\n" % (code, RESPONSES.get(code, b"")) for code in range(100, 600)}
_CONTROL = re.compile(rb"[\0\r\n]")


class Exchange:
    """Stands in for Daphne's WebRequest, which spools bodies to files and buffers responses without bound."""

    # Twisted notes `Connection: close` here. We read `persistent` instead.
    responseHeaders = Headers()

    _task: asyncio.Task[None] | None = None
    _hang_up: asyncio.Event | None = None
    _writable: asyncio.Event | None = None
    _start: dict[str, Any] | None = None
    _size = 0
    _began = _over = _chunked = _silent = False

    def __init__(self, connection: Connection, _queued: object = None) -> None:
        self._connection = connection
        self._chunks: list[bytes] | None = []
        self.requestHeaders = Headers()
        connection.expect_within(STALL_SECONDS)

    # Twisted calls these while the request arrives.

    def parseCookies(self) -> None:
        pass

    def gotLength(self, length: int | None) -> None:
        self._target: bytes = self._connection._path
        if length:
            self._within_limit(length)

    def handleContentChunk(self, data: bytes) -> None:
        self._size += len(data)
        if self._chunks is not None and self._within_limit(self._size):
            self._chunks.append(data)
            self._connection.expect_within(STALL_SECONDS)

    def _within_limit(self, size: int) -> bool:
        limit = body_limit(self._target, size)
        if size > limit:
            self._refuse(TooLarge(f"The request is larger than {limit >> 20} MiB."))
        return size <= limit

    def _refuse(self, error: A2AError) -> None:
        self._chunks, self._over = None, True
        self._connection.refuse(_STATUS_LINES[error.http_status] + refusal(self._target, error))

    def requestReceived(self, method: bytes, target: bytes, version: bytes) -> None:
        connection = self._connection
        if connection.ended:
            return
        path, _, query = target.partition(b"?")
        headers = [
            (name.lower(), value)
            for name, values in self.requestHeaders.getAllRawHeaders()
            # Django reads `_` as `-`, so such a name could pass for one that a proxy vouches for.
            if b"_" not in name and name != b"Transfer-Encoding"
            for value in values
        ]
        if self._size and not self.requestHeaders.hasHeader(b"Content-Length"):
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
        del self.requestHeaders
        self._silent = method == b"HEAD"
        self._may_chunk = version == b"HTTP/1.1"
        connection.expect_within()
        connection.registerProducer(self, True)
        if connection.is_proxy:
            connection.server.proxies.look_behind(scope)
        self._task = connection.server.spawn(self._run(scope))

    # And these while the response leaves.

    def pauseProducing(self) -> None:
        if self._writable is None:
            self._writable = asyncio.Event()
            self._connection.expect_within(STALL_SECONDS)

    def resumeProducing(self) -> None:
        if self._writable is not None:
            self._writable.set()
            self._writable = None
            self._connection.expect_within()

    def stopProducing(self) -> None:
        self.resumeProducing()

    def connectionLost(self, _reason: object) -> None:
        self._end()
        if self._task is not None:
            patience = self._connection.server.application_close_timeout
            timer = asyncio.get_running_loop().call_later(patience, self._task.cancel)
            self._task.add_done_callback(lambda _: timer.cancel())

    # The application's side.

    async def _run(self, scope: dict[str, Any]) -> None:
        try:
            await self._connection.server.application(scope, self._receive, self._send)
        except Exception:
            logger.exception("%s %s failed.", scope["method"], scope["raw_path"].decode("latin-1"))
        finally:
            self._connection.server.running.discard(self._task)
            self._task = None
            if not self._over:
                self._break_off()

    def _break_off(self) -> None:
        self._end()
        if self._began:
            # A clean ending would pass half an answer off as a whole one.
            self._connection.loseConnection()
            self._connection.expect_within(STALL_SECONDS)
        else:
            self._refuse(InternalError("Internal error."))

    async def _receive(self) -> dict[str, Any]:
        if self._chunks is not None:
            body, self._chunks = b"".join(self._chunks), None
            return {"type": "http.request", "body": body, "more_body": False}
        if not self._over:
            self._hang_up = self._hang_up or asyncio.Event()
            await self._hang_up.wait()
        return _DISCONNECT

    async def _send(self, message: dict[str, Any]) -> None:
        if self._over:
            return
        if message["type"] == "http.response.start":
            self._start = message
            return
        body, more = message.get("body", b""), message.get("more_body", False)
        head = b"" if self._began else self._head(None if more else len(body))
        if self._silent:
            body = b""
        elif self._chunked:
            body = b"%x\r\n%b\r\n" % (len(body), body) if body else b""
            body += b"" if more else b"0\r\n\r\n"
        connection = self._connection
        connection.write(head + body)
        if not more:
            self._end()
            connection.unregisterProducer()
            connection.expect_within(IDLE_SECONDS)
            connection.requestDone(self)
        elif self._writable is not None:
            await self._writable.wait()

    def _head(self, length: int | None) -> bytes:
        assert self._start is not None, "A response starts with http.response.start."
        connection, status = self._connection, self._start["status"]
        lines = [_STATUS_LINES[status], connection.server.date_line]
        framed = status in NO_BODY_CODES
        self._silent = self._silent or framed
        for name, value in self._start.get("headers", ()):
            if _CONTROL.search(name + value):
                raise ValueError(f"The response header {name!r} has a control character.")
            framed = framed or name.lower() == b"content-length"
            lines += (name, b": ", value, b"\r\n")
        if not framed and length is not None:
            lines.append(b"content-length: %d\r\n" % length)
        elif not framed and self._may_chunk:
            self._chunked = True
            lines.append(b"transfer-encoding: chunked\r\n")
        if connection.server.draining or not connection.persistent:
            connection.persistent = False
            lines.append(b"connection: close\r\n")
        lines.append(b"\r\n")
        self._start, self._began = None, True
        return b"".join(lines)

    def _end(self) -> None:
        self._over = True
        for waiting in (self._hang_up, self._writable):
            if waiting is not None:
                waiting.set()
