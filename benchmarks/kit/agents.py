"""The agent that is timed. `peer.py` has the same one on the official SDK."""

import asyncio
import time

from a2a_platform.sdk import Run, agent


async def double(number: int) -> int:
    return 2 * number


@agent
async def worker(run: Run) -> str | None:
    """Does as its first word says, and otherwise echoes."""
    command, _, argument = run.message.text.partition(" ")
    if command == "chunks":
        async with run.stream() as out:
            for number in range(int(argument)):
                await out.write(f"{number} ")
        return None
    if command == "ticks":
        await asyncio.sleep(2)
        async with run.stream() as out:
            for _ in range(int(argument)):
                await asyncio.sleep(0.037)
                await out.write(f"{time.time()} ")
        return None
    if command == "chat":
        while (await run.ask("And?")).text != "bye":
            pass
    return run.message.text


@agent
async def durable(run: Run) -> str:
    """`steps N`; `replay N`, which also asks once; `sleep SECONDS`; `io SECONDS`."""
    command, _, argument = run.message.text.partition(" ")
    if command == "sleep":
        await run.sleep(float(argument))
    elif command == "io":
        await run.step("io", asyncio.sleep, float(argument))
    else:
        total = 0
        for number in range(int(argument)):
            total += await run.step("double", double, number)
        if command == "replay":
            await run.ask("Go on?")
        return str(total)
    return "done"
