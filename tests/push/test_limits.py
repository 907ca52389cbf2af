"""The size, rate and order of calls."""

import asyncio
import time

import httpx
import pytest
from aiohttp import web
from django.test import override_settings

from a2a_platform.protocol import json
from tasks.push import bodies, outsize
from tasks.push.models import PushConfig
from tasks.push.pacing import Rate
from tasks.push.senders import senders
from tests.harness import Caller, eventually
from tests.push.helpers import attempts, auth, create, send
from tests.push.receiver import HANG, artifacts_of
from tests.tenants.people import row

BULKY = "tests.handlers.push:bulky"


def test_a_part_that_cannot_be_cut_comes_as_a_link(tenant, receiver):
    send(tenant.caller(BULKY), receiver.url)
    calls = receiver.until()
    assert max(len(call.body) for call in calls) <= 256_000
    [said] = [
        status for call in calls[1:] if call.state and "message" in (status := call.event["statusUpdate"]["status"])
    ]
    assert httpx.get(said["message"]["parts"][0]["url"]).text == "s" * 300_000
    (before, data), (raw,), (described,) = (artifact["parts"] for artifact in artifacts_of(calls))
    assert (before, data["mediaType"]) == ({"text": "before"}, "application/json")
    assert httpx.get(data["url"]).json() == {"rows": ["d" * 1000] * 300}
    assert (raw["filename"], raw["mediaType"]) == ("a.bin", "image/png")
    assert httpx.get(raw["url"]).content == b"\0\1" * 110_000
    assert described == {"text": "described"}
    assert httpx.get(raw["url"][:-2]).status_code == 404


@pytest.mark.once
def test_a_0_3_body_links_to_what_does_not_fit(tenant, receiver):
    caller = tenant.caller("tests.handlers.push:wide")
    message = {"kind": "message", "messageId": "m", "role": "user", "parts": [{"kind": "text", "text": "go"}]}
    old = Caller(caller.url, {**caller.client.headers, "A2A-Version": "0.3"})
    old.call("message/send", {"message": message, "configuration": {"pushNotificationConfig": {"url": receiver.url}}})
    [last] = eventually(lambda: [call for call in receiver.calls if call.event["status"]["state"] == "completed"])
    assert len(last.body) <= 256_000
    texts = [part.get("text") or httpx.get(part["file"]["uri"]).text for part in last.event["artifacts"][0]["parts"]]
    assert texts == [letter * 50_000 for letter in "abcdefghijkl"]


@pytest.mark.once
@pytest.mark.parametrize(
    "body",
    [
        {"id": "t", "status": {"state": "S"}, "artifacts": [{"artifactId": "a", "parts": [{"text": "x"}] * 50_000}]},
        {"statusUpdate": {"status": {"state": "S", "message": {"messageId": "m" * 300_000, "parts": [{"text": "x"}]}}}},
        {"artifactUpdate": {"artifact": {"artifactId": "a", "description": "d" * 300_000, "parts": [{"text": "x"}]}}},
        {"artifactUpdate": {"artifact": {"artifactId": "a" * 300_000, "parts": [{"text": "x"}]}}},
    ],
    ids=["many parts", "a status", "a description", "an id"],
)
def test_nothing_makes_a_body_too_large(body):
    fitted = outsize.fitted(body, lambda body: json.dumps(body).encode(), outsize.Origin("t", 2, False, 0))
    assert len(fitted) <= bodies.MAX_BYTES
    assert b'"state":"S"' in fitted or b'"text":"x"' in fitted


def test_workers_share_one_rate(platform):
    async def admitted():
        sender = await senders.get(row(platform.tenant(unlimited=False)).pk)
        workers, start = [Rate() for _ in range(4)], time.monotonic()
        waits = [await worker.admit(sender, "https://a.example/") for worker in workers for _ in range(60)]
        return waits.count(0), time.monotonic() - start

    with override_settings(A2A_WEBHOOK_RATE=150):
        count, seconds = asyncio.run(admitted())
    assert 100 < count <= 165 + 150 * seconds + 1


def test_nothing_overtakes_a_call_in_flight(tenant, done, receivers):
    answers = iter([web.Response(status=500), HANG])
    receiver = receivers(lambda call: next(answers, 204))
    task = send(done, receiver.url, id="a")
    config = PushConfig.objects.filter(task_id=task["id"])
    [failed] = eventually(lambda: attempts(tenant, task))
    eventually(lambda: receiver.calls[-1].status is HANG)

    assert tenant.api.post(f"webhook-attempts/{failed['id']}/resend/").status_code == 429
    for secret in ("one", "two"):
        create(done, task, receiver.url, id="a", **auth("Bearer", secret))
    assert config.get().due > receiver.calls[1].at + 10 and len(receiver.calls) == 2
    config.delete()
