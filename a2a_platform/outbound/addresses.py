"""IP addresses: how they can be spelled, and which are public."""

import re
import socket
from ipaddress import IPv4Address, IPv6Address, ip_network

from a2a_platform.outbound.errors import Forbidden

Address = IPv4Address | IPv6Address

_NAME = re.compile(r"(?=.{1,253}\Z)([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# What `is_global` lets through, in some or all versions of Python.
_SPECIAL = [
    ip_network(block)
    for block in (
        "168.63.129.16/32",  # Azure's host agent
        "192.0.0.0/24",
        "192.88.99.0/24",
        "224.0.0.0/4",
        "2001::/23",  # includes Teredo, which like 6to4 tunnels to any IPv4 address
        "2002::/16",
        "3fff::/20",
    )
]


def normal_host(host: str) -> str:
    return host.lower().removeprefix("[").removesuffix("]").removesuffix(".")


def literal(host: str) -> Address | None:
    """The address that a normal host spells, or None for a name. `0x7f.1` and `2130706433` are addresses too."""
    try:
        if ":" in host and "%" not in host:
            address = IPv6Address(host)
            return address.ipv4_mapped or address
        if _NAME.fullmatch(host):
            return IPv4Address(socket.inet_aton(host)) if _NUMBER.fullmatch(host.rpartition(".")[2]) else None
    except (ValueError, OSError):
        pass
    raise Forbidden("The host is neither a valid name nor a valid address.")


def translated(address: Address) -> Address:
    """Where a NAT64 gateway would deliver a connection to `address`."""
    return IPv4Address(address.packed[-4:]) if address in _NAT64 else address


def is_public(address: Address) -> bool:
    address = translated(address)
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not any(address in block for block in _SPECIAL)
