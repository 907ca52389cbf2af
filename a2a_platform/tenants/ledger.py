"""Counts that all web processes share: token buckets for rates, and how many of something each process holds.

They live in Redis where there is one. While it is away each process counts alone: limits loosen, and nothing fails.
"""

import logging
import os
import secrets
import threading
import time
from collections import OrderedDict
from functools import cache
from typing import Any, NamedTuple

from django.conf import settings

from a2a_platform.db.batch import Batcher

log = logging.getLogger(__name__)

# A process that dies stops counting after this long.
HOLD_SECONDS = 15
_RETRY_SECONDS = 2
_MAX_BUCKETS = 100_000

_DRAW = """
local rate, burst, want = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
local saved = redis.call('HMGET', KEYS[1], 'level', 'at')
local level = math.min(burst, saved[1] and saved[1] + math.max(0, now - saved[2]) * rate or burst)
local granted = math.min(want, math.floor(level))
redis.call('HSET', KEYS[1], 'level', level - granted, 'at', now)
redis.call('EXPIRE', KEYS[1], math.ceil(burst / rate))
return {granted, tostring(level - granted)}
"""

_HOLD = """
local now, others = tonumber(redis.call('TIME')[1]), 0
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2] .. ' ' .. (now + ARGV[3]))
redis.call('EXPIRE', KEYS[1], ARGV[3])
local entries = redis.call('HGETALL', KEYS[1])
for i = 1, #entries, 2 do
    local count, expires = string.match(entries[i + 1], '(%d+) (%d+)')
    if tonumber(expires) < now then
        redis.call('HDEL', KEYS[1], entries[i])
    elseif entries[i] ~= ARGV[1] then
        others = others + count
    end
end
return others
"""


class Draw(NamedTuple):
    """Take up to `want` tokens from a bucket that holds `burst` and gains `rate` a second. Negative gives back."""

    bucket: str
    rate: float
    burst: float
    want: int = 1


class Drawn(NamedTuple):
    granted: int
    # Seconds until the bucket has another token.
    wait: float

    @classmethod
    def of(cls, draw: Draw, granted: int, level: float) -> "Drawn":
        return cls(granted, max(0.0, (1 - level) / draw.rate))


class Ledger:
    """One process's own counts."""

    def __init__(self) -> None:
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def draw(self, draws: list[Draw]) -> list[Drawn]:
        with self._lock:
            return [self._draw(draw) for draw in draws]

    def hold(self, counts: dict[str, int]) -> dict[str, int]:
        """Declare what this process holds under each name, and learn the total of all the others."""
        return dict.fromkeys(counts, 0)

    def _draw(self, draw: Draw) -> Drawn:
        now = time.monotonic()
        level, at = self._buckets.pop(draw.bucket, (draw.burst, now))
        level = min(draw.burst, level + (now - at) * draw.rate)
        granted = min(draw.want, int(level))
        self._buckets[draw.bucket] = (level - granted, now)
        if len(self._buckets) > _MAX_BUCKETS:
            self._buckets.popitem(last=False)
        return Drawn.of(draw, granted, level - granted)


class SharedLedger(Ledger):
    def __init__(self, url: str) -> None:
        import redis

        super().__init__()
        self._redis = redis.Redis.from_url(url, socket_timeout=0.5, socket_connect_timeout=0.5)
        self._failure = redis.RedisError
        self._process = f"{os.getpid()}-{secrets.token_hex(6)}"
        self._away_until = 0.0

    def draw(self, draws: list[Draw]) -> list[Drawn]:
        answers = self._run(_DRAW, [(f"a2a:rate:{draw.bucket}", *draw[1:]) for draw in draws])
        if answers is None:
            return super().draw(draws)
        return [Drawn.of(draw, granted, float(level)) for draw, (granted, level) in zip(draws, answers, strict=True)]

    def hold(self, counts: dict[str, int]) -> dict[str, int]:
        answers = self._run(_HOLD, [(f"a2a:held:{name}", self._process, n, HOLD_SECONDS) for name, n in counts.items()])
        return super().hold(counts) if answers is None else dict(zip(counts, answers, strict=True))

    def _run(self, script: str, calls: list[tuple[Any, ...]]) -> list[Any] | None:
        if time.monotonic() < self._away_until:
            return None
        pipeline = self._redis.pipeline(transaction=False)
        for call in calls:
            pipeline.eval(script, 1, *call)
        try:
            return pipeline.execute()
        except self._failure as error:
            log.warning("Redis is away, so this process counts quotas alone: %s", error)
            self._away_until = time.monotonic() + _RETRY_SECONDS
            return None


@cache
def ledger() -> Ledger:
    return SharedLedger(settings.A2A_LEDGER_URL) if settings.A2A_LEDGER_URL else Ledger()


draw_together: Batcher[Draw, Drawn] = Batcher.in_thread(lambda draws: ledger().draw(draws))
