"""The guard runs in this process, on a network that can reach only the servers which the test itself started."""

import socket
from ipaddress import ip_address

import pytest
from aiohttp import web
from django.test import override_settings

from a2a_platform.outbound import network


class FakeNetwork:
    def __init__(self, real_dial):
        self.names = {}
        self.dialled = []
        self.routes = {}
        self._real_dial = real_dial

    async def resolve(self, host):
        if host not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        answer = self.names[host]
        return [ip_address(address) for address in (answer() if callable(answer) else answer)]

    async def dial(self, addresses, port):
        self.dialled += [(str(address), port) for address in addresses]
        for address in addresses:
            if own_port := self.routes.get((str(address), port)):
                return await self._real_dial([ip_address("127.0.0.1")], own_port)
        raise ConnectionRefusedError(111, "refused")


@pytest.fixture(autouse=True)
def net(monkeypatch, configure):
    fake = FakeNetwork(network.dial)
    monkeypatch.setattr(network, "resolve", fake.resolve)
    monkeypatch.setattr(network, "dial", fake.dial)
    configure(A2A_OUTBOUND_ALLOW=[], A2A_OUTBOUND_PROXY="", A2A_OUTBOUND_CA_FILE="")
    return fake


@pytest.fixture
def configure():
    overrides = []

    def change(**values):
        overrides.append(override_settings(**values))
        overrides[-1].enable()

    yield change
    for override in reversed(overrides):
        override.disable()


@pytest.fixture
async def serve(net):
    """Start a handler on loopback and return its port. `at` is the address and port that lead to it as well."""
    runners = []

    async def start(handler, at=None, tls=None):
        runner = web.ServerRunner(web.Server(handler, handler_cancellation=True), shutdown_timeout=0.1)
        runners.append(runner)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        port = runner.addresses[0][1]
        net.routes["127.0.0.1", port] = net.routes[at] = port
        return port

    yield start
    for runner in runners:
        await runner.cleanup()
