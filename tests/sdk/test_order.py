"""Races keep their winner, a step that runs again repeats no chunk, and a log drops only what a replay repeats."""

import asyncio
import random

import pytest

from a2a_platform.sdk import TaskState, current_step
from a2a_platform.sdk.testing import NO_ANSWER, run_agent, run_with_crashes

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
