import logging

from a2a_platform.sdk import Part, Run, agent


@agent
async def echo(run: Run):
    return await run.step("shout", str.upper, run.message.text)


@agent
async def interview(run: Run):
    """Parks with a step, an artifact and a stored file behind it, and needs all of its state to finish."""
    first = await run.step("remember", lambda: run.message.text)
    await run.artifact(Part(raw=bytes(range(256)) * 8192), name="large")
    answer = await run.ask("Go on?")
    return {"first": first, "answer": answer.text, "secret": await run.secret("token")}


@agent
async def napper(run: Run):
    await run.status("Napping")
    await run.sleep(float(run.message.text))
    return "rested"


@agent
async def careless(run: Run):
    logging.getLogger("a_library").warning("Calling with %s", run.message.text)
