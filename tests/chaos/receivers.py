"""Webhook receivers that fail at seeded random times, and the check that each still got everything, in order."""

import random
from collections import Counter, defaultdict

from aiohttp import web

from a2a_platform.protocol.webhooks import task_id_of
from tests.harness import eventually
from tests.push.receiver import DROP, HANG, Receiver, artifacts_of


class FlakyReceivers:
    """Give each task `config(n)` as its push config, and call `check` with the finished tasks."""

    def __init__(self, seed, count=4, failure_rate=0.15, hangs=True, max_failures=2):
        # A third failure in a row would cost 30 s of back-off, and prove nothing more.
        self._max_failures = max_failures
        self._random = random.Random(seed)
        self._failure_rate = failure_rate
        self._faults = [500, 503, 429, 404, 302, DROP] * 5 + [HANG] * hangs
        self._failures = Counter()
        self._receivers = [Receiver(self._respond) for _ in range(count)]

    def config(self, number):
        return {"url": self._receivers[number % len(self._receivers)].url}

    def _respond(self, call):
        if self._failures[call.id] >= self._max_failures or self._random.random() >= self._failure_rate:
            return 204
        self._failures[call.id] += 1
        fault = self._random.choice(self._faults)
        return web.Response(status=429, headers={"Retry-After": "2"}) if fault == 429 else fault

    def _by_task(self):
        calls = defaultdict(list)
        for receiver in self._receivers:
            for call in list(receiver.calls):
                calls[task_id_of(call.event)].append(call)
        return calls

    def check(self, tasks, timeout=120):
        """`tasks` are GetTask's final answers. Waits for their endings, and gives the counts of what happened."""

        def all_ended():
            calls = self._by_task()
            return all(
                any(call.status == 204 and f"TASK_STATE_{call.state}" == task["status"]["state"] for call in calls[id_])
                for task in tasks
                for id_ in [task["id"]]
            )

        eventually(all_ended, timeout=timeout)
        calls = self._by_task()
        for task in tasks:
            _check_task(task, calls[task["id"]])
        return {"calls": sum(map(len, calls.values())), "failed": self._failures.total()}

    def close(self):
        for receiver in self._receivers:
            receiver.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def _check_task(task, calls):
    bodies, handled = {}, {}
    for call in calls:
        assert bodies.setdefault(call.id, call.body) == call.body, f"{call.id} came with two bodies"
        if call.status == 204:
            handled.setdefault(call.id, call)
    assert list(handled) == list(bodies), f"{task['id']}: a call was skipped or overtaken"
    positions = [[int(number) for number in event_id.split("_")[2:]] for event_id in handled]
    assert positions == sorted(positions), f"{task['id']}: out of order: {positions}"
    assert list(handled.values())[-1].event["statusUpdate"]["status"] == task["status"], f"{task['id']}: wrong ending"
    assert _contents(artifacts_of(handled.values())) == _contents(task.get("artifacts", [])), (
        f"{task['id']}: the artifacts differ from GetTask's"
    )


def _contents(artifacts):
    """Text may be cut into parts anywhere, and each reading of a file has a link of its own."""
    return {
        artifact["artifactId"]: (
            "".join(part.get("text", "") for part in artifact["parts"]),
            [{**part, "url": None} for part in artifact["parts"] if "text" not in part],
        )
        for artifact in artifacts
    }
