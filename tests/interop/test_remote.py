"""The `remote` runtime, in front of the official servers and of our own agents."""

import pytest

from a2a_platform.protocol.types import merge_artifact
from tasks.models import Task
from tests.harness import free_port
from tests.harness.clients import send_params
from tests.interop.reading import HALF, SERVERS, TEN, chunks, ending, result, text_of, unique

CONCIERGE = "tests.handlers.interop:concierge"


@pytest.fixture(params=SERVERS, ids="-".join)
def relayed(request, official_servers, tenant):
    version, name = request.param
    server = official_servers[version]
    return server, tenant.caller(runtime="remote", config=server.config(name))


@pytest.fixture
def caller(official, tenant):
    return tenant.caller(runtime="remote", config=official.config())


def test_chunks_arrive_once_and_the_remote_agent_sees_nothing_of_the_caller(relayed, eventually):
    server, caller = relayed
    text, name = unique("hold")
    events = []
    for event in caller.events("SendStreamingMessage", send_params(text)):
        events.append(event)
        if text_of(*(chunk["artifact"] for chunk in chunks(events))) == HALF:
            server.release(name)
    assert text_of(*(chunk["artifact"] for chunk in chunks(events))) == TEN
    assert ending(events[-1]["statusUpdate"]) == ("COMPLETED", "Counted.")
    (seen,) = server.messages(text)
    assert caller.client["apiKey"] not in str(seen) and events[0]["task"]["id"] not in str(seen)
    assert seen["task"] not in str(events) and seen["context"] not in str(events)


def test_a_question_is_relayed_and_its_artifact_goes_on(relayed):
    _, caller = relayed
    task = caller.send("ask")["task"]
    assert ending(task) == ("INPUT_REQUIRED", "Your name?")
    task = caller.send("Ada", taskId=task["id"])["task"]
    assert (ending(task), result(task)) == (("COMPLETED", ""), "Welcome. Hello, Ada.")


def test_a_cancel_is_relayed(relayed, eventually):
    server, caller = relayed
    text, _ = unique("hold")
    task = caller.start(text)
    eventually(lambda: result(caller.get(task["id"])) == HALF)
    caller.call("CancelTask", {"id": task["id"]})
    eventually(lambda: server.messages(text)[0]["task"] in server.cancelled())


def test_a_task_is_cancelled_although_its_id_never_came(official, caller, eventually):
    text, name = unique("late")
    task = caller.start(text)
    (seen,) = eventually(lambda: official.messages(text))
    caller.call("CancelTask", {"id": task["id"]})
    official.release(name)
    eventually(lambda: seen["task"] in official.cancelled())


@pytest.mark.parametrize(
    ("text", "expected"), [("fail", ("FAILED", "No.")), ("reject", ("REJECTED", "No.")), ("crash", ("FAILED", ""))]
)
def test_endings_are_relayed(caller, text, expected):
    assert ending(caller.send(text)["task"]) == expected


def test_a_bare_message_stays_one(caller):
    assert text_of(caller.send("reply 안녕")["message"]) == "안녕"


def test_authorization_that_reaches_the_remote_agent_directly_is_noticed(official, caller, eventually):
    text, name = unique("authorize")
    task = caller.send(text)["task"]
    assert ending(task) == ("AUTH_REQUIRED", "Sign in.")
    official.release(name)
    eventually(lambda: caller.state(task["id"]) == "TASK_STATE_COMPLETED")
    assert result(caller.get(task["id"])) == TEN


def test_contexts_and_references_are_mapped_for_each_caller(official, tenant, caller):
    texts = [unique("count")[0] for _ in range(3)]
    first = caller.send(texts[0], contextId="shared")["task"]
    caller.send(texts[1], contextId="shared", referenceTaskIds=[first["id"]])
    tenant.caller(caller.agent).send(texts[2], contextId="shared")
    one, two, other = (official.messages(text)[0] for text in texts)
    assert one["context"] == two["context"] != other["context"]
    assert two["references"] == [one["task"]]


def test_the_card_is_imported_but_names_only_us(official, caller):
    card = caller.http.get(f"{caller.url}/.well-known/agent-card.json")
    assert (card.json()["name"], card.json()["skills"][0]["id"]) == ("Official", "count")
    assert official.url not in card.text


def test_run_call_reaches_a_remote_agent(official, tenant):
    remote = tenant.agent(runtime="remote", config=official.config())
    assert result(tenant.caller(CONCIERGE).send(f"call {remote.slug}")["task"]) == TEN


def in_front_of_ours(tenant, inner, **config):
    client = tenant.client(inner)
    return {"url": inner.url, "clientId": client["clientId"], "clientSecret": client["clientSecret"], **config}


