"""A sandboxed bundle beside the same handler installed: cold start and warm throughput."""

import asyncio
import statistics
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.kit import agents
from benchmarks.kit.bench import Bench, processes
from benchmarks.kit.load import Client, Target, timed
from tests.bundles.tools import deploy
from tests.harness import Installation

_COLD_STARTS = 5
_ROUNDS = 2


def bundled(bench: Bench, ours: Installation) -> Target:
    """Called with an OAuth token, as `Bench.target` is."""
    tenant = bench.tenant(ours)
    agent = deploy(tenant, {"agent.py": Path(agents.__file__).read_text() + "\nmain = worker\n"})
    client = tenant.client(agent)
    credentials = (client["clientId"], client["clientSecret"])
    token = ours.http.post("/oauth/token/", data={"grant_type": "client_credentials"}, auth=credentials).json()
    return Target(agent.url, {"Authorization": f"Bearer {token['access_token']}"})


def has_sandbox(ours: Installation) -> bool:
    with suppress(psutil.NoSuchProcess):
        return any(process.name() == "bwrap" for process in processes(ours))
    return True


async def cold_start_ms(ours: Installation, client: Client) -> float:
    while has_sandbox(ours):
        await asyncio.sleep(0.1)
    began = time.perf_counter()
    await client.echo()
    return (time.perf_counter() - began) * 1000


async def run(bench: Bench) -> None:
    with bench.ours(env={"A2A_SANDBOX_IDLE_SECONDS": "1"}) as ours:
        async with Client(bench.target(ours)) as installed, Client(bundled(bench, ours)) as bundle:
            await installed.echo()
            cold = [await cold_start_ms(ours, bundle) for _ in range(_COLD_STARTS)]
            bench.show("blocking send to a cold bundle, median", statistics.median(cold), "ms", at_most=1000)
            bench.show("blocking send to a cold bundle, slowest", max(cold), "ms", at_most=1000)

            rates: dict[Client, list[float]] = {installed: [], bundle: []}
            for client in [installed, bundle] * _ROUNDS:
                await client.echo()
                rates[client].append((await timed(client.echo, 32, bench.seconds)).per_second)
            sandboxed, in_process = statistics.mean(rates[bundle]), statistics.mean(rates[installed])
            bench.compare("completed tasks, 32 clients: bundle vs installed", sandboxed, in_process, "/s", 0.5)
