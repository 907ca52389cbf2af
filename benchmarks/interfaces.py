"""Every other way in, with small and large inputs, beside the official SDK's plain mode where it has the same."""

import asyncio
import statistics
import time
import uuid
from collections.abc import Awaitable, Callable

import aiohttp
from pydantic_core import from_json

from benchmarks.kit.bench import Bench
from benchmarks.kit.load import COMPLETED, Client, Target, in_turns, message, repeat, text_of, timed

CARD = "/.well-known/agent-card.json"
TURNS = 1000
# The official SDK's time per turn grows with the history, so it gets fewer.
PEER_TURNS = 200


async def rest(target: Target, seconds: float) -> float:
    async with Client(target) as client:

        async def once() -> None:
            async with client.http.post(f"{client.url}/message:send", json={"message": message("hello")}) as response:
                assert text_of((await response.json())["task"]) == "hello"

        return (await timed(once, 32, seconds)).per_second


async def old_version(target: Target, seconds: float) -> float:
    async with Client(target, "0.3") as client:

        async def once() -> None:
            sent = message("", role="user", kind="message", parts=[{"kind": "text", "text": "hello"}])
            assert text_of(await client.call("message/send", {"message": sent})) == "hello"

        return (await timed(once, 32, seconds)).per_second


async def large_message(target: Target, _: float) -> float:
    text = "x" * 5_000_000
    async with Client(target) as client:
        return statistics.median([await repeat(lambda: client.echo(text), 1, 1) for _ in range(3)]) * 1000


async def turn(target: Target, turns: int) -> float:
    """The median of a conversation's last 20 turns, in ms, each answered with the whole history."""
    async with Client(target) as client:
        task_id = (await client.send("chat"))["id"]
        times = [await repeat(lambda: client.send("more", taskId=task_id), 1, 1) for _ in range(turns)]
        assert (await client.send("bye", taskId=task_id))["status"]["state"] == COMPLETED
    return statistics.median(times[-20:]) * 1000


async def listing(target: Target, seconds: float) -> float:
    async with Client(target) as client:
        context = str(uuid.uuid4())
        await repeat(lambda: client.send("hello", contextId=context), 50, 4)

        async def once() -> None:
            assert len((await client.call("ListTasks", {"contextId": context}))["tasks"]) == 50

        return (await timed(once, 8, seconds)).per_second


async def card(target: Target, seconds: float) -> float:
    return await fetched("GET", target.url + CARD, "name", seconds, headers=target.headers)


async def fetched(verb: str, url: str, field: str, seconds: float, **options: object) -> float:
    async with aiohttp.ClientSession() as http:

        async def once() -> None:
            async with http.request(verb, url, **options) as response:
                assert field in from_json(await response.read())

        return (await timed(once, 8, seconds)).per_second


async def crowd(target: Target) -> float:
    """The median delay, in ms, with which each of 1,000 subscribers to one task gets a chunk."""
    delays = []
    async with Client(target) as client:
        task = await client.start("ticks 20")

        async def subscribe() -> None:
            async for event in client.events("SubscribeToTask", {"id": task["id"]}):
                if "artifactUpdate" in event and (text := event["artifactUpdate"]["artifact"]["parts"][0]["text"]):
                    delays.append(time.time() - float(text))

        await asyncio.gather(*(subscribe() for _ in range(1000)))
    assert len(delays) == 20 * 1000
    return statistics.median(delays) * 1000


# Each with its unit and rounds.
BESIDE: dict[str, tuple[Callable[[Target, float], Awaitable[float]], str, int]] = {
    "ListTasks, 50 matches": (listing, "/s", 3),
    "Agent Card": (card, "/s", 3),
    "completed tasks over REST, 32 clients": (rest, "/s", 3),
    "completed tasks over 0.3, 32 clients": (old_version, "/s", 3),
    "echo of a 5 MB message": (large_message, "ms", 3),
    "one of a conversation's first 20 turns": (lambda target, _: turn(target, 20), "ms", 15),
    f"turn {PEER_TURNS}": (lambda target, _: turn(target, PEER_TURNS), "ms", 3),
}


async def run(bench: Bench) -> None:
    seconds = bench.seconds / 2
    with bench.ours() as ours:
        target = bench.target(ours)
        with bench.peer("plain", card=ours.http.get(target.url + CARD).text) as peer:
            for what, (measure, unit, rounds) in BESIDE.items():
                figures = await in_turns(lambda side: measure(side, seconds), [target, peer], rounds)  # noqa: B023
                bench.compare(what, *figures, unit, 2, lower=unit == "ms")
        bench.show(f"turn {TURNS:,}", await turn(target, TURNS), "ms")
        bench.show("median delay with 1,000 subscribers on one task", await crowd(target), "ms")

        # A tenant with quotas may ask for only ten tokens a second.
        tenant = ours.tenant(unlimited=True)
        client = tenant.caller("benchmarks.kit.agents:worker").client
        form = {
            "grant_type": "client_credentials",
            "client_id": client["clientId"],
            "client_secret": client["clientSecret"],
        }
        bench.show(
            "tokens", await fetched("POST", f"{ours.url}/oauth/token/", "access_token", seconds, data=form), "/s"
        )
        key = {"Authorization": f"Bearer {tenant.key}"}
        agents = await fetched("GET", f"{tenant.api.base_url}agents/", "results", seconds, headers=key)
        bench.show("management API, listing agents", agents, "/s")
    with bench.ours("embedded") as embedded:
        async with Client(bench.target(embedded)) as client:
            bench.show(
                "embedded: completed tasks, 32 clients", (await timed(client.echo, 32, seconds)).per_second, "/s"
            )
            bench.show("embedded: median latency, 1 client", (await timed(client.echo, 1, seconds)).median_ms, "ms")
            bench.show(
                "embedded: chunks, 1 stream of 2,000", 2000 / await repeat(lambda: client.chunks(2000), 1, 1), "/s"
            )
