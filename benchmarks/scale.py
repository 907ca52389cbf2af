"""What stays flat: with 100,000 sleeping tasks, a million stored ones, and 10,000 idle streams."""

import asyncio
import resource
import time
from itertools import cycle

from benchmarks.core import latency
from benchmarks.kit.bench import Bench, cpu_seconds, memory, processes
from benchmarks.kit.load import Client, in_turns, timed
from tests.harness import Installation


def multiply(ours: Installation, task_id: str, copies: int) -> None:
    """Copy a real task and its rows, each under a new id, context and time, in place of sending that many."""
    changed = {
        "id": "copy.id",
        "task_id": "copy.id",
        "context_id": "CAST(copy.id AS text)",
        "fingerprint": "copy.id",
        "status_at": "status_at - copy.number * interval '1 second'",
        "created_at": "created_at - copy.number * interval '1 second'",
    }
    ids = f"SELECT number, CAST(md5('{task_id}' || number) AS uuid) AS id FROM generate_series(1, {copies}) AS number"
    for table, key in (("task", "id"), ("artifact", "task_id"), ("journalentry", "task_id")):
        query = f"SELECT column_name FROM information_schema.columns WHERE table_name = 'tasks_{table}'"
        columns = [name for (name,) in ours.sql(query)]
        values = ", ".join(changed.get(name, f'source."{name}"') for name in columns)
        ours.sql(
            f"INSERT INTO tasks_{table} ({', '.join(columns)}) SELECT {values} "
            f"FROM tasks_{table} AS source, ({ids}) AS copy WHERE source.{key} = '{task_id}'"
        )
    ours.sql("VACUUM ANALYZE")
    ours.sql("CHECKPOINT")


async def sleepers(bench: Bench, ours: Installation, client: Client) -> None:
    async def look() -> tuple[float, float]:
        await timed(client.echo, 1, bench.seconds)
        # The usage meter counts those tasks some seconds later, which is work and not idleness.
        await asyncio.sleep(20)
        running = [*processes(ours), *bench.postgres.children()]
        before = cpu_seconds(running)
        await asyncio.sleep(10)
        return (cpu_seconds(running) - before) * 10, memory(ours)

    async with Client(bench.target(ours, "benchmarks.kit.agents:durable")) as sleeper:
        task = await sleeper.start("sleep 604800")
    empty = await look()
    multiply(ours, task["id"], 100_000)
    assert ours.sql("SELECT count(*) FROM tasks_task WHERE run_state = 'parked'") == [(100_001,)]
    full = await look()
    bench.show("100,000 asleep: idle load, PostgreSQL included", full[0], "% of a core", at_most=3)
    bench.show("100,000 asleep: memory, against an empty installation", full[1] / empty[1], "x", at_most=1.2)
    with bench.ours() as other:
        async with Client(bench.target(other)) as roomy:
            slow, quick = await in_turns(lambda side: latency(side, bench.seconds / 4), [client, roomy], 9)
    bench.show("100,000 asleep: a new task's latency, against the same", slow / quick, "x", at_most=1.2)


async def stored(bench: Bench, ours: Installation, client: Client) -> None:
    ids = cycle([(await client.send("hello", contextId="listed"))["id"] for _ in range(20)])

    async def get() -> None:
        assert (await client.call("GetTask", {"id": (task_id := next(ids))}))["id"] == task_id

    async def list_context() -> None:
        assert (await client.call("ListTasks", {"contextId": "listed"}))["totalSize"] == 20

    async def list_state() -> None:
        assert (await client.call("ListTasks", {"status": "TASK_STATE_INPUT_REQUIRED"}))["totalSize"] == 1

    await client.send("chat")
    calls = {"GetTask": get, "ListTasks by context": list_context, "ListTasks by state": list_state}
    figures = []
    for copies in (1000, 999_000):
        multiply(ours, (await client.echo())["id"], copies)
        figures.append([(await timed(call, 1, bench.seconds / 2)).median_ms for call in calls.values()])
    for name, few, many in zip(calls, *figures, strict=True):
        bench.show(f"{name}, with a thousand tasks", few, "ms")
        bench.show(f"{name}, with a million", many, "ms", at_most=round(1.5 * few, 2))


async def idle_streams(bench: Bench, ours: Installation, client: Client, count: int = 10_000) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    ids, streams = [], []
    for _ in range(count // 100):
        ids += [task["id"] for task in await asyncio.gather(*(client.send("chat") for _ in range(100)))]
    before = memory(ours)
    for first in range(0, count, 100):
        streams += [client.events("SubscribeToTask", {"id": task_id}) for task_id in ids[first : first + 100]]
        await asyncio.gather(*map(anext, streams[first:]))
    await asyncio.sleep(3)
    cpu, began = cpu_seconds(processes(ours)), time.perf_counter()
    await asyncio.sleep(5)
    load = (cpu_seconds(processes(ours)) - cpu) / (time.perf_counter() - began)
    bench.show(f"{count:,} idle streams: memory each", (memory(ours) - before) / count / 1000, "KB", at_most=50)
    bench.show(f"{count:,} idle streams: load", load * 100, "% of a core")
    await client.send("bye", taskId=ids[0])
    assert "statusUpdate" in [event async for event in streams[0]][-1]
    for stream in streams:
        await stream.aclose()


async def run(bench: Bench) -> None:
    for part in (sleepers, idle_streams, stored):
        with bench.ours() as ours:
            async with Client(bench.target(ours)) as client:
                await part(bench, ours, client)
        bench.postgres.execute(f"DROP DATABASE {ours.database} WITH (FORCE)")
