"""The whole installation's metrics, from whichever web process is asked.

In a cluster each process leaves its own in Redis every few seconds, so workers need no port and one scrape of the
load balancer sees every host. Each series has a `process` label, so a restart is a new series and not a drop.
"""

import json
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import SimpleNamespace
from typing import Any

from django.conf import settings
from django.db.models import Min
from django.db.models.functions import Now
from django.utils import timezone
from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from a2a_platform.db.threads import OUTAGES, reconnecting
from a2a_platform.telemetry import metrics
from tasks.models import Lease, RunState, Task
from tasks.push.models import owed

_EVERY_SECONDS = 5
_INDEX = "a2a:metrics"
_PROCESS = f"{socket.gethostname()}:{os.getpid()}"
_FRESH_SECONDS = 3 * _EVERY_SECONDS

# A probe may come before the first exchange.
_redis_trusted_until = time.monotonic() + _FRESH_SECONDS


def redis_answers() -> bool:
    """As of this process's last exchange of metrics. Asking now could wait on a silent host, or on its name."""
    return time.monotonic() < _redis_trusted_until


@contextmanager
def _redis() -> Iterator[Any]:
    """Notes whether Redis answered. If it does not, the block ends quietly."""
    global _redis_trusted_until
    from redis import RedisError

    try:
        yield _client()
    except RedisError:
        _redis_trusted_until = 0
    else:
        _redis_trusted_until = time.monotonic() + _FRESH_SECONDS


@cache
def _client() -> Any:
    import redis

    return redis.Redis.from_url(settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1)


def keep_sharing() -> None:
    def share() -> None:
        while True:
            with _redis() as redis:
                _share(redis, _snapshot())
            time.sleep(_EVERY_SECONDS)

    if settings.A2A_CLUSTER:
        threading.Thread(target=share, name="metrics", daemon=True).start()


def report() -> bytes:
    """Prometheus's text format. What cannot be reached is left out: an outage is when the rest is needed most."""
    families: dict[str, Metric] = {}
    for snapshot in _snapshots():
        for name, documentation, kind, samples in snapshot:
            family = families.setdefault(name, Metric(name, documentation, kind))
            for sample in samples:
                family.add_sample(*sample)
    found = list(families.values())
    if settings.A2A_CLUSTER:
        found.append(GaugeMetricFamily("a2a_redis_up", "Whether Redis answers this process.", redis_answers()))
    with suppress(*OUTAGES):
        found += reconnecting(lambda: list(_stored()))
    return generate_latest(SimpleNamespace(collect=lambda: found))


def _snapshot() -> list[Any]:
    return [
        (
            family.name,
            family.documentation,
            family.type,
            [
                (sample.name, {**sample.labels, "process": _PROCESS}, sample.value)
                for sample in family.samples
                if not sample.name.endswith("_created")
            ],
        )
        for family in metrics.registry.collect()
    ]


def _share(redis: Any, snapshot: list[Any]) -> None:
    key = f"{_INDEX}:{_PROCESS}"
    redis.pipeline().set(key, json.dumps(snapshot), ex=_FRESH_SECONDS).sadd(_INDEX, key).execute()


def _snapshots() -> list[Any]:
    own = _snapshot()
    if settings.A2A_CLUSTER:
        with _redis() as redis:
            # Or the next scrape, through another process, would see our counters go backwards.
            _share(redis, own)
            keys = sorted(redis.smembers(_INDEX))
            found = dict(zip(keys, redis.mget(keys), strict=True))
            if gone := [key for key in keys if found[key] is None]:
                redis.srem(_INDEX, *gone)
            return [json.loads(text) for text in found.values() if text]
    return [own]


def _stored() -> Iterator[Metric]:
    """One query per state, since each has an index of its own."""
    unfinished = GaugeMetricFamily("a2a_tasks", "Unfinished tasks.", labels=["run_state"])
    for state in (RunState.READY, RunState.LEASED, RunState.PARKED, RunState.HELD):
        unfinished.add_metric([state.value], Task.objects.filter(run_state=state).count())
    yield unfinished
    oldest = Task.objects.filter(run_state=RunState.READY).aggregate(since=Min("wake_at"))["since"]
    wait = max((timezone.now() - oldest).total_seconds(), 0) if oldest else 0
    yield GaugeMetricFamily("a2a_queue_wait_seconds", "How long the oldest ready task has waited.", wait)
    workers = Lease.objects.filter(expires_at__gt=Now()).count()
    yield GaugeMetricFamily("a2a_workers", "Workers with a live lease.", workers)
    yield GaugeMetricFamily("a2a_webhooks_owed", "Push configs with calls still to make.", owed().count())
