"""The agent that `make chaos` runs. It writes down each step that it performs and each result that it sees."""

import asyncio
import os
import secrets

from a2a_platform.sdk import agent


@agent
async def journey(run):
    order, attempt = run.message.data, secrets.token_hex(4)

    def note(*words):
        descriptor = os.open(order["notes"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(descriptor, " ".join([run.task_id, attempt, *words]).encode() + b"\n")
        os.close(descriptor)

    async def work(name):
        note("performs", name)
        await asyncio.sleep(order["pause"])
        return secrets.token_hex(4)

    async def step(name):
        result = await run.step(name, work, name)
        note("sees", name, result)
        return result

    results = [await step("first"), *await asyncio.gather(step("left"), step("right"))]
    await run.status("halfway")
    await run.sleep(order["sleep"])
    if order["asks"]:
        results.append((await run.ask("Go on?")).text)
    async with run.stream(name="count") as out:
        for number in range(20):
            await out.write(f"{number} ")
            await asyncio.sleep(order["pause"] / 10)
    results.append(await step("last"))
    return " ".join(results)