@pytest.mark.parametrize("binding", ["jsonrpc", "rest", "0.3"])
def test_our_own_agent_can_be_remote_with_oauth(tenant, binding):
    config = in_front_of_ours(tenant, tenant.agent(CONCIERGE), binding=binding)
    caller = tenant.caller(runtime="remote", config=config)
    assert result(caller.send("Ada", taskId=caller.send("ask")["task"]["id"])["task"]) == "Hello, Ada."
    assert result(caller.send("code", taskId=caller.send("authorize")["task"]["id"])["task"]) == "code"


def test_what_the_remote_agent_refuses_is_rejected_or_asked_again(tenant):
    inner = tenant.agent(CONCIERGE, card={"defaultInputModes": ["text/plain"]})
    caller = tenant.caller(
        runtime="remote", config=in_front_of_ours(tenant, inner), card={"defaultInputModes": ["*/*"]}
    )
    image = [{"raw": "AA==", "mediaType": "image/png"}]
    state, reason = ending(caller.send(image)["task"])
    assert state == "REJECTED" and "image/png" in reason

    task_id = caller.send("ask")["task"]["id"]
    state, question = ending(caller.send(image, taskId=task_id)["task"])
    assert state == "INPUT_REQUIRED" and "image/png" in question and question.endswith("Your name?")
    assert result(caller.send("Ada", taskId=task_id)["task"]) == "Hello, Ada."


def test_a_stored_file_reaches_the_remote_agent_as_bytes(tenant):
    remote = tenant.agent(runtime="remote", config=in_front_of_ours(tenant, tenant.agent(CONCIERGE)))
    assert result(tenant.caller(CONCIERGE).send(f"pass {remote.slug}")["task"]) == "2000000"


def test_a_task_is_parked_while_it_waits_to_try_again(official, tenant, eventually):
    caller = tenant.caller(runtime="remote", config={**official.config(), "headers": {"X-Busy": "20"}})
    task = Task.objects.filter(id=caller.start("count")["id"])
    eventually(task.filter(run_state="parked").exists)
    assert caller.call("CancelTask", {"id": task.get().id})["status"]["state"] == "TASK_STATE_CANCELED"


def test_a_failure_tells_the_caller_nothing_of_where_the_agent_is(official, tenant):
    wrong_key = tenant.caller(runtime="remote", config={**official.config(), "apiKey": "wrong"})
    assert ending(wrong_key.send("count")["task"]) == ("FAILED", "The remote agent failed.")
    nowhere = {"endpointUrl": f"http://127.0.0.1:{free_port()}/", "startSeconds": 0}
    down = tenant.caller(runtime="remote", config=official.config() | nowhere)
    assert ending(down.send("count")["task"]) == ("FAILED", "The remote agent could not be reached.")


def test_agents_that_lead_back_to_each_other_stop(tenant, eventually):
    agent = tenant.agent(CONCIERGE, slug="loop")
    config = {"url": agent.url, "apiKey": tenant.client(agent)["apiKey"]}
    tenant.api.patch("agents/loop/", json={"runtime": "remote", "config": config}).raise_for_status()
    caller = tenant.caller(agent)
    # The old revision, which replies with a message, may be served for a moment more.
    state, reason = ending(eventually(lambda: caller.send("hi").get("task")))
    assert state == "REJECTED" and "loop" in reason


def test_killing_the_worker_in_mid_stream_leaves_one_remote_task_and_no_text_doubled(
    launch, official_servers, eventually
):
    platform = launch({"A2A_LEASE_SECONDS": "2"})
    tenant = platform.tenant()
    cases = []
    for version, name in SERVERS:
        server, (text, gate) = official_servers[version], unique("hold")
        caller = tenant.caller(runtime="remote", config=server.config(name))
        cases.append((server, text, gate, caller, caller.start(text)["id"]))
    eventually(lambda: all(result(caller.get(task_id)) == HALF for *_, caller, task_id in cases))

    platform.workers[0].kill()
    # One task ends while nobody is listening.
    cases[1][0].release(cases[1][2])
    platform.start()

    for server, text, gate, caller, task_id in cases:
        artifacts = {}
        for event in caller.events("SubscribeToTask", {"id": task_id}, {"Last-Event-ID": "1"}):
            for chunk in chunks([event]):
                merge_artifact(artifacts, chunk)
                assert TEN.startswith(text_of(*artifacts.values()))
                if not chunk.get("append") and text_of(chunk["artifact"]) == HALF:
                    server.release(gate)
        assert text_of(*artifacts.values()) == result(caller.get(task_id)) == TEN
        assert len(server.messages(text)) == 1
