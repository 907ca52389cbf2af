"""Agents that use steps and waits. Their side effects are lines in the file that the message's data names."""

import asyncio
import ctypes
import hashlib
import os
import signal
import time
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from a2a_platform.sdk import CallFailed, Part, StepInterrupted, agent, current_step


def note(run, line):
    with open(run.message.data["notes"], "a") as notes:
        notes.write(f"{line}\n")
    return line


async def gate(run, name):
    """Waits until the test makes a file."""
    note(run, f"{name} pid={os.getpid()}")
    while not Path(f"{run.message.data['notes']}.{name}").exists():
        await asyncio.sleep(0.02)


@agent
async def gated(run):
    await run.step("first", note, run, "first")
    await run.status("past the first")
    async with run.stream(name="story") as out:
        await out.write("once ")
        await run.step("second", gate, run, "second")
        await out.write("upon a time")
    await run.step("third", note, run, "third")


@agent
async def two_gates(run):
    await run.step("one", gate, run, "one")
    await run.step("two", gate, run, "two")
    return "through"


@agent
async def careful(run):
    try:
        await run.step("charge", gate, run, "charge", at_most_once=True)
    except StepInterrupted:
        return "unknown"
    return "charged"


@agent
async def resumable(run):
    async def copy():
        step = current_step()
        if step.progress is None:
            await step.save({"row": 500})
            await gate(run, "copy")
        return step.progress

    return await run.step("copy", copy)


@agent
async def killer(run):
    await asyncio.sleep(0.1)
    os.kill(os.getpid(), signal.SIGKILL)


@agent
async def hog(run):
    """Blocks the loop, holding the GIL, the first time that it runs."""
    if not Path(run.message.data["notes"]).exists():
        note(run, "hogging")
        ctypes.PyDLL(None).sleep(600)
    return "freed"


@dataclass
class Claim:
    total: int
    receipt: bytes


@agent
async def approval(run):
    claim = await run.step("read", lambda: Claim(42, note(run, "read").encode()))
    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    try:
        answer = await run.ask(f"File {claim.total}?", schema=schema, timeout=run.message.data.get("timeout"))
    except TimeoutError:
        return "no answer"
    await run.sleep(timedelta(seconds=run.message.data.get("sleep", 0)))
    return f"{answer.data['ok']} {claim!r}"


@agent
async def signin(run):
    granted = await run.require_auth(lambda url: f"Sign in, or POST to {url}")
    await run.ask("Go on?")
    return hashlib.sha256((granted.text or granted.data["token"]).encode()).hexdigest()


@agent
async def outsourced(run):
    result = await run.wait_for(lambda url: note(run, url), name="render")
    return result.parts


@agent
async def race(run):
    asking, sleeping = asyncio.create_task(run.ask("Quick?")), asyncio.create_task(run.sleep(0.1))
    done, _ = await asyncio.wait([asking, sleeping], return_when=asyncio.FIRST_COMPLETED)
    asking.cancel()
    second = await run.ask("Slow?", name="slow")
    return f"{'answered' if asking in done else 'slept'} {second.text}"


@agent
async def asks_while_working(run):
    async def work():
        await run.step("work", gate, run, "work")
        await run.status("must not replace the question")
        await run.step("after", note, run, "after")

    async def ask():
        return note(run, (await run.ask("Name?")).text)

    return (await asyncio.gather(ask(), work()))[0]


@agent
async def parent(run):
    order = run.message.data
    try:
        children = await asyncio.gather(*(run.call(slug, text) for slug, text in order["calls"]))
    except CallFailed as error:
        return f"failed: {error}"
    return " + ".join(child.text for child in children)


@agent
async def recursive(run):
    try:
        return (await run.call(run.agent, str(int(run.message.text) + 1))).text
    except CallFailed as error:
        return f"{run.message.text}: {error}"


@agent
async def booking(run):
    run.on_cancel(note, run, "unbook hotel")
    run.on_cancel(note, run, "unbook flight")
    await run.step("book", note, run, "book")
    try:
        await (run.sleep(3600) if run.message.data["parks"] else run.step("wait", gate, run, "wait"))
    finally:
        await run.step("never", note, run, "never")


@agent
async def knowing(run):
    visits = await run.memory.get("visits", 0) + 1
    await run.memory.set("visits", visits)
    run.log.info("visit %d", visits)
    try:
        secret = await run.secret("API_KEY")
    except KeyError:
        secret = None
    return {
        "visits": visits,
        "turns": [turn.history[0].text for turn in await run.turns()],
        "referenced": [task.id for task in await run.referenced_tasks()],
        "caller": run.caller.client_id,
        "ids": [run.task_id, run.context_id],
        "metadata": run.metadata,
        "modes": run.accepted_output_modes,
        "secret": secret,
    }


@agent
async def chatty(run):
    for _ in range(100):
        run.log.info("x" * 20_000)
        await run.step("breathe", time.time)
    raise ValueError("the end")


def pattern(size):
    return (bytes(range(251)) * (size // 251 + 1))[:size]


@agent
async def large(run):
    order = run.message.data
    content = pattern(order["size"])

    async def pieces():
        for _ in range(order.get("times", 1)):
            yield content

    if order["as"] == "result":
        return Part(raw=content, media_type="text/html", filename='a"\r\n<b>.html')
    if order["as"] == "iterator":
        await run.artifact(pieces(), filename="big.bin")
    elif order["as"] == "stream":
        async with run.stream(name="big.bin") as out:
            async for piece in pieces():
                await out.write(piece)
    elif order["as"] == "step":
        kept = await run.step("make", pattern, order["size"])
        await run.ask("Go on?")
        return str(kept == content)


@agent
async def reads_child(run):
    child = await run.call(run.message.text, run.message.data)
    part = child.artifacts[0].parts[0]
    return [Part(text=str(sum([len(piece) async for piece in run.read(part)]))), part]


@agent
async def flaky(run):
    """Fails until the test makes a file."""

    def pay():
        Path(f"{run.message.data['notes']}.pay").read_text()

    await run.step("prepare", note, run, "prepare")
    await run.artifact("draft ")
    answer = await run.ask("Sure?")
    await run.step("pay", pay, retries=1, backoff=0.01)
    return answer.text
