"""Guarded TCP connections. Everything that leaves the platform starts at `connect`."""

import asyncio
import base64
import os
import socket
from functools import cache

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from yarl import URL

from a2a_platform.outbound import network, policy
from a2a_platform.outbound.addresses import Address, is_public, normal_host, translated
from a2a_platform.outbound.errors import Forbidden, TimedOut, Unreachable

CONNECT_SECONDS = 10
_MAX_ADDRESSES = 8
_MAX_PROXY_ANSWER = 8192


async def connect(host: str, port: int, *, tenant: str, encrypted: bool) -> socket.socket:
    """`encrypted` says that TLS will follow; without it, only what A2A_OUTBOUND_ALLOW lists can be reached."""
    host = normal_host(host)
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            addresses = await _approved(host, port, tenant, encrypted)
            if settings.A2A_OUTBOUND_PROXY and (public := [address for address in addresses if is_public(address)]):
                return await _tunnel(public, port)
            return await network.dial(addresses, port)
    except TimeoutError:
        raise TimedOut(f"{host} did not accept a connection within {CONNECT_SECONDS} s.") from None
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else "no address answered"
        raise Unreachable(f"Could not connect to {host}: {reason}.") from None


async def open_connection(
    host: str, port: int, *, tenant: str, encrypted: bool = True
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """A raw connection, for a tunnel whose far end speaks TLS for itself."""
    return await asyncio.open_connection(sock=await connect(host, port, tenant=tenant, encrypted=encrypted))


async def vet_url(url: str, tenant: str) -> URL:
    """`check_url`, and a lookup where plain HTTP or a port of our own servers leaves the answer open."""
    parsed = policy.check_url(url, tenant)
    host, port, encrypted = normal_host(parsed.raw_host or ""), parsed.port or 0, parsed.scheme == "https"
    if not encrypted or any(port == own for _, own in policy.own_servers()):
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await _approved(host, port, tenant, encrypted)
        except (Unreachable, TimeoutError):
            if not encrypted and not any(allowance.name == host for allowance in policy.allowances()):
                raise Forbidden(f"{host} must be called over HTTPS, unless A2A_OUTBOUND_ALLOW lists it.") from None
    return parsed


async def _addresses(host: str) -> list[Address]:
    try:
        return policy.known_addresses(host) or await network.resolve(host)
    except OSError:
        raise Unreachable(f"The name {host} could not be resolved.") from None


async def _approved(host: str, port: int, tenant: str, encrypted: bool) -> list[Address]:
    if not 0 < port < 65536:
        raise Forbidden("The port is not valid.")
    addresses = policy.permitted(tenant, host, await _addresses(host), port, encrypted)[:_MAX_ADDRESSES]
    for own_host, own_port in policy.own_servers():
        if port == own_port:
            try:
                own = await _addresses(own_host)
            except Unreachable:
                raise policy.refuse_own_server(host) from None
            # A server on this machine may listen on every address that the machine has.
            local = any(map(_is_this_machine, own))
            if any(address in own or (local and _is_this_machine(address)) for address in map(translated, addresses)):
                raise policy.refuse_own_server(host)
    return addresses


def _is_this_machine(address: Address) -> bool:
    if address.is_loopback or address.is_unspecified:
        return True
    try:
        with socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6) as probe:
            probe.bind((str(address), 0))
    except OSError:
        return False
    return True


@cache
def parse_proxy(setting: str) -> URL:
    try:
        proxy = URL(setting)
        if proxy.scheme == "http" and proxy.raw_host and proxy.port:
            return proxy
    except ValueError:
        pass
    raise ImproperlyConfigured("A2A_OUTBOUND_PROXY must look like http://host:port or http://user:password@host:port.")


async def _tunnel(addresses: list[Address], port: int) -> socket.socket:
    """The proxy is given an address that we judged, never a name that it could resolve differently."""
    proxy = parse_proxy(settings.A2A_OUTBOUND_PROXY)
    headers = ""
    if proxy.user:
        login = base64.b64encode(f"{proxy.user}:{proxy.password or ''}".encode()).decode()
        headers = f"Proxy-Authorization: Basic {login}\r\n"
    for address in addresses:
        target = f"{address}:{port}" if address.version == 4 else f"[{address}]:{port}"
        sock = await network.dial(await _addresses(normal_host(proxy.raw_host or "")), proxy.port or 80)
        try:
            status = await _ask_proxy(sock, f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{headers}\r\n")
        except BaseException:
            sock.close()
            raise
        if status.startswith("2"):
            return sock
        sock.close()
    raise Unreachable(f"The egress proxy refused the connection (HTTP {status}).")


async def _ask_proxy(sock: socket.socket, request: str) -> str:
    loop = asyncio.get_running_loop()
    await loop.sock_sendall(sock, request.encode())
    answer = b""
    # A byte at a time, because whatever follows the blank line belongs to the tunnel.
    while not answer.endswith(b"\r\n\r\n"):
        byte = await loop.sock_recv(sock, 1)
        if not byte or len(answer) > _MAX_PROXY_ANSWER:
            raise Unreachable("The egress proxy gave no usable answer.")
        answer += byte
    return answer.partition(b" ")[2][:3].decode("ascii", "replace")
