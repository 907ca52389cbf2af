"""A sandbox's only way out: an HTTP proxy that applies the agent's allowlist and then the outbound guard.

It takes CONNECT, plain requests for a full URL, and TUNNEL, which is a CONNECT that expects no answer.
"""

import asyncio
import re
import socket
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from a2a_platform import outbound
from a2a_platform.outbound.addresses import normal_host

MAX_CONNECTIONS = 256

_HEAD_SECONDS = 30
_PIECE = 64 * 1024
_TLS_HANDSHAKE = b"\x16"
_REQUEST_LINE = re.compile(rb"([A-Z]{1,20}) ([!-~]+) (HTTP/1\.[01])")
_OURS = (b"proxy-", b"connection:", b"keep-alive:")

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
# Given a host and a port: the tenant as whom to call them. It raises Forbidden for one that is not allowed.
Permit = Callable[[str, int], str]


def allowlist(tenant: str, patterns: Sequence[str]) -> Permit:
    """A pattern is a host or `*.` and a domain, with an optional port. `*` leaves it all to the guard."""

    def permit(host: str, port: int) -> str:
        names = (host, f"{host}:{port}")
        if "*" in patterns or any(
            name.endswith(pattern[1:]) if pattern.startswith("*.") else name == pattern
            for pattern in patterns
            for name in names
        ):
            return tenant
        raise outbound.Forbidden(f"{host}:{port} is not among this agent's allowed hosts.")

    return permit


class Proxy:
    def __init__(self, permit: Permit) -> None:
        self._permit = permit
        self._connections: set[asyncio.Task[None]] = set()
        #: Why the latest calls failed. Most libraries drop a proxy's explanation.
        self.refusals: deque[str] = deque(maxlen=5)

    async def serve(self, listener: socket.socket) -> None:
        """Until cancelled. Connections past the limit wait in the listener's backlog."""
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        try:
            while True:
                if len(self._connections) >= MAX_CONNECTIONS:
                    await asyncio.wait(self._connections, return_when=asyncio.FIRST_COMPLETED)
                try:
                    connection, _ = await loop.sock_accept(listener)
                except OSError:
                    await asyncio.sleep(0.1)
                    continue
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._connections.add(task := asyncio.create_task(self._handle(connection)))
                task.add_done_callback(self._connections.discard)
        finally:
            listener.close()
            for task in self._connections:
                task.cancel()

    async def _handle(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=connection)
        try:
            await self._answer(reader, writer)
            # It counts against the limit for as long as the sandbox leaves its last bytes unread.
            with suppress(OSError):
                await writer.wait_closed()
        finally:
            if writer.transport.get_write_buffer_size():
                writer.transport.abort()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            await self._relay(reader, writer)
        except outbound.OutboundError as error:
            if str(error) not in self.refusals:
                self.refusals.append(str(error))
            writer.write(_refusal(403 if isinstance(error, outbound.Forbidden) else 502, str(error)))
        except (ValueError, asyncio.LimitOverrunError):
            writer.write(_refusal(400, "This is an HTTP proxy, and that was no request for one."))
        except (OSError, EOFError):
            pass
        finally:
            writer.close()

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async with asyncio.timeout(_HEAD_SECONDS):
            line, *headers = (await reader.readuntil(b"\r\n\r\n"))[:-4].split(b"\r\n")
        if not (request := _REQUEST_LINE.fullmatch(line)):
            raise ValueError
        method, target, version = request.groups()
        tunnel = method in (b"CONNECT", b"TUNNEL")
        url = urlsplit(("http://" if tunnel else "") + target.decode())
        if url.scheme != "http" or not url.hostname or len(url.hostname) > 253:
            raise ValueError
        host, port = normal_host(url.hostname), url.port or 80
        tenant = self._permit(host, port)

        async def dial(encrypted: bool) -> Streams:
            return await outbound.open_connection(host, port, tenant=tenant, encrypted=encrypted)

        upstream = None
        try:
            if method == b"CONNECT":
                upstream = await dial(encrypted=True)
                writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            if tunnel:
                # Whether this is really TLS shows in its first byte, and the guard has other rules if it is not.
                if not (first := await reader.read(_PIECE)):
                    return
                encrypted = first.startswith(_TLS_HANDSHAKE)
            else:
                path = (url.path or "/") + (f"?{url.query}" if url.query else "")
                kept = [header for header in headers if not header.lower().startswith(_OURS)]
                # One request per connection, since the client's next may be for another host.
                head = [b" ".join((method, path.encode(), version)), *kept, b"Connection: close"]
                first, encrypted = b"\r\n".join(head) + b"\r\n\r\n", False
            if upstream and not encrypted:
                upstream[1].close()
            if not (upstream and encrypted):
                upstream = await dial(encrypted)
            upstream[1].write(first)
            sending = asyncio.create_task(_pipe(reader, upstream[1]))
            try:
                await _pipe(upstream[0], writer)
            finally:
                sending.cancel()
        finally:
            if upstream:
                upstream[1].transport.abort()


async def _pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while piece := await reader.read(_PIECE):
            writer.write(piece)
            await writer.drain()
        writer.write_eof()
    except (OSError, RuntimeError):
        with suppress(OSError):
            writer.close()


def _refusal(status: int, reason: str) -> bytes:
    text = reason.encode("unicode_escape")
    return b"HTTP/1.1 %d %s\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s" % (status, text, len(text), text)
