"""The rules of replay, in the memory host that authors test with."""

import asyncio
import enum
import random
import threading
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from pydantic import BaseModel, SecretStr

from a2a_platform.sdk import Failed, Part, Reply, TaskState, agent, current_step
from a2a_platform.sdk.testing import CANCEL, NO_ANSWER, run_agent, run_with_crashes

pytestmark = pytest.mark.once


class Colour(enum.Enum):
    RED = 1


class Receipt(BaseModel):
    scan: bytes
    at: datetime


@dataclass(frozen=True)
class Claim:
    total: Decimal
    receipts: list[Receipt]
    id: uuid.UUID = field(default_factory=uuid.uuid4)


class Declined(ValueError):
    def __init__(self, code, *, connection):
        super().__init__(f"declined with {code}")
        self.code, self.connection = code, connection


@pytest.mark.parametrize(
    "value",
    [
        Claim(Decimal("1.10"), [Receipt(scan=b"\xff\x00", at=datetime(2030, 1, 1, tzinfo=UTC))]),
        {"$type": "bytes", 1: (2, {3}), "nul": "\x00"},
        [Colour.RED, timedelta(days=1), float("inf"), 10**30, 1.0, None],
        [Part(data=None), Part(raw=b"\xff")],
    ],
    ids=["objects", "keys", "scalars", "parts"],
)
async def test_a_step_gives_the_same_typed_value_at_first_and_on_replay(value):
    seen = []

    async def handler(run):
        seen.append(await run.step("make", lambda: value))
        await run.sleep(60)

    await run_agent(handler)
    assert seen == [value, value] and repr(seen[0]) == repr(seen[1])


@pytest.mark.parametrize("value", [object(), SecretStr("x")])
async def test_a_value_that_would_not_come_back_fails_its_step(value):
    async def handler(run):
        await run.step("make", lambda: value)

    assert "A step cannot return" in (await run_agent(handler)).logs[-1]


async def test_a_caught_failure_takes_the_same_branch_on_replay():
    calls, caught = [], []

    def charge():
        calls.append(threading.current_thread())
        raise Declined(51, connection=object())

    async def handler(run):
        try:
            await run.step("charge", charge)
        except Declined as error:
            caught.append((str(error), error.code))
        await run.sleep(60)

    await run_agent(handler)
    assert caught == [("declined with 51", 51)] * 2
    assert len(calls) == 1 and calls[0] is not threading.current_thread()


async def test_retries_back_off_keep_their_key_and_replace_their_artifacts():
    keys = []

    async def handler(run):
        async def attempt():
            step = current_step()
            keys.append(step.idempotency_key)
            await run.artifact(f"attempt {step.attempt}")
            if step.attempt < 4:
                raise ConnectionError

        await run.step("send", attempt, retries=3, backoff=2)

    result = await run_agent(handler)
    assert (result.text, result.elapsed, len(keys), len(set(keys))) == ("attempt 4", 2 + 4 + 8, 4, 1)


async def test_a_retry_keeps_the_inner_steps_that_finished_and_repeats_the_one_that_failed():
    done = []

    def second():
        done.append("second")
        assert done.count("second") > 1

    async def handler(run):
        async def outer():
            await run.step("first", done.append, "first")
            await run.step("second", second)

        await run.step("outer", outer, retries=1)

    assert (await run_agent(handler)).state == TaskState.COMPLETED
    assert done == ["first", "second", "second"]


async def test_a_step_times_out_and_its_thread_can_see_that():
    noticed = threading.Event()

    def grind():
        step = current_step()
        while not step.cancelled:
            noticed.wait(0.005)
        noticed.set()

    async def handler(run):
        try:
            await run.step("grind", grind, timeout=0.05)
        except TimeoutError:
            raise Failed("too slow") from None

    assert (await run_agent(handler)).text == "too slow"
    assert await asyncio.to_thread(noticed.wait, 5)


async def test_parallel_steps_replay_whatever_order_they_finish_in():
    chance = random.Random(1)

    async def square(number):
        await asyncio.sleep(chance.uniform(0, 0.005))
        return number**2

    async def handler(run):
        async def branch(name):
            await run.step(f"{name} wait", square, 0)
            await run.artifact(name)

        await asyncio.gather(branch("x"), run.sleep(100))
        squares = await asyncio.gather(*(run.step("square", square, number) for number in range(5)))
        await run.sleep(100)
        return str(squares)

    assert (await run_with_crashes(handler)).text == "x\n[0, 1, 4, 9, 16]"


async def test_questions_asked_together_are_put_one_at_a_time():
    async def handler(run):
        answers = await asyncio.gather(run.ask("One?"), run.ask("Two?"))
        return " ".join(answer.text for answer in answers)

    result = await run_with_crashes(handler, answers=["a", "b"])
    assert (result.questions, result.text) == (["One?", "Two?"], "a b")


async def test_crash_mode_finds_an_effect_outside_a_step():
    async def handler(run):
        ticket = uuid.uuid4().hex
        await run.artifact(ticket)
        await run.step("file", len, ticket)

    with pytest.raises(AssertionError, match="After a crash at"):
        await run_with_crashes(handler)


async def test_nothing_is_recorded_after_parking_even_from_a_finally():
    async def handler(run):
        try:
            await run.ask("Well?")
        finally:
            await run.status("leaving")

    assert (await run_agent(handler)).statuses == []
    assert (await run_agent(handler, answers=["yes"])).statuses == ["leaving"]


async def test_scripts_cover_timeouts_cancels_and_replies():
    undone = []

    async def handler(run):
        run.on_cancel(undone.append, "undo")
        try:
            return Reply((await run.ask("Well?", timeout=timedelta(days=2))).text)
        except TimeoutError:
            return "nobody"

    assert (await run_agent(handler, answers=["me"])).text == "me"
    silent = await run_agent(handler, answers=[NO_ANSWER])
    assert (silent.text, silent.elapsed, undone) == ("nobody", 2 * 86400, [])
    assert ((await run_agent(handler, answers=[CANCEL])).state, undone) == (TaskState.CANCELED, ["undo"])


async def test_a_handler_that_skips_a_wait_it_began_is_held():
    runs = []

    async def handler(run):
        runs.append(1)
        if len(runs) == 1:
            await run.ask("Approve?", name="approval")
        return "paid"

    result = await run_agent(handler, answers=["no"])
    assert "'approval'" in result.held and result.text == ""


async def same_name_from_two_tasks(run):
    async def branch():
        await run.step("fetch", int)

    await asyncio.gather(branch(), branch())


async def wait_in_a_step(run):
    async def inner():
        await run.sleep(1)

    await run.step("inner", inner)


async def wait_in_a_stream(run):
    async with run.stream():
        await run.ask("Well?")


async def outer_stream_from_a_step(run):
    async with run.stream() as out:
        await run.step("write", out.write, "a")


@pytest.mark.parametrize(
    ("handler", "why"),
    [
        (same_name_from_two_tasks, "'fetch' is used from two asyncio tasks"),
        (wait_in_a_step, "A step cannot wait"),
        (wait_in_a_stream, "while a stream is open"),
        (outer_stream_from_a_step, "opened outside it"),
    ],
)
async def test_what_could_not_be_replayed_is_an_error_that_says_why(handler, why):
    result = await run_agent(handler)
    assert result.state == TaskState.FAILED and why in result.logs[-1]


def test_an_agent_must_be_async():
    with pytest.raises(TypeError, match="async"):
        agent(lambda run: None)
