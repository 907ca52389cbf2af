"""One client connection: Twisted parses its requests, and each is answered by an Exchange."""

import time
from collections.abc import Callable
from typing import Any

from twisted.protocols.basic import LineReceiver
from twisted.web.http import HTTPChannel

_LINGER_SECONDS = 2
_SLOWEST_UPLOAD = 4096  # bytes per second
_NEVER = float("inf")


class Connection(HTTPChannel):
    """Twisted keeps a timer per request. Here the server's periodic check reads `_deadline`, which costs nothing."""

    # Longer than the 60 s for which proxies keep theirs, so that we are not the side that closes.
    idle_seconds: float = 75
    stall_seconds: float = 30
    transport: Any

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
        super().connectionLost(reason)
        self.server.protocol_disconnected(self)

    def dataReceived(self, data: bytes) -> None:
        if not self.ended:
            LineReceiver.dataReceived(self, data)

    def lineReceived(self, line: bytes) -> None:
        if not self.ended:
            super().lineReceived(line)

    def _maybeChooseTransferDecoder(self, header: bytes, data: bytes) -> bool:
        try:
            return super()._maybeChooseTransferDecoder(header, data)
        except ValueError:  # A Content-Length with more digits than `int` takes.
            return self._failChooseTransferDecoder()

    def _respondToBadRequestAndDisconnect(self) -> None:
        self.refuse(b"HTTP/1.1 400 Bad Request\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")

    def _send100Continue(self) -> None:
        if not self.ended:
            super()._send100Continue()

    @property
    def target(self) -> Any:
        """The path and query of the request that is arriving, which Twisted hands over only after its body."""
        return self._path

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
                self.ended = True
                self.transport.abortConnection()
            else:  # A slow reader may stay for as long as it reads.
                self.expect_within(self.stall_seconds)
                self._unsent_before = unsent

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
        transport.write(data)

    def refuse(self, response: bytes) -> None:
        """Answer before the request is complete. Closing at once would reset the client before it reads this."""
        if not self.ended:
            self.ended = True
            self.write(response)
            self.expect_within(_LINGER_SECONDS)
