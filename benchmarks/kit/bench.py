"""Servers for a benchmark, all on one PostgreSQL with synchronous commits, and the report."""

import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from benchmarks.kit.load import Target
from tests.harness import Installation, free_port
from tests.harness.clients import Tenant
from tests.harness.installation import HANDLERS, clean_environment
from tests.harness.processes import ROOT, Process
from tests.harness.servers import Postgres

PEER_MODES = ("plain", "cluster")
_QUOTAS = {
    "requests_per_second": 10**6,
    "max_streams": 10**5,
    "max_active_tasks": 10**6,
    "max_running": 10**4,
    "max_stored_bytes": 10**12,
}


class Bench:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.postgres = Postgres(durable=True)
        self.missed: list[str] = []

    def __enter__(self) -> "Bench":
        self.postgres.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.postgres.close()

    def ours(self, shape: str = "cluster", env: dict[str, str] | None = None, **options: Any) -> Installation:
        """Use it in a `with`. One web process and one worker, as `up` sizes a two-core machine."""
        env = {"A2A_AGENT_MODULES": ",".join(["benchmarks.kit.agents", *HANDLERS]), **(env or {})}
        return Installation(shape, env=env, postgres=self.postgres, **options)

    def tenant(self, ours: Installation) -> Tenant:
        """Its quotas are on, so they are checked and counted, but too high to refuse anything."""
        tenant = ours.tenant(unlimited=False)
        raised = ", ".join(f"{name} = {amount}" for name, amount in _QUOTAS.items())
        ours.sql(f"UPDATE tenants_tenant SET {raised} WHERE slug = '{tenant.slug}'")
        return tenant

    def target(self, ours: Installation, handler: str = "benchmarks.kit.agents:worker", **fields: Any) -> Target:
        """A new tenant's agent, called with an OAuth token."""
        caller = self.tenant(ours).caller(handler, **fields)
        credentials = (caller.client["clientId"], caller.client["clientSecret"])
        token = ours.http.post("/oauth/token/", data={"grant_type": "client_credentials"}, auth=credentials).json()
        return Target(caller.url, {"Authorization": f"Bearer {token['access_token']}"})

    def database(self) -> str:
        """The URL of a new, empty database."""
        name = f"peer_{secrets.token_hex(4)}"
        self.postgres.execute(f"CREATE DATABASE {name}")
        return self.postgres.url(name)

    @contextmanager
    def peer(
        self, mode: str, *, workers: int = 2, database: str = "", push: bool = False, card: str = "{}"
    ) -> Iterator[Target]:
        """The same agent on the official SDK, in one of PEER_MODES. With `push` it sends webhooks.

        `card` is the JSON of a card for it to serve.
        """
        port, token = free_port(), "benchmark"
        env = clean_environment() | {
            "PEER_MODE": mode,
            "PEER_DATABASE": database or self.database(),
            "PEER_TOKEN": token,
            "PEER_CARD": card,
            "PEER_PUSH": "1" if push else "",
            "OTEL_INSTRUMENTATION_A2A_SDK_ENABLED": "false",
        }
        command = [sys.executable, "-m", "uvicorn", "benchmarks.kit.peer:app", "--port", port, "--workers", workers]
        log = self.postgres.folder / f"peer-{port}.log"
        server = _Peer([*command, "--no-access-log", "--timeout-keep-alive", 75], log, cwd=ROOT, env=env)
        server.workers = workers
        try:
            server.start()
            yield Target(f"http://127.0.0.1:{port}/a2a", {"Authorization": f"Bearer {token}"})
        finally:
            server.kill()

    def show(
        self, what: str, value: float, unit: str, *, at_most: float | None = None, at_least: float | None = None
    ) -> None:
        goal = ""
        if at_most is not None:
            goal = self._verdict(what, value <= at_most, f"at most {at_most:g}")
        if at_least is not None:
            goal = self._verdict(what, value >= at_least, f"at least {at_least:g}")
        print(f"{what:<62}{_figure(value):>10} {unit}{goal}", flush=True)

    def compare(
        self, what: str, ours: float, theirs: float, unit: str, goal: float | None = None, *, lower: bool = False
    ) -> None:
        """Prints how many times better ours is; `lower` says that less is better."""
        ratio = theirs / ours if lower else ours / theirs
        verdict = self._verdict(what, ratio >= goal, f"{goal:g}x") if goal else ""
        print(f"{what:<62}{_figure(ours):>10} vs {_figure(theirs):>8} {unit:<9}{ratio:7.1f}x{verdict}", flush=True)

    def _verdict(self, what: str, met: bool, goal: str) -> str:
        if not met:
            self.missed.append(what)
        return f"   goal {goal}: {'met' if met else 'MISSED'}"


class _Peer(Process):
    workers = 1

    def answers(self) -> bool:
        return self.log.read_text().count("Application startup complete") >= self.workers


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def processes(ours: Installation) -> list[psutil.Process]:
    """The platform's own, without PostgreSQL and Redis."""
    roots = [psutil.Process(node.pid) for node in ours.nodes if node.alive]
    return [process for root in roots for process in (root, *root.children(recursive=True))]


def memory(ours: Installation) -> int:
    return sum(process.memory_info().rss for process in processes(ours))


def cpu_seconds(running: list[psutil.Process]) -> float:
    total = 0.0
    for process in running:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total
