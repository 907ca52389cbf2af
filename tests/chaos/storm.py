"""One seeded run of tasks through faults, and the checks of every promise afterwards."""

import asyncio
import random
import time
from collections import Counter, defaultdict

import aiohttp

from tests.chaos.faults import FAULTS, LEASE_SECONDS
from tests.chaos.follower import Follower
from tests.chaos.receivers import FlakyReceivers
from tests.harness import Installation
from tests.protocol.conftest import assert_whole, state

_COUNT = "".join(f"{number} " for number in range(20))


class Storm:
    def __init__(self, shape, seed, tasks, rounds):
        self._shape, self._seed, self._tasks = shape, seed, tasks
        self._chance = random.Random(seed)
        self._faults = FAULTS[shape] * rounds
        self._chance.shuffle(self._faults)

    def run(self):
        began = time.monotonic()
        env = {"A2A_LEASE_SECONDS": str(LEASE_SECONDS)}
        with (
            Installation(self._shape, env=env, webs=2, workers=2) as site,
            FlakyReceivers(self._seed, hangs=self._tasks > 100) as receivers,
        ):
            try:
                followed = asyncio.run(self._drive(site, receivers))
                tasks = [task for _, task in followed]
                repeats = _check(site, followed)
                webhooks = receivers.check(tasks[::4])
            except BaseException:
                print(site.logs()[-5000:])
                raise
        return {
            "tasks": len(tasks),
            "faults": dict(Counter(fault.__name__ for fault in self._faults)),
            "broken connections": sum(follower.breaks for follower, _ in followed),
            "steps cut off and run again": repeats,
            "webhooks": webhooks,
            "seconds": round(time.monotonic() - began),
        }

    async def _drive(self, site, receivers):
        caller = site.tenant().caller("tests.handlers.chaos:journey")
        urls = [caller.via(web.url).url for web in site.webs]
        timeout = aiohttp.ClientTimeout(sock_read=30)
        connector = aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(headers=caller.headers, timeout=timeout, connector=connector) as http:

            async def one(number):
                chance = random.Random(f"{self._seed} {number}")
                order = {
                    "notes": str(site.folder / "notes"),
                    "pause": chance.uniform(0.1, 0.6),
                    "sleep": chance.choice([0, 0.3, 1.5]),
                    "asks": chance.random() < 0.3,
                }
                push = {} if number % 4 else {"taskPushNotificationConfig": receivers.config(number // 4)}
                await asyncio.sleep(chance.uniform(0, 2.5))
                follower = Follower(http, urls, chance)
                return follower, await follower.follow(f"task {number}", order, push)

            # Each fault strikes in the middle of its own wave of tasks.
            running = []
            for wave, fault in enumerate(self._faults, 1):
                numbers = range(len(running), self._tasks * wave // len(self._faults))
                running += [asyncio.create_task(one(number)) for number in numbers]
                await asyncio.sleep(self._chance.uniform(0.8, 2))
                await asyncio.to_thread(fault, site, self._chance)
            return await asyncio.wait_for(asyncio.gather(*running), 120)


def _check(site, followed):
    """Returns how many steps ran again because they were cut off before they were journalled."""
    seen, repeats = _read_notes(site.folder / "notes")
    assert site.sql("SELECT count(*) FROM tasks_task") == [(len(followed),)], "a repeated send made a second task"
    for follower, task in followed:
        assert state(task) == "COMPLETED", task
        assert_whole(follower.events, task)
        states = [state(event["statusUpdate"]) for _, event in follower.events if "statusUpdate" in event]
        assert states.count("COMPLETED") == 1 and states.count("INPUT_REQUIRED") <= 1, states
        results = seen[task["id"]]
        expected = [results["first"], results["left"], results["right"], *["yes"] * states.count("INPUT_REQUIRED")]
        texts = ["".join(part["text"] for part in artifact["parts"]) for artifact in task["artifacts"]]
        assert texts == [_COUNT, " ".join([*expected, results["last"]])], task
        assert sum(message["parts"] == [{"text": "halfway"}] for message in task["history"]) == 1, task
    return repeats


def _read_notes(path):
    """A handler sees a step's result only once it is journalled, so no later line may perform that step."""
    seen, performed = defaultdict(dict), Counter()
    for line in path.read_text().splitlines():
        task_id, _, verb, *rest = line.split()
        if verb == "performs":
            assert rest[0] not in seen[task_id], f"a journalled step ran again: {line}"
            performed[task_id, rest[0]] += 1
        elif verb == "sees":
            assert seen[task_id].setdefault(*rest) == rest[1], f"a step gave two results: {line}"
    return seen, performed.total() - len(performed)
