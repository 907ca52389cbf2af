"""0.3 on the wire, where the official client's scenario does not reach."""

import uuid

import pytest
from a2a.compat.v0_3 import types as official

from tests.harness import Caller, RpcError


@pytest.fixture
def new(tenant):
    return tenant.caller("tests.handlers.interop:concierge", extendedCard={"description": "For those who sign in."})


@pytest.fixture
def old(new):
    """The same client, which names no version."""
    caller = Caller(new.url, new.client.headers)
    del caller.headers["A2A-Version"], caller.http.headers["A2A-Version"]
    return caller


def said(text, **fields):
    parts = [{"kind": "text", "text": text}]
    return {"message": {"kind": "message", "messageId": str(uuid.uuid4()), "role": "user", "parts": parts, **fields}}


def test_a_task_begun_in_0_3_goes_on_in_1_0(old, new):
    asked = official.Task.model_validate(old.call("message/send", said("ask")))
    assert new.get(asked.id)["history"][0]["parts"] == [{"text": "ask"}]
    new.send("Ada", taskId=asked.id)
    done = official.Task.model_validate(old.call("tasks/get", {"id": asked.id}))
    assert (done.status.state, done.artifacts[0].parts[0].root.text) == ("completed", "Hello, Ada.")


def test_a_task_begun_in_1_0_is_followed_and_answered_in_0_3(old, new):
    task_id = new.send("ask")["task"]["id"]
    events = old.events("tasks/resubscribe", {"id": task_id})
    assert next(events)["status"]["state"] == "input-required"
    old.call("message/send", said("Ada", taskId=task_id))
    statuses = [(event["status"]["state"], event["final"]) for event in events if event["kind"] == "status-update"]
    assert statuses == [("working", False), ("completed", True)]


def test_the_extended_card_is_valid_0_3(old):
    card = official.AgentCard.model_validate(old.call("agent/getAuthenticatedExtendedCard"))
    assert (card.url, card.description) == (old.url, "For those who sign in.")


def test_failures_keep_their_own_codes(old):
    done = old.call("message/send", said("count 1"))["id"]
    for method, params, code in [
        ("tasks/cancel", {"id": done}, -32002),
        ("tasks/get", {"id": "missing"}, -32001),
        ("message/send", said("hi", role="ROLE_USER"), -32602),
        ("message/send", said("hi", taskId=done), -32004),
        ("tasks/pushNotificationConfig/list", {"id": "missing"}, -32001),
        ("tasks/send", {}, -32601),
        ("GetTask", {"id": done}, -32009),
    ]:
        with pytest.raises(RpcError) as caught:
            old.call(method, params)
        assert caught.value.code == code, method
