"""/healthz: this process answers. /readyz: a task sent to it would be accepted and run. /metrics: Prometheus."""

import asyncio
import hmac
import logging
import time
from collections.abc import Callable
from functools import cache
from typing import Any

from django.conf import settings
from django.db import connection

from a2a_platform.db.batch import Batcher
from a2a_platform.db.threads import reconnecting
from a2a_platform.operations import monitoring, schema
from a2a_platform.protocol import json
from tasks.files import storage
from tasks.runner import leases

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 3
_REMEMBER_SECONDS = 0.5


class NotReady(Exception):
    """A reason that is safe to show to anyone."""


def _database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SHOW idle_in_transaction_session_timeout" if connection.vendor == "postgresql" else "SELECT 1")
        # We ask for it when connecting, but a pooler drops the request.
        if cursor.fetchone() == ("0",):
            raise NotReady("set idle_in_transaction_session_timeout to 5s for this database role")


@cache  # Only success is remembered.
def _migrations() -> None:
    if not schema.is_current():
        raise NotReady("run `a2a-platform migrate`")


def _workers() -> None:
    if not leases.any_alive():
        raise NotReady("no worker is running")


def _storage() -> None:
    try:
        storage.check()
    except storage.Unshared as reason:
        raise NotReady(reason) from None


class Readiness:
    def __init__(self) -> None:
        self._checks: dict[str, Callable[[], object]] = {
            "database": _database,
            "migrations": _migrations,
            "workers": _workers,
            "storage": _storage,
        }
        self._findings: dict[str, str] = {}
        self._expires = 0.0
        # The endpoint is public, so any number of probes share one look.
        self.look: Batcher[None, dict[str, str]] = Batcher.in_thread(lambda probes: [self._look()] * len(probes))

    def _look(self) -> dict[str, str]:
        if time.monotonic() > self._expires:
            self._findings = {name: self._check(name) for name in self._checks}
            self._expires = time.monotonic() + _REMEMBER_SECONDS
        return self._findings

    def _check(self, name: str) -> str:
        try:
            reconnecting(self._checks[name])
        except NotReady as reason:
            return str(reason)
        except Exception as error:
            # The details name hosts and users, so they go to the log.
            if self._findings.get(name) != "unavailable":
                logger.warning("The %s check failed: %s", name, error)
            return "unavailable"
        return "ok"


_readiness = Readiness()
_scrape: Batcher[None, bytes] = Batcher.in_thread(lambda scrapes: [monitoring.report()] * len(scrapes))


async def healthz(scope: Any, receive: Any, send: Any) -> None:
    await _answer(send, 200, {"alive": True})


async def readyz(scope: Any, receive: Any, send: Any) -> None:
    try:
        checks = await asyncio.wait_for(_readiness.look(None), _PATIENCE_SECONDS)
    except TimeoutError:
        checks = {"checks": f"no answer within {_PATIENCE_SECONDS} s"}
    ready = all(finding == "ok" for finding in checks.values())
    if settings.A2A_CLUSTER:
        # Tasks run without Redis, only later. Failing here would take every node out of the load balancer at once.
        checks = checks | {"redis": "ok" if monitoring.redis_answers() else "unavailable, so tasks start late"}
    await _answer(send, 200 if ready else 503, {"ready": ready, "checks": checks})


async def metrics(scope: Any, receive: Any, send: Any) -> None:
    given = dict(scope["headers"]).get(b"authorization", b"")
    if not settings.A2A_METRICS_TOKEN:
        await _answer(send, 404, {"error": "Metrics are off. A2A_METRICS_TOKEN turns them on."})
    elif not hmac.compare_digest(given, f"Bearer {settings.A2A_METRICS_TOKEN}".encode()):
        await _answer(send, 401, {"error": "Send A2A_METRICS_TOKEN as a bearer token."})
    else:
        await _send(send, 200, await _scrape(None), b"text/plain; version=0.0.4; charset=utf-8")


async def _answer(send: Any, status: int, body: dict[str, Any]) -> None:
    await _send(send, status, json.dumps(body).encode(), b"application/json")


async def _send(send: Any, status: int, body: bytes, media_type: bytes) -> None:
    headers = [(b"content-type", media_type), (b"cache-control", b"no-store")]
    headers += [(b"www-authenticate", b"Bearer")] if status == 401 else []
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
