"""What one web process has taken on and not yet answered. Past its limits, it refuses more."""

import time
from functools import cache
from typing import Any

from django.conf import settings

from a2a_platform.protocol.errors import Unavailable
from a2a_platform.telemetry import metrics

PROBES = (b"/healthz", b"/readyz", b"/metrics")
# Bodies up to this size are not weighed, so that large ones cannot crowd out ordinary calls.
SMALL = 64 * 1024

_AREAS = {b"api": "api", b"oauth": "oauth", b"admin": "console", b"accounts": "console", b"static": "console"}
_AREAS |= {probe[1:]: "probe" for probe in PROBES}


def overloaded() -> Unavailable:
    return Unavailable("The server is overloaded; try again shortly.", headers={"Retry-After": "1"})


class Load:
    """A request stops counting at its response's first byte, so open streams and long sends do not count."""

    def __init__(self) -> None:
        self.free_requests: int = settings.A2A_MAX_PENDING_REQUESTS
        self.free_bytes: int = settings.A2A_MAX_PENDING_MEGABYTES << 20


def count_response(target: bytes, status: int, began: float) -> None:
    # An agent with a host name of its own is served at the root.
    responses, seconds = _series(_AREAS.get(target[1:].partition(b"/")[0], "a2a"), status)
    responses.inc()
    seconds.observe(time.monotonic() - began)


@cache
def _series(area: str, status: int) -> tuple[Any, Any]:
    return metrics.responses.labels(area, status), metrics.response_seconds.labels(area)
