"""Handlers for the registry's tests."""

import asyncio
from os import system  # noqa: F401  A tenant must not be able to register this.

from a2a_platform.sdk import agent

GEO = "https://example.com/ext/geo/v1"
TRACE = "https://example.com/ext/trace/v1"


@agent(
    name="Expenses",
    description="Files an expense claim.",
    input_modes=["text/plain", "image/*"],
    skills=[{"id": "file", "name": "File a claim", "description": "Reads a receipt.", "tags": ["finance"]}],
)
async def expenses(run):
    return "filed"


@agent
async def first(run):
    await run.ask("Go on?")
    return "first"


@agent
async def second(run):
    await run.ask("Go on?")
    return "second"


@agent(extensions=[{"uri": GEO, "required": True}, {"uri": TRACE}])
async def extended(run):
    return {"active": list(run.extensions)}


@agent(skills=[{"id": "a", "name": "A"}, {"id": "a", "name": "A again"}])
async def invalid(run):
    pass


@agent
async def busy(run):
    await run.status("Busy")
    await asyncio.Event().wait()


@agent
async def reporter(run):
    total = await run.step("add", lambda: 3)
    run.log.info("The total is %s", total)
    await run.ask("Go on?")
    await run.step("pay", _pay, run)
    return "paid"


async def _pay(run):
    await run.secret("BANK")


@agent
async def careless(run):
    """Writes whatever it should keep to itself into its journal, log and artifacts."""
    key = await run.secret("KEY")
    password = await run.require_auth(lambda url: f"Sign in at {url}")
    await run.step("echo", lambda: {"key": key, "password": password.text})
    run.log.info("Using %r", key)
    await run.artifact(f"{key} {password.text}")
    await run.wait_for(lambda url: url)


@agent
async def busybody(run):
    """Leaves one of everything: a log line, a step, an artifact and a callback URL."""
    run.log.info(run.message.text)
    await run.step("note", lambda: run.message.text)
    await run.artifact(run.message.text)
    await run.require_auth(lambda url: url)


async def undecorated(run):
    pass


_private = expenses
