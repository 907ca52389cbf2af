"""The executor adapter in memory. test_existing_agents.py holds it against the official server."""

import asyncio

import pytest
from a2a.server.agent_execution import AgentExecutor
from a2a.types import AgentCard

from a2a_platform.sdk import TaskState
from a2a_platform.sdk.adapters import adapt
from a2a_platform.sdk.adapters.executor import from_executor
from a2a_platform.sdk.testing import MemoryHost, Scenario, run_agent, run_with_crashes
from tests.adapters.existing import Clerk

pytestmark = pytest.mark.once


class NeedsArguments(Clerk):
    def __init__(self, model):
        self.model = model


def test_what_counts_as_an_executor():
    assert [adapt(value, "x") for value in (AgentExecutor, NeedsArguments, print, 1)] == [None] * 4
    assert adapt(NeedsArguments("m"), "front_desk").card["name"] == "Front desk"
    assert adapt(Clerk, "Clerk").card["description"] == "Does what the first word says."
    assert from_executor(Clerk, card=AgentCard(name="Own")).card["name"] == "Own"


async def test_a_crash_between_turns_changes_nothing_and_one_within_a_turn_fails_the_task():
    clean = MemoryHost(Scenario(answers=["Ada", "36"]))
    expected = await clean.run(from_executor(Clerk), "interview")
    for crash_at in range(1, clean.recorded + 1):
        host = MemoryHost(Scenario(answers=["Ada", "36"]), crash_at)
        result = await host.run(from_executor(Clerk), "interview")
        if result.state == TaskState.FAILED:
            assert host.crashed_after in ("step 'execute'", "output 'appended to form'")
            assert "It was not run again" in result.message.text
        else:
            assert (result.state, result.text) == (TaskState.COMPLETED, expected.text)


async def test_a_restartable_executor_replaces_the_artifacts_of_its_first_attempt(tmp_path):
    class Interrupted(Clerk):
        async def execute(self, context, event_queue):
            if (tmp_path / "notes").exists():
                (tmp_path / "open").touch()
            await super().execute(context, event_queue)

    host = MemoryHost(Scenario())
    running = asyncio.create_task(host.run(from_executor(Interrupted, restartable=True), f"work {tmp_path}"))
    while not host._artifacts:
        await asyncio.sleep(0.001)
    host._running.cancel()
    result = await running
    assert (result.state, result.text, (tmp_path / "notes").read_text()) == (
        "TASK_STATE_COMPLETED",
        "report",
        "paid\n" * 2,
    )
    assert (await run_with_crashes(from_executor(Clerk, restartable=True), "interview", answers=["A", "1"])).artifacts


async def test_a_credential_reaches_the_executor_and_stays_out_of_history():
    result = await run_agent(from_executor(Clerk), "login", answers=["hunter2", "yes"])
    assert result.questions == ["Token?", "7 characters. Go on?"]
    assert result.text == "login | Token?"


@pytest.mark.parametrize("raised", [SystemExit, asyncio.CancelledError])
async def test_whatever_an_executor_raises_fails_only_its_task(raised):
    class Leaves(Clerk):
        async def execute(self, context, event_queue):
            raise raised

    result = await run_agent(from_executor(Leaves))
    assert (result.state, raised.__name__ in result.logs[-1]) == (TaskState.FAILED, True)
