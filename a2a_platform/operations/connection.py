"""One client connection: Twisted parses its requests, and each is answered by an Exchange."""

import re
import time
from collections.abc import Callable
from typing import Any

from twisted.protocols.basic import LineReceiver
from twisted.web.http import HTTPChannel

from a2a_platform.operations.load import SMALL

_LINGER_SECONDS = 2
_SLOWEST_UPLOAD = 4096  # bytes per second
_NEVER = float("inf")
# RFC 9110 §5.1 and §5.5. A folded line is refused, as RFC 9112 §5.2 allows.
_FIELD = re.compile(rb"([-!#$%&'*+.^_`|~0-9A-Za-z]+):([^\0\r\n]*)").fullmatch
_FRAMING = frozenset({b"content-length", b"transfer-encoding", b"connection", b"expect"})


class Connection(HTTPChannel):
    """Twisted keeps a timer per request. Here the server's periodic check reads `_deadline`, which costs nothing."""

    # Longer than the 60 s for which proxies keep theirs, so that we are not the side that closes.
    idle_seconds: float = 75
    stall_seconds: float = 30
    transport: Any
    _in_head = _closes = _expects = False
    # The bytes of large responses that wait for the client to read them.
    _weight = 0
    # The exchange whose finished response waits for that.
    _unread: Any = None

    def __init__(self, server: Any, exchange: Callable[..., Any]) -> None:
        super().__init__()
        self.server = server
        self.requestFactory = exchange  # type: ignore[assignment]
        self.ended = False
        self._deadline = time.monotonic() + self.idle_seconds
        self._unsent_before = 0

    def connectionMade(self) -> None:
        super().connectionMade()
        peer, host = self.transport.getPeer(), self.transport.getHost()
        self.client, self.address = (peer.host, peer.port), (host.host, host.port)
        self.is_proxy = self.server.proxies.includes(peer.host)
        self.server.protocol_connected(self)

    def connectionLost(self, reason: Any = None) -> None:
        self.ended = True
        self._lighten()
        super().connectionLost(reason)
        self.server.protocol_disconnected(self)

    def dataReceived(self, data: bytes) -> None:
        if self._waitingForTransport:
            # Twisted would buffer without limit what a client sends while it does not read.
            self.transport.pauseProducing()
        if not self.ended:
            LineReceiver.dataReceived(self, data)

    def lineReceived(self, line: bytes) -> None:
        """Twisted takes the first line and the last. Its way with the fields between costs more than a whole card."""
        if self.ended:
            return
        if not (line and self._in_head):
            self._in_head = bool(line and self.persistent)
            return super().lineReceived(line)
        self._receivedHeaderSize += len(line)
        field = _FIELD(line)
        if not field or self._receivedHeaderSize > self.totalHeadersSize:
            return self._respondToBadRequestAndDisconnect()
        name, value = field[1].lower(), field[2].strip(b" \t")
        if name in _FRAMING:
            self._frame(name, value)
        # Django reads `_` as `-`, so such a name could pass for one that a proxy vouches for.
        if b"_" not in name and name != b"transfer-encoding":
            self.requests[-1].headers.append((name, value))

    def _frame(self, name: bytes, value: bytes) -> None:
        if name == b"connection":
            self._closes |= b"close" in value.lower()
        elif name == b"expect":
            self._expects = value.lower() == b"100-continue"
        else:
            try:
                self._maybeChooseTransferDecoder(name.title(), value)
            except ValueError:  # A Content-Length with more digits than `int` takes.
                self._failChooseTransferDecoder()

    def allHeadersReceived(self) -> None:
        modern = self._version == b"HTTP/1.1"
        self.persistent = modern and not self._closes
        self.requests[-1].gotLength(self._path, self.length)
        if self._expects and modern and not self.ended:
            self._send100Continue()
        self._expects = False

    def _respondToBadRequestAndDisconnect(self) -> None:
        self.refuse(b"HTTP/1.1 400 Bad Request\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")

    def expect_within(self, seconds: float = _NEVER) -> None:
        self._deadline = time.monotonic() + seconds
        self._unsent_before = 0

    def credit_upload(self, size: int) -> None:
        """Time is earned by the byte, so a trickle cannot hold a connection for ever."""
        self._deadline = min(self._deadline + size / _SLOWEST_UPLOAD, time.monotonic() + self.stall_seconds)

    def check_timeouts(self) -> None:
        if time.monotonic() > self._deadline:
            unsent = self._unsent()
            if unsent in (0, self._unsent_before):
                self._abort()
            else:  # A slow reader may stay for as long as it reads.
                self.expect_within(self.stall_seconds)
                self._unsent_before = unsent

    def _abort(self) -> None:
        self.ended = True
        self.transport.abortConnection()

    def _unsent(self) -> int:
        transport = self.transport
        return len(transport.dataBuffer) - transport.offset + transport._tempDataLen

    def write(self, data: bytes) -> None:
        """Twisted would first ask the loop whether the socket is writable: three more system calls."""
        transport = self.transport
        if transport.connected and not self._unsent():
            sent = transport.writeSomeData(data)
            if sent == len(data):
                return
            if isinstance(sent, int):
                data = data[sent:]
            else:
                # After a reset uvloop reports nothing more, and refuses to watch the socket for writing.
                self._abort()
        transport.write(data)
        if len(data) > SMALL:
            self._weight += len(data)
            self.server.load.free_bytes -= len(data)

    def resumeProducing(self) -> None:
        """All that was written has gone."""
        self._lighten()
        super().resumeProducing()
        if exchange := self._unread:
            self._unread = None
            self.requestDone(exchange)

    def answered(self, exchange: Any) -> None:
        """The next request waits until the client reads, or one connection could take all the room."""
        self.unregisterProducer()
        self.expect_within(self.idle_seconds)
        if self._waitingForTransport and self.persistent:
            self._unread = exchange
        else:
            self.requestDone(exchange)

    def _lighten(self) -> None:
        self.server.load.free_bytes += self._weight
        self._weight = 0

    def refuse(self, response: bytes) -> None:
        """Answer before the request is complete. Closing at once would reset the client before it reads this."""
        if not self.ended:
            self.ended = True
            self.write(response)
            self.expect_within(_LINGER_SECONDS)
