import asyncio

from a2a_platform.sdk import Failed, Run, agent


@agent(name="Echo", description="Repeats the message.")
async def echo(run: Run):
    return run.message.text


@agent(name="Busy", description="Runs until it is cancelled.")
async def busy(run: Run):
    await run.status("working")
    await asyncio.Event().wait()


@agent(name="Writer", description="Returns as many bytes as it is asked for.")
async def writer(run: Run):
    return b"x" * int(run.message.text)


@agent(name="Asker", description="Waits for an answer, and repeats it.")
async def asker(run: Run):
    return (await run.ask("What?")).text


@agent(name="Failer", description="Fails.")
async def failer(run: Run):
    raise Failed("No.")


@agent(name="Hoarder", description="Keeps its secret in a large step result, and returns a large file.")
async def hoarder(run: Run):
    secret = await run.secret("KEY")

    async def gather():
        return ["y" * 3_000_000, secret]

    await run.step("gather", gather)
    return b"x" * 3_000_000
