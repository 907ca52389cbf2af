"""Agents whose waits end in less usual ways."""

import asyncio
from pathlib import Path

from a2a_platform.sdk import CallFailed, Failed, Reply, agent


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
