"""The retry schedule and the cutting of bodies, over more cases than a running platform has time for."""

import random
import time
from email.utils import formatdate
from unittest import mock

import pytest

from a2a_platform.protocol import json
from a2a_platform.protocol.types import merge_artifact
from tasks.push import bodies, retries
from tasks.push.pacing import Lane
from tasks.push.senders import listed

pytestmark = pytest.mark.once


def test_the_schedule_and_its_jitter():
    for attempt, seconds in enumerate([1, 5, 30, 120, 600, 1800, 3600, 3600], 1):
        delays = [retries.delay(attempt) / seconds for _ in range(500)]
        assert 0.8 <= min(delays) < 0.9 < 1.1 < max(delays) <= 1.2


def test_retry_after_in_each_form():
    assert retries.delay(1, "120") == 120
    assert 590 < retries.delay(1, formatdate(time.time() + 600, usegmt=True)) <= 600
    assert retries.delay(1, "9" * 400) == 24 * 3600
    for useless in ("0", "-5", "soon", "nan", "9" * 5000, "Mon, 01 Jan 99999999999 00:00:00 GMT"):
        assert retries.delay(1, useless) <= 1.2


@pytest.mark.parametrize(
    ("status", "attempt", "outcome"),
    [(422, 1, "refused"), (403, 2, "retrying"), (403, 3, "refused"), (401, 50, "retrying"), (500, 50, "retrying")],
)
def test_which_refusals_are_for_good(status, attempt, outcome):
    assert retries.judge(status, attempt=attempt, ending=False, expired=False) == outcome
    assert retries.judge(status, attempt=attempt, ending=True, expired=False) == "retrying"


def test_a_wildcard_covers_only_names_below_it():
    hosts = ["a.example.com", "A.b.Example.com.", "example.com", "badexample.com", "a.example.com.evil.test"]
    assert [listed(host, ["*.example.com"]) for host in hosts] == [True, True, False, False, False]


@pytest.mark.parametrize("seed", range(10))
def test_merging_and_splitting_keep_every_artifact_and_the_size_limit(seed):
    dice = random.Random(seed)

    def chunk():
        sizes = dice.choices([0, 10, 20_000, 300_000], [1, 20, 6, 1], k=dice.randint(1, 3))
        artifact = {"artifactId": dice.choice("aaab"), "parts": [{"text": dice.choice("x한\0") * n} for n in sizes]}
        flags = {"append": dice.random() < 0.9, "lastChunk": dice.random() < 0.1}
        return {"artifactUpdate": {"taskId": "t", "contextId": "c", "artifact": artifact, **flags}}

    def texts(events):
        artifacts = {}
        for event in events:
            merge_artifact(artifacts, event["artifactUpdate"])
        return {name: "".join(part["text"] for part in artifact["parts"]) for name, artifact in artifacts.items()}

    log = [bodies.Logged(number, chunk()) for number in range(40)]
    calls = []
    while rest := log[calls[-1].last + 1 if calls else 0 :]:
        calls += bodies.leading(rest, *[lambda event: json.dumps(event).encode()] * 2)
    sent, logged = [json.loads(call.body) for call in calls], [event for _, event in log]
    assert texts(sent) == texts(logged)
    assert max(len(call.body) for call in calls) <= bodies.MAX_BYTES
    ends = [sum(bool(event["artifactUpdate"].get("lastChunk")) for event in events) for events in (sent, logged)]
    assert ends[0] == ends[1]


async def test_a_lane_widens_while_it_is_answered_and_backs_its_queue_off_while_it_hangs():
    async def places():
        taken = 0
        while await lane.enter(0):
            taken += 1
        for _ in range(taken):
            lane.leave()
        return taken

    lane = Lane()
    assert await places() == 8
    for _ in range(200):
        lane.note(0.1, answered=True)
    assert await places() == 128
    lane.note(10, answered=False)
    assert lane.come_back(600) == 0

    with mock.patch("tasks.push.pacing.time", mock.Mock(monotonic=lambda: time.monotonic() + 10)):
        for _ in range(5):
            lane.note(10, answered=False)
    assert await places() == 8
    assert 150 <= lane.come_back(600) <= 600
    lane.note(0.1, answered=True)
    assert lane.come_back(600) == 0
