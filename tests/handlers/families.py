"""Agents whose waits end in less usual ways."""

import asyncio
import os
from pathlib import Path

from a2a_platform.sdk import CallFailed, Failed, Reply, agent, current_step


@agent
async def impatient(run):
    try:
        return (await run.ask("Quick?", timeout=1.2)).text
    except TimeoutError:
        return "unanswered"


@agent
async def authorised(run):
    return (await run.require_auth(lambda url: url)).text


@agent
async def calls_then_pays(run):
    """Fails after its call, until the test makes a file."""
    child = await run.call(run.message.text, "hi")
    await run.step("pay", Path(f"{run.message.data['notes']}.pay").read_text)
    return child.text


@agent
async def needs_an_answer(run):
    return (await run.ask("Quick?", timeout=1.2)).text


@agent
async def forwards_a_file(run):
    child = await run.call(run.message.text, run.message.data)
    await run.status(child.artifacts[0].parts)
    return Reply(child.artifacts[0].parts)


@agent
async def blames(run):
    try:
        int(run.message.text)
    except ValueError as error:
        raise Failed(error) from error


@agent
async def grouped(run):
    """One branch fails while the other, which takes longer to replay, waits."""

    async def deep():
        for _ in range(5):
            await asyncio.gather(run.step("a", int), run.step("b", int))
        await run.sleep(3600)

    async def late():
        await run.ask("Fail now?")
        raise CallFailed("as asked")

    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(late())
            group.create_task(deep())
    except* CallFailed:
        pass
    return "caught"


@agent
async def fans_out(run):
    """Starts many long children at once, and asks once each has started or been refused."""
    calls = [asyncio.ensure_future(run.call(run.message.text, "30")) for _ in range(20)]
    for call in calls:
        call.add_done_callback(lambda call: call.cancelled() or call.exception())
    await run.sleep(0.3)
    await run.ask("Enough?")


@agent
async def remembers(run):
    key, _, value = run.message.text.partition("=")
    if value:
        await (run.memory.delete(key) if value == "-" else run.memory.set(key, value * run.message.data))
    return [await run.memory.get(name) for name in key.split()]


@agent
async def appends_twice(run):
    async def write():
        await run.artifact("b", id="letters", append=True, last=False)
        await run.artifact("c", id="letters", append=True)
        assert current_step().attempt > 1

    await run.artifact("a", id="letters", last=False)
    await run.step("write", write, retries=1, backoff=0)


@agent
async def python_path(run):
    return f"PYTHONPATH={os.environ.get('PYTHONPATH')}"
