"""Memory through 20 minutes of mixed load."""

import asyncio
import time

from benchmarks.kit.bench import Bench, memory
from benchmarks.kit.load import Client, text_of

MINUTES = 20


async def run(bench: Bench) -> None:
    rounds = 0
    with bench.ours() as ours:
        durable = bench.target(ours, "benchmarks.kit.agents:durable")
        async with Client(bench.target(ours)) as client, Client(durable) as stepper:

            async def mix(until: float) -> None:
                nonlocal rounds
                while time.monotonic() < until:
                    await client.call("GetTask", {"id": (await client.echo())["id"]})
                    await client.chunks(20)
                    await client.send("bye", taskId=(await client.send("chat"))["id"])
                    await stepper.call("CancelTask", {"id": (await stepper.start("io 60"))["id"]})
                    assert text_of(await stepper.send("steps 3")) == "6"
                    rounds += 1

            sizes = []
            for _ in range(MINUTES):
                until, before, spent = time.monotonic() + 60, rounds, time.process_time()
                await asyncio.gather(*(mix(until) for _ in range(16)))
                sizes.append(memory(ours) / 1e6)
                # The load generator's work never changes, so its cost per task shows how fast the machine was.
                tasks = 5 * (rounds - before)
                cost = (time.process_time() - spent) / tasks * 1e6
                print(f"{sizes[-1]:.0f} MB after {tasks:,} more tasks, at {cost:.0f} µs each to send", flush=True)
    bench.show("tasks", 5 * rounds, "")
    bench.show("memory after 2 minutes", sizes[1], "MB")
    bench.show(f"memory after {MINUTES} minutes", sizes[-1], "MB", at_most=round(1.1 * sizes[1]))
