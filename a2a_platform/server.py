"""Daphne, with bounded memory, a drain on SIGTERM, and less work per request. HTTP only."""

# ruff: noqa: E402

import asyncio
import signal
import socket
import time
from collections.abc import Callable, Coroutine
from email.utils import formatdate
from typing import Any

import uvloop
from twisted.internet import asyncioreactor

# Daphne installs a reactor on import, unless it finds one.
asyncioreactor.install(_loop := uvloop.new_event_loop())

import daphne.server
from django.conf import settings
from twisted.internet import defer, protocol
from twisted.logger import STDLibLogObserver, globalLogPublisher

from a2a_platform.operations.connection import Connection
from a2a_platform.operations.exchange import Exchange
from a2a_platform.operations.load import Load
from a2a_platform.operations.proxies import Proxies
from a2a_platform.telemetry import metrics

reactor: Any = daphne.server.reactor

# A client may be about to reuse an idle connection. It gets this long to do so, and is then told to move on.
_REUSE_SECONDS = 1


class Server(daphne.server.Server):
    """Serves on `listener`, which other processes may share."""

    def __init__(
        self, application: Any, listener: socket.socket, *, on_ready: Callable[[], None], on_drain: Callable[[], None]
    ) -> None:
        super().__init__(application, endpoints=["adopted"], signal_handlers=False, ready_callable=self._listen)
        self.endpoints: list[str] = []
        self.proxies = Proxies(settings.A2A_TRUSTED_PROXIES)
        self.load = Load()
        self.running: set[asyncio.Task[None]] = set()
        self.draining = False
        self._listener = listener
        self._on_ready = on_ready
        self._on_drain = on_drain

    def _listen(self) -> None:
        # Daphne discards Twisted's log, errors and all.
        globalLogPublisher.addObserver(STDLibLogObserver())  # type: ignore[arg-type]
        self._listener.setblocking(False)
        factory = protocol.Factory.forProtocol(lambda: Connection(self, Exchange))
        self._port = reactor.adoptStreamPort(self._listener.fileno(), self._listener.family, factory)
        self._listener.close()
        for number in (signal.SIGTERM, signal.SIGINT):
            _loop.add_signal_handler(number, self.stop)
        metrics.connections.set_function(lambda: len(self.connections))
        metrics.requests.set_function(lambda: len(self.running))
        self._stamp_date()
        reactor.callLater(0, self._on_ready)

    def _stamp_date(self) -> None:
        self.date_line = f"date: {formatdate(usegmt=True)}\r\n".encode()

    def stop(self) -> None:
        if not self.draining:
            self.draining = True
            super().stop()

    def spawn(self, exchange: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = _loop.create_task(exchange)
        self.running.add(task)
        return task

    # Daphne tracks requests in `connections`, and polls them for endings. We track connections there, and each
    # exchange sees to its own ending.

    def protocol_connected(self, connection: Connection) -> None:
        self.connections[connection] = None

    def protocol_disconnected(self, connection: Connection) -> None:
        self.connections.pop(connection, None)

    def application_checker(self) -> None:
        self._stamp_date()
        reactor.callLater(1, self.application_checker)

    def kill_all_applications(self) -> defer.Deferred[None]:
        return defer.Deferred.fromFuture(_loop.create_task(self._drain()))

    async def _drain(self) -> None:
        began = time.monotonic()
        self._port.stopListening()
        self._on_drain()
        while (self.connections or self.running) and time.monotonic() < began + settings.A2A_DRAIN_SECONDS:
            await asyncio.sleep(0.02)
            if time.monotonic() > began + _REUSE_SECONDS:
                for connection in [each for each in self.connections if not each.requests]:
                    connection.loseConnection()
        for task in self.running:
            task.cancel()
        if self.running:
            await asyncio.wait(self.running, timeout=1)
