import random
import time
import uuid

import pytest

from tests.harness import Caller, RpcError
from tests.protocol.conftest import Bound, refused, state


def test_an_empty_list_has_every_field(bind):
    assert bind("echo").call("ListTasks") == {"tasks": [], "nextPageToken": "", "pageSize": 50, "totalSize": 0}


def test_a_list_is_newest_first_and_pages_without_gaps(bind):
    echo = bind("echo")
    made = [echo.task(str(number))["id"] for number in range(7)]
    seen, token = [], ""
    for size in (3, 3, 1):
        page = echo.call("ListTasks", pageSize=3, pageToken=token)
        assert (len(page["tasks"]), page["totalSize"]) == (size, 7)
        seen, token = seen + [task["id"] for task in page["tasks"]], page["nextPageToken"]
    assert (seen, token) == (made[::-1], "")


def test_a_list_is_filtered_and_trimmed(bind):
    greet = bind("greet")
    waiting = greet.task("hi", contextId="one")
    done = greet.task("Ada", taskId=greet.task("hi", contextId="two")["id"])

    def listed(**params):
        return greet.call("ListTasks", **params)["tasks"]

    assert listed(contextId="one") == listed(status="TASK_STATE_INPUT_REQUIRED") == listed(status=6) == [waiting]
    assert listed(statusTimestampAfter=done["status"]["timestamp"], includeArtifacts=True) == [done]
    assert listed(includeArtifacts=True)[1] == waiting | {"artifacts": []}
    assert [sorted(task) for task in listed(historyLength=0)] == [["contextId", "id", "status"]] * 2


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("pageSize", 0),
        ("pageSize", 101),
        ("historyLength", -1),
        ("status", "RUNNING"),
        ("pageToken", "nonsense"),
        ("statusTimestampAfter", "yesterday"),
        ("includeArtifacts", "maybe"),
        ("contextId", "a\x00b"),
    ],
)
def test_a_wrong_filter_is_named(bind, field, value):
    with refused(-32602, field):
        bind("echo").call("ListTasks", **{field: value})


def test_another_callers_task_looks_missing(bind):
    owner = bind("greet")
    task = owner.task("hi", contextId="shared")
    elsewhere = bind("greet")
    for outsider in (bind(owner), elsewhere):
        for method in ("GetTask", "CancelTask", "SubscribeToTask"):
            with pytest.raises(RpcError) as foreign:
                outsider.call(method, id=task["id"])
            with pytest.raises(RpcError) as missing:
                outsider.call(method, id=str(uuid.uuid4()))
            assert foreign.value.error == missing.value.error
        with refused(-32001):
            outsider.task("Eve", taskId=task["id"], messageId=task["history"][0]["messageId"])
        assert outsider.call("ListTasks", contextId="shared")["totalSize"] == 0
    assert owner.get(task["id"]) == task


def test_for_anonymous_callers_the_id_is_the_right(bind):
    known = bind("greet", access="public")
    anonymous = Bound(Caller(known.caller.url), known.rest)
    theirs, ours = known.task("hi"), anonymous.task("hi", messageId="same")
    assert anonymous.get(ours["id"]) == ours
    assert anonymous.task("hi", messageId="same")["id"] != ours["id"]
    assert (
        anonymous.call("ListTasks")["tasks"]
        == anonymous.call("ListTasks", contextId=theirs["contextId"])["tasks"]
        == []
    )
    assert anonymous.call("ListTasks", contextId=ours["contextId"])["tasks"] == [ours]
    with refused(-32001):
        anonymous.get(theirs["id"])
    with refused(-32001):
        known.get(ours["id"])
    with refused(-32602, "UUID"):
        anonymous.task("hi", contextId="ctx-1")


def test_an_agent_is_private_by_default(bind):
    url = bind("echo").caller.url
    for response in (Caller(url).http.post(url, json={}), Caller(url).http.get(f"{url}/tasks")):
        assert (response.status_code, response.headers["www-authenticate"][:6]) == (401, "Bearer")


@pytest.mark.parametrize(
    ("handler", "before"), [("slow", None), ("slow", "WORKING"), ("nap", "WORKING"), ("greet", "INPUT_REQUIRED")]
)
def test_cancelling_ends_a_task_at_once_and_twice_is_the_same(bind, eventually, handler, before):
    agent = bind(handler)
    task_id = agent.start("600")["id"]
    eventually(lambda: before in (None, state(agent.get(task_id))))
    cancelled = agent.call("CancelTask", id=task_id)
    assert state(cancelled) == "CANCELED"
    assert agent.call("CancelTask", id=task_id) == agent.get(task_id) == cancelled


def test_a_cancel_that_races_the_ending_agrees_with_it(bind):
    slow, chance = bind("slow"), random.Random(1)
    for _ in range(25):
        task_id = slow.start("0.005")["id"]
        time.sleep(chance.uniform(0, 0.015))
        try:
            ending = state(slow.call("CancelTask", id=task_id))
        except RpcError as error:
            assert error.code == -32002
            ending = "COMPLETED"
        states = [state(event["statusUpdate"]) for _, event in slow.subscribe(task_id, 1) if "statusUpdate" in event]
        assert [name for name in states if name != "WORKING"] == [ending] == [state(slow.get(task_id))]
