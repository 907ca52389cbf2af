"""Races keep their winner, a step that runs again repeats no chunk, and a log drops only what a replay repeats."""

import asyncio
import random

import pytest

from a2a_platform.sdk import TaskState, current_step
from a2a_platform.sdk.journal import Journal
from a2a_platform.sdk.sandbox import wire
from a2a_platform.sdk.testing import NO_ANSWER, MemoryHost, Scenario, run_agent, run_with_crashes

pytestmark = pytest.mark.once


async def first_of(**racers):
    """The names of those that had finished when the race ended. The losers run on."""
    tasks = {name: asyncio.ensure_future(racer) for name, racer in racers.items()}
    done, _ = await asyncio.wait(tasks.values(), return_when=asyncio.FIRST_COMPLETED)
    return [name for name, task in tasks.items() if task in done]


@pytest.mark.parametrize(("answers", "winner"), [(["yes"], "answer"), ([NO_ANSWER, "late"], "timer")])
async def test_a_race_of_waits_keeps_its_winner_once_the_loser_has_settled_too(answers, winner):
    seen = set()

    async def handler(run):
        seen.add(tuple(await first_of(timer=run.sleep(60, name="timer"), answer=run.ask("Well?"))))
        await run.sleep(3600)

    assert (await run_agent(handler, answers=answers)).state == TaskState.COMPLETED
    assert seen == {(winner,)}


@pytest.mark.parametrize("seed", range(5))
async def test_steps_come_back_in_their_first_order_however_deep_their_branches(seed):
    chance, runs = random.Random(seed), []

    async def handler(run):
        async def branch(name, depth):
            if depth:
                return await asyncio.create_task(branch(name, depth - 1))
            for _ in range(2):
                await run.step(name, asyncio.sleep, chance.choice([0, 0, 0.002, 0.004]))
                order.append(name)

        runs.append(order := [])
        racers = {name: asyncio.create_task(branch(name, depth)) for depth, name in enumerate("abcd")}
        order.append(await first_of(**racers))
        await run.step("main", asyncio.sleep, 0.001)
        order.append("main")
        await asyncio.gather(*racers.values())
        await run.sleep(60)

    await run_agent(handler)
    assert len(runs) == 2 and runs[0] == runs[1]


async def test_a_replay_goes_on_without_a_parallel_step_that_was_removed(monkeypatch):
    monkeypatch.setattr("a2a_platform.sdk.order._PATIENCE_SECONDS", 0.01)
    names = iter(["abc", "cb"])

    async def handler(run):
        results = await asyncio.gather(*(run.step(name, str.upper, name) for name in next(names)))
        await run.sleep(60)
        return "".join(results)

    assert (await run_agent(handler)).text == "CB"


@pytest.mark.parametrize("opening", ["", "Dear "], ids=["its own artifact", "an earlier one"])
async def test_a_step_that_runs_again_takes_back_the_chunks_that_it_appended(opening):
    async def handler(run):
        async def write(fails):
            for word in ("a", "b"):
                await run.artifact(word, id="letter", name="Letter", append=True, last=False)
            if current_step().attempt <= fails:
                raise ConnectionError

        if opening:
            await run.artifact(opening, id="letter", last=False)
        await run.step("write", write, 2, retries=2)
        await run.step("write", write, 0)

    result = await run_with_crashes(handler)
    assert (result.text, result.artifacts[0].name) == (f"{opening}abab", "Letter")


@pytest.mark.parametrize("removed", ["early", "late"])
async def test_each_line_is_logged_once_although_a_step_was_removed(removed, monkeypatch):
    monkeypatch.setattr("a2a_platform.sdk.order._PATIENCE_SECONDS", 0.01)
    runs = []

    async def handler(run):
        runs.append(1)
        run.log.info("one")
        if len(runs) == 1 or removed != "early":
            await run.step("early", int)
        question = asyncio.ensure_future(run.ask("Well?"))
        if len(runs) == 1 or removed != "late":
            await run.step("late", asyncio.sleep, 0.001)
        await question
        run.log.info("two")
        await run.sleep(60)
        run.log.info("three")

    assert (await run_agent(handler, answers=["yes"])).logs == ["one", "two", "three"]


async def test_a_burst_of_lines_is_logged_whole():
    async def handler(run):
        for number in range(3000):
            run.log.info(number)

    assert len((await run_agent(handler)).logs) == 3000


