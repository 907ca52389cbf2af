"""Leads Python's own sockets to the proxy, for libraries that ignore HTTPS_PROXY, such as aiohttp and urllib3.

A name resolves to a stand-in address, and connecting to that opens a tunnel to the name. This is a convenience and no
part of the boundary: without it, a socket in the sandbox reaches nothing but the proxy.
"""

import _socket
import os
import socket
from contextlib import suppress
from ipaddress import IPv4Address, ip_address
from itertools import count
from typing import Any
from urllib.parse import urlsplit

_getaddrinfo = socket.getaddrinfo
_connect = _socket.socket.connect
# Reserved for benchmarks, so that no real host has one.
_unused = (str(IPv4Address("198.18.0.1") + offset) for offset in count())
_stand_ins: dict[str, str] = {}
_names: dict[str, str] = {}


def install() -> None:
    socket.getaddrinfo = _resolve
    socket.socket.connect = _connect_or_tunnel  # type: ignore[assignment,method-assign]


def _resolve(host: Any, *arguments: Any, **options: Any) -> Any:
    name = host.decode() if isinstance(host, bytes) else host
    if name and name != "localhost" and not _is_address(name):
        if name not in _stand_ins:
            address = next(_unused)
            _names[address], _stand_ins[name] = name, address
        host = _stand_ins[name]
    return _getaddrinfo(host, *arguments, **options)


def _is_address(name: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(name))
    return False


def _connect_or_tunnel(self: socket.socket, address: Any) -> None:
    if self.family != socket.AF_INET or self.type != socket.SOCK_STREAM:
        return _connect(self, address)
    host, port = _names.get(address[0], address[0]), address[1]
    # Everything in reach is on loopback, where connecting never has to wait.
    timeout = self.gettimeout()
    self.settimeout(None)
    try:
        with suppress(OSError):
            return _connect(self, address)
        proxy = urlsplit(os.environ["A2A_PROXY"])
        _connect(self, (proxy.hostname, proxy.port))
        _socket.socket.sendall(self, b"TUNNEL %s:%d HTTP/1.1\r\n\r\n" % (host.encode("idna"), port))
    finally:
        self.settimeout(timeout)
