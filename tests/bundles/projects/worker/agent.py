"""A well-behaved bundle. A message is a behaviour's name, and then its arguments."""

import asyncio
import hashlib
import os
import sys
import urllib.request
import uuid
from pathlib import Path

from a2a_platform.sdk import Rejected, Reply, Run, agent

PROCESS = str(uuid.uuid4())
VERSION = Path("version.txt").read_text() if os.path.exists("version.txt") else "1"


@agent(name="Worker", description="Does as it is told.")
async def main(run: Run):
    name, *arguments = run.message.text.split()
    return await globals()[name](run, *arguments)


def get(url: str) -> str:
    with urllib.request.urlopen(url) as response:
        return response.read().decode()


async def echo(run, *words):
    return " ".join(words)


async def version(run):
    return VERSION


async def process(run):
    return PROCESS


async def reply(run):
    return Reply("a message")


async def reject(run):
    raise Rejected("not today")


async def crash(run):
    raise ValueError("for the tenant's eyes")


async def chatter(run):
    print("printed", "\x1b[31min red")
    await run.step("thread", print, "from a thread", file=sys.stderr)
    return "said"


async def secret(run, name):
    print(value := await run.secret(name))
    return value


async def everything(run):
    await run.status("starting")
    await run.memory.set("seen", await run.memory.get("seen", 0) + 1)
    answer = await run.ask("Go on?")
    await run.sleep(0.05)
    async with run.stream(name="letters") as out:
        for letter in "abc":
            await out.write(letter)
    await run.artifact(b"\x00\xff", name="bytes")
    return {"answer": answer.text, "seen": await run.memory.get("seen"), "version": VERSION, "big": 2**70}


async def steps(run, url):
    """Each step calls the test's server, which counts the calls and may keep one waiting."""
    done = [await run.step(name, get, f"{url}/{run.task_id}/{name}") for name in ("first", "gate", "last")]
    return f"{' '.join(done)} {VERSION}"


async def clean_up(run, url):
    run.on_cancel(get, f"{url}/{run.task_id}/cleaned")
    await run.step("gate", get, f"{url}/{run.task_id}/gate")


async def large(run, megabytes):
    async def pieces():
        for number in range(int(megabytes)):
            yield bytes([number % 256]) * 2**20

    await run.artifact(pieces(), filename="large.bin")
    return len(await run.step("large result", lambda: "x" * 3 * 2**20))


async def digest_of_child(run, slug, megabytes):
    child = await run.call(slug, f"large {megabytes}")
    digest = hashlib.sha256()
    async for piece in run.read(child.artifacts[0].parts[0]):
        digest.update(piece)
    return digest.hexdigest()


async def fetch(run, library, url):
    if library == "urllib":
        return await asyncio.to_thread(get, url)
    # As aiohttp does, this takes no notice of HTTP_PROXY.
    scheme, _, rest = url.partition("://")
    host, port = rest.partition("/")[0].split(":")
    reader, writer = await asyncio.open_connection(host, int(port), ssl=scheme == "https" or None)
    writer.write(b"GET /direct HTTP/1.0\r\n\r\n")
    return (await reader.read()).decode().rpartition("\n")[2]
