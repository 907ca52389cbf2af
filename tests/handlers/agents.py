"""Handlers for the registry's tests."""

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


async def undecorated(run):
    pass


_private = expenses