async def test_a_wait_that_has_settled_gets_its_turn_among_a_run_of_steps():
    async def handler(run):
        timer = asyncio.ensure_future(run.sleep(0))
        for _ in range(50):
            await run.step("poll", asyncio.sleep, 0)
            if timer.done():
                return "heard"
        return "starved"

    assert (await run_agent(handler)).text == "heard"


@pytest.mark.parametrize("writers", ["two steps", "one step"])
async def test_taking_chunks_back_loses_none_that_is_written_meanwhile(writers):
    class Slow(MemoryHost):
        async def request(self, name, arguments):
            answer = await super().request(name, arguments)
            reading.set()
            await asyncio.sleep(0.01)
            return answer

    async def handler(run):
        async def append(word):
            await run.artifact(word, id="letter", append=True, last=False)

        async def meanwhile():
            await reading.wait()
            await append("b")

        async def write():
            if current_step().attempt == 1:
                await append("x")
                raise ConnectionError
            await asyncio.gather(append("a"), *([meanwhile()] if writers == "one step" else []))

        other = [run.step("other", meanwhile)] if writers == "two steps" else []
        await asyncio.gather(run.step("write", write, retries=1), *other)

    reading = asyncio.Event()
    assert (await Slow(Scenario()).run(handler, "")).text == "ab"


async def test_a_race_keeps_its_winner_when_the_platform_is_slow_to_answer(monkeypatch):
    monkeypatch.setattr("a2a_platform.sdk.order._PATIENCE_SECONDS", 0.01)
    winners = []

    class Slow(MemoryHost):
        async def request(self, name, arguments):
            await asyncio.sleep(0.1 if winners else 0)
            return "value"

    async def handler(run):
        async def quick():
            await run.secret("key")
            await run.step("quick", asyncio.sleep, 0)

        slow = asyncio.ensure_future(run.step("slow", asyncio.sleep, 0.02))
        winners.append(await first_of(quick=quick(), slow=slow))
        await slow
        await run.sleep(60)

    await Slow(Scenario()).run(handler, "")
    assert winners == [["quick"], ["quick"]]


async def test_a_replay_of_many_staggered_branches_does_not_have_each_poll_for_its_turn(monkeypatch):
    branches, looks = 60, []
    is_ahead = Journal.is_ahead
    monkeypatch.setattr(Journal, "is_ahead", lambda *args: looks.append(1) or is_ahead(*args))

    class Ticking(MemoryHost):
        def now(self):
            self.result.elapsed += 0.001
            return super().now()

        def _settle_one(self, keys):
            return [self._expire(key) for key in keys]

    async def handler(run):
        gates = [asyncio.Event() for _ in range(branches + 1)]
        gates[0].set()

        async def branch(number):
            await run.step(f"step {number}", gates[number].wait)
            gates[number + 1].set()
            await run.sleep(60, name=f"sleep {number}")

        await asyncio.gather(*map(branch, range(branches)))

    assert (await Ticking(Scenario()).run(handler, "")).state == TaskState.COMPLETED
    assert len(looks) < 10 * branches


async def test_a_replay_gives_up_on_a_removed_step_while_another_branch_keeps_talking(monkeypatch):
    monkeypatch.setattr("a2a_platform.sdk.order._PATIENCE_SECONDS", 0.05)
    names = iter(["ab", "b"])

    async def handler(run):
        async def heartbeat():
            while True:
                await run.status("Still here")
                await asyncio.sleep(0.005)

        beating = asyncio.create_task(heartbeat())
        await asyncio.gather(*(run.step(name, asyncio.sleep, 0) for name in next(names)))
        beating.cancel()
        await run.sleep(60)

    async with asyncio.timeout(3):
        assert (await run_agent(handler)).state == TaskState.COMPLETED


async def test_reads_of_memory_do_not_pile_up_into_a_commit_that_a_sandbox_could_not_send():
    class Framed(MemoryHost):
        async def commit(self, batch):
            assert len(wire.encode(wire.Kind.COMMIT, value=batch)) < wire.MAX_FRAME_BYTES
            await super().commit(batch)

    async def handler(run):
        for _ in range(200):
            await run.memory.get("notes")
        return "done"

    assert (await Framed(Scenario(memory={"notes": "x" * 255_000})).run(handler, "")).text == "done"
