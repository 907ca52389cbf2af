"""The cluster shape beside the official SDK, whose better mode counts on each line."""

import statistics
import time
from contextlib import AsyncExitStack
from itertools import cycle

from benchmarks.kit.bench import PEER_MODES, Bench
from benchmarks.kit.load import COMPLETED, Client, Target, in_turns, repeat, timed

ROUNDS = 5


async def completed(client: Client, seconds: float) -> float:
    return (await timed(client.echo, 32, seconds)).per_second


async def latency(client: Client, seconds: float) -> float:
    return (await timed(client.echo, 1, seconds / 2)).median_ms


async def reads(client: Client, seconds: float) -> float:
    ids = cycle([(await client.echo())["id"] for _ in range(20)])

    async def get() -> None:
        task = await client.call("GetTask", {"id": (task_id := next(ids))})
        assert (task["id"], task["status"]["state"]) == (task_id, COMPLETED)

    return (await timed(get, 32, seconds / 2)).per_second


async def one_stream(client: Client, _: float) -> float:
    await client.chunks(50)
    return 2000 / await repeat(lambda: client.chunks(2000), 1, 1)


async def many_streams(client: Client, _: float) -> float:
    return 16 * 200 / await repeat(lambda: client.chunks(200), 16, 16)


# Each with its unit, goal and rounds. One round of chunks already takes the peer many seconds.
LINES = {
    "completed tasks, 32 clients": (completed, "/s", 8, ROUNDS),
    "median latency of a blocking send, 1 client": (latency, "ms", 2, ROUNDS),
    "GetTask, 32 clients": (reads, "/s", 2, ROUNDS),
    "chunks, 1 stream of 2,000": (one_stream, "/s", 50, 1),
    "chunks, 16 streams of 200": (many_streams, "/s", 20, 1),
}


async def delay_ms(sender: Target, subscriber: Target) -> float:
    """From the agent's write to a subscriber on another process. Each chunk is the time when it was written."""
    async with Client(sender) as first, Client(subscriber) as second:
        task = await first.start("ticks 100")
        delays = [
            time.time() - float(text)
            async for event in second.events("SubscribeToTask", {"id": task["id"]})
            if "artifactUpdate" in event and (text := event["artifactUpdate"]["artifact"]["parts"][0]["text"])
        ]
    assert len(delays) == 100
    return statistics.median(delays) * 1000


async def run(bench: Bench) -> None:
    async with AsyncExitStack() as running:
        targets = [bench.target(running.enter_context(bench.ours()))]
        targets += [running.enter_context(bench.peer(mode)) for mode in PEER_MODES]
        clients = [await running.enter_async_context(Client(target)) for target in targets]
        for client in clients:
            await completed(client, 1)
        for what, (measure, unit, goal, rounds) in LINES.items():
            mine, *theirs = await in_turns(lambda client: measure(client, bench.seconds / 2), clients, rounds)  # noqa: B023
            bench.compare(what, mine, min(theirs) if unit == "ms" else max(theirs), unit, goal, lower=unit == "ms")

    with bench.ours(webs=2) as ours:
        target = bench.target(ours)
        our_delay = await delay_ms(target, Target(target.url.replace(ours.url, ours.webs[1].url), target.headers))
    # Only its cluster mode can stream another process's task.
    shared = {"workers": 1, "database": bench.database()}
    with bench.peer("cluster", **shared) as first, bench.peer("cluster", **shared) as second:
        their_delay = await delay_ms(first, second)
    bench.compare("median delay to a subscriber on another node", our_delay, their_delay, "ms", 10, lower=True)
