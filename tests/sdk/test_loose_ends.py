"""Replays that must take the branch that the first run took, and runs that must not park too soon."""

import asyncio

import pytest
from pydantic import BaseModel, ValidationError

from a2a_platform.sdk import Failed, TaskState
from a2a_platform.sdk.testing import CANCEL, MemoryHost, Scenario, run_agent, run_with_crashes

pytestmark = pytest.mark.once


class Order(BaseModel):
    count: int


async def test_a_callback_that_could_not_be_handed_out_fails_on_replay_too():
    def start(url):
        raise ConnectionError("down")

    async def handler(run):
        try:
            await run.wait_for(start)
        except ConnectionError as error:
            await run.sleep(60)
            return str(error)

    assert (await asyncio.wait_for(run_with_crashes(handler), 10)).text == "down"


async def test_a_reason_that_cannot_be_sent_still_ends_the_task():
    async def handler(run):
        raise Failed(object())

    assert (await run_agent(handler)).state == TaskState.FAILED


async def test_validation_errors_and_groups_keep_their_classes():
    def both():
        raise ExceptionGroup("both", [KeyError("k"), OSError("o")])

    async def handler(run):
        seen = []
        try:
            await run.step("parse", Order.model_validate, {"count": "many"})
        except ValidationError as error:
            seen += [error.errors()[0]["loc"][0], error.errors()[0]["type"]]
        try:
            await run.step("both", both)
        except* (KeyError, OSError) as group:
            seen += [type(error).__name__ for error in group.exceptions]
        return " ".join(seen)

    assert (await run_with_crashes(handler)).text == "count int_parsing KeyError OSError"


async def test_a_run_does_not_park_while_it_reads_a_secret():
    class Slow(MemoryHost):
        async def request(self, name, arguments):
            await asyncio.sleep(0.15)
            return await super().request(name, arguments)

    async def handler(run):
        await asyncio.gather(run.ask("Well?"), run.artifact("first"), branch(run))

    async def branch(run):
        await run.artifact(await run.secret("KEY"))

    assert (await Slow(Scenario(secrets={"KEY": "second"})).run(handler, "")).text == "first\nsecond"


async def test_clean_up_is_reached_after_slow_code_outside_a_step(monkeypatch):
    monkeypatch.setattr("a2a_platform.sdk.state._CATCH_UP_SECONDS", 0.01)
    undone = []

    async def handler(run):
        await asyncio.sleep(0.1)
        run.on_cancel(undone.append, "hotel")
        await run.ask("Well?")

    result = await run_agent(handler, answers=[CANCEL])
    assert (result.held, undone) == ("", ["hotel"])
