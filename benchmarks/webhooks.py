"""Webhook calls beside the official SDK's sender, and beside receivers that hang.

Ours are signed and recorded, and survive a crash. The SDK's are sent once, unsigned, from memory.
"""

import asyncio
import socket
import statistics
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from itertools import cycle

from aiohttp import web
from pydantic_core import from_json

from benchmarks.kit.bench import PEER_MODES, Bench
from benchmarks.kit.load import COMPLETED, Client, Target, repeat, timed

HANGING = 100


class Receivers:
    """One healthy receiver and many that never answer, each on a port of its own."""

    def __init__(self) -> None:
        self.urls: list[str] = []
        self.calls = 0
        self.hung = 0
        # By task: the seconds from its ending to the call that announced it.
        self.endings: defaultdict[str, asyncio.Future[float]] = defaultdict(asyncio.Future)

    async def handle(self, request: web.BaseRequest) -> web.Response:
        update = from_json(await request.read()).get("statusUpdate")
        if request.path == "/hang":
            self.hung += 1
            await asyncio.Future()
        self.calls += 1
        if update and update["status"]["state"] == COMPLETED:
            ended = datetime.fromisoformat(update["status"]["timestamp"]).timestamp()
            self.endings[update["taskId"]].set_result(time.time() - ended)
        return web.Response(status=204)

    async def follow(self, client: Client) -> float:
        """Start a task, and wait for the healthy receiver to hear that it completed."""
        task = await client.start("x" * 100, taskPushNotificationConfig={"url": f"{self.urls[0]}/hook"})
        delay = await asyncio.wait_for(self.endings[task["id"]], 60)
        del self.endings[task["id"]]
        return delay


@asynccontextmanager
async def listening(count: int) -> AsyncIterator[Receivers]:
    receivers = Receivers()
    runner = web.ServerRunner(web.Server(receivers.handle, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    for _ in range(count):
        listener = socket.create_server(("127.0.0.1", 0))
        receivers.urls.append(f"http://127.0.0.1:{listener.getsockname()[1]}")
        await web.SockSite(runner, listener).start()
    try:
        yield receivers
    finally:
        await runner.cleanup()


async def calls_per_second(target: Target, seconds: float) -> float:
    async with listening(1) as receivers, Client(target) as client:
        await repeat(lambda: receivers.follow(client), 64, 32)
        before, began = receivers.calls, time.perf_counter()
        await timed(lambda: receivers.follow(client), 32, seconds)
        return (receivers.calls - before) / (time.perf_counter() - began)


async def median_delays_ms(target: Target, seconds: float) -> tuple[float, float]:
    """Alone, and while the others hang. They are the same caller's, and get a new task for each one measured."""
    async with listening(1 + HANGING) as receivers, Client(target) as client:
        others = cycle(receivers.urls[1:])

        async def feed() -> None:
            await client.start("x", taskPushNotificationConfig={"url": f"{next(others)}/hang"})

        async def median(hanging: bool) -> float:
            delays, until = [], time.monotonic() + seconds
            while time.monotonic() < until:
                if hanging:
                    await feed()
                delays.append(await receivers.follow(client))
            return statistics.median(delays) * 1000

        alone = await median(hanging=False)
        await repeat(feed, 10 * HANGING, 32)
        while receivers.hung < HANGING:
            await asyncio.sleep(0.05)
        return alone, await median(hanging=True)


async def run(bench: Bench) -> None:
    with bench.ours(env={"A2A_WEBHOOK_RATE": "1000000"}) as ours:
        target = bench.target(ours)
        our_rate = await calls_per_second(target, bench.seconds)
        alone, crowded = await median_delays_ms(target, bench.seconds)
    their_rates = []
    for mode in PEER_MODES:
        with bench.peer(mode, push=True) as peer:
            their_rates.append(await calls_per_second(peer, bench.seconds))
    bench.compare("webhook calls, 32 clients", our_rate, max(their_rates), "/s", 2)
    bench.show("median delay from a task's ending to its webhook", alone, "ms")
    bench.show(f"added to that while {HANGING} other receivers hang", crowded - alone, "ms", at_most=50)
