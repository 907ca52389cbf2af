"""Steps beside DBOS, concurrent runs, replay, recovery, fairness and a 1 GB artifact."""

import asyncio
import json
import subprocess
import sys
import time

from benchmarks.kit.bench import Bench, memory
from benchmarks.kit.load import COMPLETED, Client, Target, repeat, text_of, timed
from tests.harness import Installation

DURABLE = "benchmarks.kit.agents:durable"
STEPS = 20


async def finished(client: Client, task_id: str) -> dict:
    while (task := await client.call("GetTask", {"id": task_id}))["status"]["state"] != COMPLETED:
        await asyncio.sleep(0.05)
    return task


async def steps(bench: Bench, client: Client) -> None:
    """Ours includes HTTP, authentication and the queue. DBOS's workflows are called within its own process."""

    async def once() -> None:
        assert text_of(await client.send(f"steps {STEPS}")) == str(STEPS * (STEPS - 1))

    ours = [(await timed(once, clients, bench.seconds)).per_second * STEPS for clients in (32, 1)]
    command = [sys.executable, "-m", "benchmarks.kit.dbos_peer", bench.database(), str(STEPS), str(bench.seconds)]
    theirs = json.loads(subprocess.run(command, check=True, capture_output=True).stdout.splitlines()[-1])
    bench.compare(f"steps, 32 runs of {STEPS}, beside DBOS", ours[0], theirs[0], "/s", 2)
    bench.compare("steps, 1 run at a time, beside DBOS", ours[1], theirs[1], "/s", 2)


async def concurrency(bench: Bench, ours: Installation, client: Client) -> None:
    async def once() -> None:
        assert text_of(await client.send("io 5")) == "done"

    running = asyncio.create_task(repeat(once, 1000, 1000))
    await asyncio.sleep(4)
    bench.show("runs held at once by one worker", leased(ours), "", at_least=1000)
    bench.show("1,000 runs of a 5 s step, all together", await running, "s")


def leased(ours: Installation) -> int:
    return ours.sql("SELECT count(*) FROM tasks_task WHERE run_state = 'leased'")[0][0]


async def replay(bench: Bench, client: Client) -> None:
    for count in (1000, 10_000):
        task = await client.send(f"replay {count}")
        began = time.perf_counter()
        assert text_of(await client.send("yes", taskId=task["id"])) == str(count * (count - 1))
        bench.show(f"replay of {count:,} steps, per step", (time.perf_counter() - began) / count * 1e6, "µs")


async def large_artifact(bench: Bench, ours: Installation, target: Target) -> None:
    before, most, size = memory(ours), 0, 0

    async def watch() -> None:
        nonlocal most
        while True:
            most = max(most, memory(ours))
            await asyncio.sleep(0.1)

    watching, began = asyncio.create_task(watch()), time.perf_counter()
    async with Client(target) as client:
        task = await client.send("", parts=[{"data": {"as": "iterator", "size": 10**6, "times": 1000}}])
        async with client.http.get(task["artifacts"][0]["parts"][0]["url"]) as response:
            async for piece in response.content.iter_any():
                size += len(piece)
    watching.cancel()
    assert size == 10**9
    bench.show("a 1 GB artifact, stored and downloaded", time.perf_counter() - began, "s")
    bench.show("memory that it added", (most - before) / 1e6, "MB", at_most=100)


async def recovery(bench: Bench, ours: Installation, client: Client) -> None:
    task = await client.start("io 2")
    await asyncio.sleep(1)
    ours.workers[0].kill()
    killed = time.perf_counter()
    ours.add_worker()
    await finished(client, task["id"])
    bench.show("from kill -9 until the task runs elsewhere", time.perf_counter() - killed - 2, "s", at_most=20)


async def fairness(bench: Bench, ours: Installation, client: Client) -> None:
    async with Client(bench.target(ours)) as other:
        await repeat(lambda: client.start("io 600"), 10_000, 32)
        seconds = await repeat(other.echo, 1, 1)
    bench.show("a tenant's first task, behind another's 10,000", seconds * 1000, "ms")


async def run(bench: Bench) -> None:
    with bench.ours() as ours:
        async with Client(bench.target(ours, DURABLE)) as client:
            await steps(bench, client)
            await large_artifact(bench, ours, bench.target(ours, "tests.handlers.durable:large"))
            await concurrency(bench, ours, client)
            await replay(bench, client)
            await recovery(bench, ours, client)
            await fairness(bench, ours, client)
