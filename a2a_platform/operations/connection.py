"""One client connection: Twisted parses its requests, and each is answered by an Exchange."""

import time
from collections.abc import Callable
from typing import Any

from twisted.web import http

# Longer than the 60 s for which proxies keep theirs, so that we are not the side that closes.
IDLE_SECONDS = 75
STALL_SECONDS = 30
_LINGER_SECONDS = 2
_NEVER = float("inf")


class Connection(http.HTTPChannel):
    """Twisted keeps a timer per request. Here the server's periodic check reads `deadline`, which costs nothing."""

    transport: Any

    def __init__(self, server: Any, exchange: Callable[..., Any]) -> None:
        super().__init__()
        self.server = server
        self.requestFactory = exchange  # type: ignore[assignment]
        self.deadline = time.monotonic() + STALL_SECONDS
        self.ended = False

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
            http.basic.LineReceiver.dataReceived(self, data)

    def lineReceived(self, line: bytes) -> None:
        if not self.ended:
            super().lineReceived(line)

    def expect_within(self, seconds: float = _NEVER) -> None:
        self.deadline = time.monotonic() + seconds

    def check_timeouts(self) -> None:
        if time.monotonic() > self.deadline:
            self.abort()

    def write(self, data: bytes) -> None:
        """Twisted would first ask the loop whether the socket is writable: three more system calls."""
        transport = self.transport
        if not (transport.dataBuffer or transport._tempDataLen or transport.disconnecting):
            sent = transport.writeSomeData(data)
            if sent == len(data):
                return
            if isinstance(sent, int):
                data = data[sent:]
        transport.write(data)

    def refuse(self, response: bytes) -> None:
        """Answer before the request is complete. Closing at once would reset the client before it reads this."""
        self.ended = True
        self.write(response)
        self.expect_within(_LINGER_SECONDS)

    def abort(self) -> None:
        self.ended = True
        self.transport.abortConnection()

    def _send100Continue(self) -> None:
        if not self.ended:
            super()._send100Continue()
