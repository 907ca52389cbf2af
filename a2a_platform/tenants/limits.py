"""The quotas on requests and open streams.

A process draws a tenth of a second's requests from the ledger at a time and remembers a refusal briefly, so most
requests, and nearly all of a flood, are settled by a dictionary lookup.
"""

import asyncio
import math
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from a2a_platform.db.batch import Batcher
from a2a_platform.protocol.errors import QuotaExceeded
from a2a_platform.tenants.callers import Caller
from a2a_platform.tenants.ledger import HOLD_SECONDS, Draw, draw_together, ledger
from a2a_platform.tenants.quotas import Limit

BURST_SECONDS = 5
# Nothing is lost meanwhile, since the bucket keeps filling. A flood's allowed part then comes in bunches, which batch.
_REFUSE_SECONDS = 0.5
_FULL_SECONDS = 0.1


@dataclass(slots=True)
class _Credit:
    requests: int = 0
    drawing: bool = False
    refused_until: float = 0.0


def exceeded(limit: Limit, what: str, retry_after: float) -> QuotaExceeded:
    return QuotaExceeded(
        f"The quota of {limit.whose} is {limit.amount} {what}.",
        headers={"Retry-After": str(max(1, math.ceil(retry_after)))},
    )


_credits: defaultdict[Limit, _Credit] = defaultdict(_Credit)


async def count_request(caller: Caller) -> None:
    for limit in caller.limits.get("requests_per_second", ()):
        credit = _credits[limit]
        if credit.requests:
            credit.requests -= 1
        elif credit.refused_until > time.monotonic() or not await _replenish(limit, credit):
            raise exceeded(limit, "requests a second", credit.refused_until - time.monotonic())


async def _replenish(limit: Limit, credit: _Credit) -> bool:
    """Take one request from the ledger, and some in advance unless that is already under way."""
    first, credit.drawing = not credit.drawing, True
    want = 1 + (limit.amount // 10 if first else 0)
    try:
        drawn = await draw_together(Draw(limit.account, limit.amount, limit.amount * BURST_SECONDS, want))
    finally:
        if first:
            credit.drawing = False
    if not drawn.granted:
        credit.refused_until = time.monotonic() + max(drawn.wait, _REFUSE_SECONDS)
    credit.requests += max(0, drawn.granted - 1)
    return drawn.granted > 0


_open: Counter[str] = Counter()
_full_until: dict[Limit, float] = {}
_renewal: asyncio.Task[None] | None = None


def _declare_open(accounts: list[str]) -> list[int]:
    elsewhere = ledger().hold({account: _open[account] for account in accounts})
    return [elsewhere[account] for account in accounts]


_declare: Batcher[str, int] = Batcher.in_thread(_declare_open)


@asynccontextmanager
async def open_stream(caller: Caller) -> AsyncIterator[None]:
    global _renewal
    limits = caller.limits.get("max_streams", ())
    for limit in limits:
        if _open[limit.account] >= limit.amount or _full_until.get(limit, 0) > time.monotonic():
            raise exceeded(limit, "open streams", 1)
    accounts = [limit.account for limit in limits]
    _open.update(accounts)
    try:
        for limit, here, declared in [(limit, _open[limit.account], _declare(limit.account)) for limit in limits]:
            if here + await declared > limit.amount:
                _full_until[limit] = time.monotonic() + _FULL_SECONDS
                raise exceeded(limit, "open streams", 1)
        if limits and (_renewal is None or _renewal.done()):
            _renewal = asyncio.create_task(_renew())
        yield
    finally:
        _open.subtract(accounts)
        for account in accounts:
            _declare(account)


async def _renew() -> None:
    while +_open:
        await asyncio.sleep(HOLD_SECONDS / 3)
        await asyncio.gather(*map(_declare, +_open))
