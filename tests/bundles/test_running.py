"""A deployed bundle, from its callers' side."""

import hashlib

import pytest

from tests.bundles.tools import UNRULY, WORKER, answer, deploy
from tests.harness import eventually
from tests.harness.clients import http_client


@pytest.fixture(scope="module")
def owner(platform):
    return platform.tenant()


@pytest.fixture(scope="module")
def caller(owner):
    return owner.caller(deploy(owner, {"agent.py": WORKER}))


def logged(tenant, slug="bundle"):
    return [(line["level"], line["text"]) for line in tenant.api.get(f"agents/{slug}/logs/").json()]


def test_it_ends_a_task_in_every_way_that_an_installed_handler_can(owner, caller):
    assert answer(caller.send("echo 안녕 \0")) == "안녕 \0"
    assert caller.send("reply")["message"]["parts"] == [{"text": "a message"}]
    rejected, crashed = (caller.send(text)["task"]["status"] for text in ("reject", "crash"))
    assert (rejected["state"], rejected["message"]["parts"]) == ("TASK_STATE_REJECTED", [{"text": "not today"}])
    assert (crashed["state"], crashed["message"]["parts"]) == ("TASK_STATE_FAILED", [{"text": "The agent failed."}])
    assert "ValueError: for the tenant's eyes" in logged(owner)[-1][1]


def test_it_reads_its_secrets_and_what_it_prints_is_logged(owner, caller):
    owner.api.put("agents/bundle/secrets/TOKEN/", json={"value": "sesame"}).raise_for_status()
    assert answer(caller.send("secret TOKEN")) == "sesame"
    caller.send("chatter")
    assert logged(owner)[-3:] == [
        ("INFO", "[hidden]"),
        ("INFO", "printed \x1b[31min red"),
        ("WARNING", "from a thread"),
    ]


def test_large_files_pass_out_and_in(owner, caller):
    task = caller.send("large 20")["task"]
    expected = hashlib.sha256(b"".join(bytes([number]) * 2**20 for number in range(20))).hexdigest()
    assert hashlib.sha256(http_client().get(task["artifacts"][0]["parts"][0]["url"]).content).hexdigest() == expected
    assert answer(task) == 3 * 2**20
    assert answer(caller.send("digest_of_child bundle 20")) == expected


def test_cancelling_stops_the_run_and_its_clean_up_follows(caller, server):
    task = caller.start(f"clean_up {server.url}")
    eventually(lambda: server.calls[f"/{task['id']}/gate"])
    assert caller.call("CancelTask", {"id": task["id"]})["status"]["state"] == "TASK_STATE_CANCELED"
    eventually(lambda: server.calls[f"/{task['id']}/cleaned"] == 1)


def test_a_deploy_disturbs_neither_a_running_task_nor_a_parked_one(tenant, server):
    caller = tenant.caller(deploy(tenant, {"agent.py": WORKER}))
    parked, running = caller.send("everything")["task"], caller.start(f"steps {server.url}")
    eventually(lambda: server.calls[f"/{running['id']}/gate"])
    assert deploy(tenant, {"agent.py": WORKER, "version.txt": "2"})["revision"] == 2
    eventually(lambda: answer(caller.send("version")) == "2")
    server.gate.set()
    assert eventually(lambda: answer(caller.get(running["id"]))) == "first gate last 1"
    assert set(server.calls.values()) == {1}
    done = caller.send("yes", taskId=parked["id"])["task"]
    assert answer(done) == {"answer": "yes", "seen": 1, "version": "1", "big": 2**70}
    assert "".join(part["text"] for part in done["artifacts"][0]["parts"]) == "abc"
    assert done["artifacts"][1]["parts"] == [{"raw": "AP8="}]


def test_a_task_that_kills_its_sandbox_fails_alone_while_a_neighbour_answers(tenant, caller):
    unruly = tenant.caller(deploy(tenant, {"agent.py": UNRULY}))
    tenant.api.put("agents/bundle/secrets/go/", json={"value": "no"}).raise_for_status()
    innocent = unruly.start("innocent")
    first = eventually(lambda: unruly.get(innocent["id"])["status"].get("message"))["parts"][0]["text"]
    warm = answer(caller.send("process"))
    status = unruly.send("exits")["task"]["status"]
    assert status["state"] == "TASK_STATE_FAILED"
    assert status["message"]["parts"] == [{"text": "The agent exited with status 3."}]
    assert answer(caller.send("process")) == warm
    tenant.api.put("agents/bundle/secrets/go/", json={"value": "yes"}).raise_for_status()
    assert eventually(lambda: answer(unruly.get(innocent["id"]))) == first

    # Too much for the worker to replay from its own memory.
    heavy = unruly.start("saves_much_and_exits")["id"]
    ended = eventually(lambda: unruly.get(heavy)["status"].get("message"))
    assert ended["parts"] == [{"text": "The agent exited with status 4."}]

    foreign = caller.send("echo private")["task"]["id"]
    for task_id in (foreign, innocent["id"]):
        assert unruly.send(f"name_another_task {task_id}")["task"]["status"]["state"] == "TASK_STATE_FAILED"
        assert "only the tasks that its message refers to" in logged(tenant)[-1][1]
    assert answer(unruly.send(f"name_another_task {foreign}", referenceTaskIds=[foreign])) == []
