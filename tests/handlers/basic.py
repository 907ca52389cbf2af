"""Small agents that the whole suite uses."""

import asyncio

from a2a_platform.sdk import Failed, Part, Rejected, Reply, agent


@agent
async def echo(run):
    """Returns the parts that it was sent."""
    return run.message.parts


@agent(input_modes=["text/plain", "image/*"])
async def picky(run):
    return "taken"


@agent
async def reply(run):
    """Replies at once, or after some seconds."""
    await asyncio.sleep((run.message.data or {}).get("after", 0))
    return Reply(f"re: {run.message.text}")


@agent
async def count(run):
    """Streams "0 1 2 …": `chunks` of them, `pause` seconds apart, each padded to `size`."""
    options = run.message.data or {"chunks": int(run.message.text)}
    async with run.stream(name="count.txt") as out:
        for number in range(options["chunks"]):
            if options.get("pause"):
                await asyncio.sleep(options["pause"])
            await out.write(f"{number} ".ljust(options.get("size", 0)))


@agent
async def greet(run):
    """Asks one question."""
    answer = await run.ask("Who are you?")
    return f"Hello, {answer.text}!"


@agent
async def chat(run):
    """Asks until it hears "bye", and returns all that it heard."""
    heard = [run.message.text]
    while heard[-1] != "bye":
        heard.append((await run.ask(f"Question {len(heard)}?")).text)
    return " ".join(heard)


@agent
async def slow(run):
    """Works for as many seconds as the text says, without a word."""
    await asyncio.sleep(float(run.message.text))
    return "done"


@agent
async def nap(run):
    await run.sleep(float(run.message.text))
    return "rested"


@agent
async def fail(run):
    """Ends as the first word says, giving the rest as its reason."""
    how, _, reason = run.message.text.partition(" ")
    raise {"reject": Rejected, "fail": Failed, "crash": ValueError, "exit": SystemExit}[how](reason)


@agent
async def chunks(run):
    """Three chunks under one id, of which the first is marked `append`, and then a separate artifact."""
    for text in "abc":
        await run.artifact(text, id="letters", name="letters", append=True, last=text == "c")
    await run.status("halfway")
    return [Part(text="end"), Part(data={"n": 1})]
