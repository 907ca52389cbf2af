"""Who is really calling, when a trusted proxy stands in between."""

from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import Any


class Proxies:
    def __init__(self, networks: Sequence[IPv4Network | IPv6Network]) -> None:
        self._networks = networks

    def includes(self, host: str) -> bool:
        if not self._networks:
            return False
        address = ip_address(host)
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in network for network in self._networks)

    def look_behind(self, scope: dict[str, Any]) -> None:
        """Each proxy appends its peer, so the last address that is not one of ours is the first that could lie."""
        hops: list[str] = []
        for name, value in scope["headers"]:
            if name == b"x-forwarded-for":
                hops += value.decode("latin-1").replace(" ", "").split(",")
            elif name == b"x-forwarded-proto":
                scope["scheme"] = "https" if value.endswith(b"https") else "http"
        for hop in reversed(hops):
            try:
                trusted = self.includes(hop)
            except ValueError:
                return
            scope["client"] = (hop, 0)
            if not trusted:
                return
