"""Agents for the official clients and `send` to talk to."""

import asyncio
from pathlib import Path

from a2a_platform.sdk import Failed, Part, Reply, agent


@agent(name="Concierge", description="Does what its message's first word says.", input_modes=["*/*"])
async def concierge(run):
    command, _, argument = run.message.text.partition(" ")
    if command == "count":
        await run.status("Counting")
        async with run.stream(name="numbers") as out:
            for number in range(int(argument)):
                await out.write(f"{number} ")
    elif command == "gated":
        async with run.stream(name="halves") as out:
            await out.write("first ")
            while not Path(argument).exists():
                await asyncio.sleep(0.01)
            await out.write("second")
    elif command == "ask":
        return f"Hello, {(await run.ask('Your name?')).text}."
    elif command == "authorize":
        return (await run.require_auth("Sign in.")).text
    elif command == "sleep":
        await run.sleep(3600)
    elif command == "fail":
        raise Failed("It broke.")
    elif command == "files":
        await run.artifact(b"x" * 2_000_000, filename="large.bin")
        return [Part(raw=part.raw, filename=f"../../.{part.filename}") for part in run.message.parts[1:]] or None
    elif command == "call":
        return (await run.call(argument, "count 3")).text
    elif command == "pass":
        (stored,) = (await run.call(run.agent, "files")).artifacts[0].parts
        return (await run.call(argument, [Part(text="size"), stored])).text
    elif command == "size":
        return str(len(run.message.parts[1].raw))
    else:
        return Reply(run.message.text)
