import asyncio

from a2a_platform.sdk import Part, Run, agent


@agent(name="Done", description="Answers at once.")
async def done(run: Run):
    return "done"


@agent(name="Writer", description="Writes as many numbered lines as it is told, each padded to a width.")
async def writer(run: Run):
    count, width = map(int, run.message.text.split())
    for number in range(count):
        await run.artifact(f"{number:<{width}}\n", id="lines", append=number > 0, last=number == count - 1)


@agent(name="Asker", description="Makes a draft, then asks about it.")
async def asker(run: Run):
    await run.artifact("draft")
    answer = await run.ask("Send it?")
    return f"answered {answer.text}"


@agent(name="Filer", description="Returns a file that is too large to travel inline.")
async def filer(run: Run):
    return bytes(range(256)) * 16_384


@agent(name="Pauser", description="Writes two chunks, a moment apart.")
async def pauser(run: Run):
    await run.artifact("one", id="a", last=False)
    await asyncio.sleep(0.3)
    await run.artifact(" two", id="a", append=True)


@agent(name="Lister", description="Makes as many separate artifacts as it is told.")
async def lister(run: Run):
    for number in range(int(run.message.text)):
        await run.artifact(str(number))


@agent(name="Wide", description="Returns one artifact of many parts.")
async def wide(run: Run):
    return [Part(text=letter * 50_000) for letter in "abcdefghijkl"]


@agent(name="Shower", description="Shows another agent's file in a status message.")
async def shower(run: Run):
    await run.status((await run.call(run.message.text, "hi")).artifacts[0].parts)


@agent(name="Bulky", description="Says and returns things that cannot be cut into chunks.")
async def bulky(run: Run):
    await run.status("s" * 300_000)
    await run.artifact([Part(text="before"), Part(data={"rows": ["d" * 1000] * 300})])
    await run.artifact(Part(raw=b"\0\1" * 110_000, filename="a.bin", media_type="image/png"))
    await run.artifact(Part(text="described", metadata={"note": "m" * 300_000}))
