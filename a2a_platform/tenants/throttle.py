"""Rate limits for blocking views: sign-in, the token endpoint and the management API."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import IPv6Address

from django.http import HttpRequest

from a2a_platform.tenants.ledger import Draw, ledger
from a2a_platform.tenants.tokens import digest


class Throttled(Exception):
    def __init__(self, seconds: float) -> None:
        self.seconds = max(1, math.ceil(seconds))


def address(request: HttpRequest) -> str:
    """One IPv6 subscriber has a whole /64."""
    remote = request.META.get("REMOTE_ADDR", "")
    try:
        parsed = IPv6Address(remote)
    except ValueError:
        return remote
    return str(parsed.ipv4_mapped or int(parsed) >> 64)


def bucket(*name: object, burst: int, per_minute: float) -> Draw:
    return Draw(digest(repr(name))[:32], per_minute / 60, burst)


def spend(*buckets: Draw) -> None:
    """Take a token from each bucket, or from none and raise Throttled."""
    drawn = ledger().draw(list(buckets))
    if waits := [one.wait for one in drawn if not one.granted]:
        _give_back(*(draw for draw, one in zip(buckets, drawn, strict=True) if one.granted))
        raise Throttled(max(waits))


def _give_back(*buckets: Draw) -> None:
    ledger().draw([draw._replace(want=-1) for draw in buckets])


@dataclass
class Attempt:
    succeeded: bool = False


@contextmanager
def attempt(*buckets: Draw) -> Iterator[Attempt]:
    """Only failures count. The token is taken beforehand, so that guesses made in parallel count too."""
    spend(*buckets)
    outcome = Attempt()
    yield outcome
    if outcome.succeeded:
        _give_back(*buckets)
