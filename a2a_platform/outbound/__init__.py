"""The one client through which the platform calls anything that a tenant or a caller names.

A name is resolved once, each address is judged, and the socket is opened to an address that passed, so DNS has no
second chance to change its answer. No redirect is followed and no cookie kept. `tenant` is always a tenant's slug.
"""

from a2a_platform.outbound.client import Response, Stream, fetch, fetch_blocking, stream
from a2a_platform.outbound.connections import open_connection, vet_url
from a2a_platform.outbound.errors import Forbidden, OutboundError, TimedOut, TooLarge, Unreachable
from a2a_platform.outbound.policy import check_url

__all__ = [
    "Forbidden",
    "OutboundError",
    "Response",
    "Stream",
    "TimedOut",
    "TooLarge",
    "Unreachable",
    "check_url",
    "fetch",
    "fetch_blocking",
    "open_connection",
    "stream",
    "vet_url",
]
