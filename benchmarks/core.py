"""The cluster shape beside the official SDK, whose better mode counts on each line."""

import statistics
import time
from itertools import cycle

from benchmarks.kit.bench import PEER_MODES, Bench
from benchmarks.kit.load import COMPLETED, Client, Target, repeat, timed

# Each with its unit and goal; milliseconds are better when lower.
LINES = {
    "completed tasks, 32 clients": ("/s", 8),
    "median latency of a blocking send, 1 client": ("ms", 2),
    "GetTask, 32 clients": ("/s", 2),
    "chunks, 1 stream of 2,000": ("/s", 50),
    "chunks, 16 streams of 200": ("/s", 20),
}


async def measure(target: Target, seconds: float) -> list[float]:
    async with Client(target) as client:
        tasks = await timed(client.echo, 32, seconds)
        alone = await timed(client.echo, 1, seconds)
        ids = cycle([(await client.echo())["id"] for _ in range(100)])

        async def get() -> None:
            task = await client.call("GetTask", {"id": (task_id := next(ids))})
            assert (task["id"], task["status"]["state"]) == (task_id, COMPLETED)

        reads = await timed(get, 32, seconds)
        await client.chunks(50)
        one = 2000 / await repeat(lambda: client.chunks(2000), 1, 1)
        many = 16 * 200 / await repeat(lambda: client.chunks(200), 16, 16)
    return [tasks.per_second, alone.median_ms, reads.per_second, one, many]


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
    with bench.ours() as ours:
        our_figures = await measure(bench.target(ours), bench.seconds)
    their_figures = []
    for mode in PEER_MODES:
        with bench.peer(mode) as peer:
            their_figures.append(await measure(peer, bench.seconds))
    for (what, (unit, goal)), mine, *theirs in zip(LINES.items(), our_figures, *their_figures, strict=True):
        bench.compare(what, mine, min(theirs) if unit == "ms" else max(theirs), unit, goal, lower=unit == "ms")

    with bench.ours(webs=2) as ours:
        target = bench.target(ours)
        our_delay = await delay_ms(target, Target(target.url.replace(ours.url, ours.webs[1].url), target.headers))
    # Only its cluster mode can stream another process's task.
    shared = {"workers": 1, "database": bench.database()}
    with bench.peer("cluster", **shared) as first, bench.peer("cluster", **shared) as second:
        their_delay = await delay_ms(first, second)
    bench.compare("median delay to a subscriber on another node", our_delay, their_delay, "ms", 10, lower=True)
