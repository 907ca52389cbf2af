"""What tenants cost each other: a neighbour's flood, and a thousand of them with ten agents each."""

import asyncio
import json
import sys
import time
from collections import Counter
from itertools import cycle

import aiohttp
import uvloop

from benchmarks.core import completed
from benchmarks.kit.bench import Bench
from benchmarks.kit.load import Client, in_turns, message, repeat, timed
from tests.harness import Installation
from tests.harness.processes import ROOT

TENANTS, AGENTS_EACH = 1000, 10
HANDLER = "benchmarks.kit.agents:worker"
_FLOOD_CONNECTIONS = 50


async def flood(url: str, key: str, rate: float) -> None:
    """Sends at `rate` whatever the answers are, until its input closes. Then it prints how many of each it got."""
    statuses: Counter[int] = Counter()
    headers = {"X-API-Key": key, "A2A-Version": "1.0"}
    over, began = asyncio.create_task(asyncio.to_thread(sys.stdin.read)), time.perf_counter()

    async def sender(http: aiohttp.ClientSession, due: float) -> None:
        while not over.done():
            await asyncio.sleep(due - time.perf_counter())
            async with http.post(f"{url}/message:send", json={"message": message("flood")}) as response:
                await response.read()
            statuses[response.status] += 1
            due += _FLOOD_CONNECTIONS / rate

    async with aiohttp.ClientSession(headers=headers) as http:
        await asyncio.gather(*(sender(http, began + n / rate) for n in range(_FLOOD_CONNECTIONS)))
    print(json.dumps({status: count / (time.perf_counter() - began) for status, count in statuses.items()}))


async def beside_a_flood(bench: Bench, ours: Installation, neighbour: Client) -> None:
    tenant = ours.tenant(unlimited=False)
    quota, agent = tenant.api.get("quotas/").json()["requestsPerSecond"], tenant.agent(HANDLER)
    key = tenant.client(agent, requestsPerSecond=quota)["apiKey"]
    idle = await timed(neighbour.echo, 1, bench.seconds)
    command = [sys.executable, "-m", __name__, agent.url, key, str(10 * quota)]
    pipe = asyncio.subprocess.PIPE
    flooder = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, cwd=ROOT)
    try:
        # Until it has started, and used up its burst.
        await asyncio.sleep(3)
        flooded = await timed(neighbour.echo, 1, bench.seconds)
    finally:
        rates = json.loads((await flooder.communicate(b"stop"))[0])
    assert set(rates) == {"200", "429"}, rates
    bench.show(f"requests of a flood against a quota of {quota} a second", sum(rates.values()), "/s")
    bench.show("a neighbour's median latency, idle", idle.median_ms, "ms")
    bench.show("the same during the flood, as a multiple", flooded.median_ms / idle.median_ms, "x", at_most=2)


def populate(model_slug: str) -> None:
    """Runs inside the installation. Copies a tenant and its agent, and prints a URL and an API key for each copy."""
    from django.db import transaction
    from django.db.models import OuterRef

    from a2a_platform.tenants import actors, clients, keys
    from a2a_platform.tenants.models import Tenant
    from agents.models import Agent, Revision

    def copy(row, **changes):
        fields = {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}
        return type(row)(**{**fields, "id": None, **changes})

    model = Agent.objects.get(tenant__slug=model_slug)
    with transaction.atomic():
        tenants = Tenant.objects.bulk_create(copy(model.tenant, slug=f"tenant-{n}") for n in range(TENANTS))
        agents = Agent.objects.bulk_create(
            copy(model, tenant_id=tenant.pk, slug=f"agent-{n}") for tenant in tenants for n in range(AGENTS_EACH)
        )
        Revision.objects.bulk_create(copy(model.revision, agent_id=agent.pk) for agent in agents)
        Agent.objects.update(revision=Revision.objects.filter(agent=OuterRef("pk")).values("pk"))
        for tenant in tenants:
            keys.first_key(tenant)
            _, secrets = clients.create_client(actors.COMMAND_LINE, tenant, name="load", agents=["*"])
            print(f"{tenant.issuer}/agent-0", secrets.api_key)


async def among_many(bench: Bench, crowded: Installation, roomy: Client) -> None:
    target = bench.target(crowded)
    script = f"from {__name__} import populate; populate({target.url.split('/')[-2]!r})"
    copies = [line.split() for line in crowded.command("shell", "-v0", "-c", script).splitlines()]
    async with Client(target) as one:
        few, many = await in_turns(lambda client: completed(client, bench.seconds / 2), [roomy, one], 5)
        bench.compare(f"tasks with {TENANTS * AGENTS_EACH:,} agents stored, against a few", many, few, "/s", 0.9)

        every = cycle(copies)

        async def spread() -> None:
            one.url, one.http.headers["Authorization"] = (pair := next(every))[0], f"Bearer {pair[1]}"
            await one.echo()

        await repeat(spread, 2 * TENANTS, 32)
        rate = (await timed(spread, 32, 2 * bench.seconds)).per_second
        bench.compare(f"tasks spread evenly over {TENANTS:,} tenants, against one", rate, few, "/s")


async def run(bench: Bench) -> None:
    with bench.ours() as ours:
        async with Client(bench.target(ours)) as neighbour:
            await beside_a_flood(bench, ours, neighbour)
            with bench.ours() as crowded:
                await among_many(bench, crowded, neighbour)


if __name__ == "__main__":
    uvloop.run(flood(sys.argv[1], sys.argv[2], float(sys.argv[3])))
