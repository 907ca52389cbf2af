"""The only two functions that touch the network, unguarded. The guard's tests replace both."""

import asyncio
import socket
from concurrent.futures import Future, ThreadPoolExecutor
from ipaddress import ip_address

from a2a_platform.outbound.addresses import Address

# A name server that never answers holds a thread, so lookups get many of their own, and one per name.
_threads = ThreadPoolExecutor(128, thread_name_prefix="dns")
_lookups: dict[str, Future[list[Address]]] = {}


def _look_up(host: str) -> list[Address]:
    found = [ip_address(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    return [getattr(address, "ipv4_mapped", None) or address for address in found]


async def resolve(host: str) -> list[Address]:
    lookup = _lookups.get(host)
    if lookup is None:
        lookup = _lookups[host] = _threads.submit(_look_up, host)
        lookup.add_done_callback(lambda _: _lookups.pop(host, None))
    return await asyncio.shield(asyncio.wrap_future(lookup))


async def dial(addresses: list[Address], port: int) -> socket.socket:
    """Connect to whichever address answers first."""
    from aiohappyeyeballs import start_connection

    candidates = [
        (socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (str(address), port))
        if address.version == 4
        else (socket.AF_INET6, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (str(address), port, 0, 0))
        for address in addresses
    ]
    return await start_connection(candidates, happy_eyeballs_delay=0.25)
