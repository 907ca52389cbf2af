"""The delay that the `remote` runtime and the AgentExecutor adapter add, per task and per chunk."""

import statistics
import time

from benchmarks.kit.bench import Bench
from benchmarks.kit.load import Client, Target, message, repeat, timed

TICKS, BURST = 40, 2000
LINES = ("per task, 1 client", "per chunk, writing to reading", f"per chunk, in a burst of {BURST:,}")


async def measure(target: Target, seconds: float) -> list[float]:
    """Medians in milliseconds, for LINES. Each tick is the time when it was written."""
    async with Client(target) as client:
        task = (await timed(client.echo, 1, seconds)).median_ms
        delays = [
            (time.time() - float(part["text"])) * 1000
            async for event in client.events("SendStreamingMessage", {"message": message(f"ticks {TICKS}")})
            for part in event.get("artifactUpdate", {}).get("artifact", {}).get("parts", ())
            if part["text"]
        ]
        assert len(delays) == TICKS
        bursts = [await repeat(lambda: client.chunks(BURST), 1, 1) * 1000 / BURST for _ in range(3)]
    return [task, statistics.median(delays), statistics.median(bursts)]


async def run(bench: Bench) -> None:
    # The executor is the peer's own. Its module reads these when it is imported, but connects to nothing.
    env = {"PEER_DATABASE": bench.database(), "PEER_MODE": "plain", "PEER_PUSH": "", "PEER_TOKEN": ""}
    with bench.ours(env={**env, "A2A_AGENT_MODULES": "benchmarks.kit.agents,benchmarks.kit.peer"}) as ours:
        direct = bench.target(ours)
        config = {"url": direct.url, "token": direct.headers["Authorization"].removeprefix("Bearer ")}
        through = {
            "remote": bench.target(ours, runtime="remote", config=config),
            "the adapter": bench.target(ours, "benchmarks.kit.peer:Worker"),
        }
        plain = await measure(direct, bench.seconds / 2)
        for line, figure in zip(LINES, plain, strict=True):
            bench.show(f"a plain handler takes, {line}", figure, "ms")
        for name, target in through.items():
            for line, figure, base in zip(LINES, await measure(target, bench.seconds / 2), plain, strict=True):
                bench.show(f"{name} adds, {line}", figure - base, "ms")
