import os
import signal
import threading

import pytest

from tests.durable.conftest import Notes, durable, reaches, said
from tests.harness import eventually
from tests.protocol.conftest import Bound, assert_whole, state, text_of

QUICK = {"A2A_LEASE_SECONDS": "1.5", "A2A_GRACE_SECONDS": "3"}


@pytest.fixture(scope="module")
def site(launch_for_module):
    return launch_for_module(QUICK, workers=2)


@pytest.fixture(scope="module")
def owner(site):
    return site.tenant()


def worker_of(site, pid):
    return next(node for node in site.workers if pid in (node.pid, *(child.pid for child in node.children())))


def test_after_kill_9_a_task_resumes_and_repeats_no_finished_step(site, owner, tmp_path):
    notes = {name: Notes(tmp_path / name) for name in ("gated", "careful", "resumable")}
    agents = {name: durable(owner, name) for name in notes}
    ids = {name: agents[name].start(notes[name].parts())["id"] for name in notes}
    for name, gate in (("gated", "second"), ("careful", "charge"), ("resumable", "copy")):
        notes[name].reached(gate)
    for worker in site.workers:
        worker.kill()
    site.start()
    notes["gated"].reached("second", times=2)
    notes["gated"].open("second")
    done = {name: reaches(agents[name], ids[name]) for name in notes}

    assert notes["gated"].words == ["first", "second", "second", "third"]
    assert text_of(done["gated"]) == "once upon a time"
    assert [message["parts"] for message in done["gated"]["history"][1:]] == [[{"text": "past the first"}]]
    assert_whole(agents["gated"].subscribe(ids["gated"], after=1), done["gated"])
    assert (text_of(done["careful"]), notes["careful"].words) == ("unknown", ["charge"])
    assert done["resumable"]["artifacts"][0]["parts"] == [{"data": {"row": 500}}]


def test_sigterm_lets_a_step_finish_and_hands_the_task_over(site, owner, notes):
    agent = durable(owner, "two_gates")
    task_id = agent.start(notes.parts())["id"]
    first = notes.reached("one")
    worker = worker_of(site, first)
    stopping = threading.Thread(target=worker.stop)
    stopping.start()
    eventually(lambda: "handing its tasks over" in site.logs())
    notes.open("one")
    stopping.join()
    site.start()
    assert notes.reached("two") != first
    notes.open("two")
    assert (text_of(reaches(agent, task_id)), notes.words) == ("through", ["one", "two"])


@pytest.mark.cluster
def test_a_frozen_worker_that_wakes_writes_nothing_and_starts_no_step(site, owner, notes):
    agent = durable(owner, "gated")
    task_id = agent.start(notes.parts())["id"]
    frozen = notes.reached("second")
    os.kill(frozen, signal.SIGSTOP)
    try:
        notes.reached("second", times=2)
        notes.open("second")
        done = reaches(agent, task_id)
    finally:
        os.kill(frozen, signal.SIGCONT)
    eventually(lambda: site.sql("SELECT count(*) FROM tasks_lease WHERE expires_at > now()") == [(2,)])
    assert agent.get(task_id) == done and notes.words.count("third") == 1


@pytest.mark.tracebacks
def test_a_task_that_kills_its_worker_fails_alone(launch, tmp_path):
    site = launch(QUICK | {"A2A_SILENCE_SECONDS": "3"}, supervised=True)
    tenant = site.tenant()
    innocent, killer, hog = (durable(tenant, name) for name in ("two_gates", "killer", "hog"))
    environment = tenant.caller("tests.handlers.families:python_path")
    before = text_of(environment.send("?")["task"])
    notes = Notes(tmp_path / "innocent")
    bystander = innocent.start(notes.parts())["id"]
    notes.reached("one")
    guilty = killer.start("go")["id"]
    eventually(lambda: site.sql(f"SELECT 1 FROM tasks_task WHERE id = '{guilty}' AND run_state = 'done'"), 90)
    assert (state(killer.get(guilty)), said(killer.get(guilty))) == (
        "FAILED",
        "The task crashed the process that ran it.",
    )
    notes.open("one")
    notes.open("two")
    assert text_of(reaches(innocent, bystander)) == "through"
    assert text_of(environment.send("?")["task"]) == before

    silent = hog.start(Notes(tmp_path / "hog").parts())["id"]
    eventually(lambda: site.sql(f"SELECT 1 FROM tasks_task WHERE id = '{silent}' AND run_state = 'done'"), 90)
    assert text_of(hog.get(silent)) == "freed"


@pytest.mark.cluster
def test_a_task_and_its_stream_outlive_the_brokers_and_the_layers_expiry(launch):
    site = launch({"DJANGO_SETTINGS_MODULE": "tests.durable.short_expiry"}, workers=2)
    count = Bound(site.tenant().caller("tests.handlers.basic:count"))
    events = count.stream([{"data": {"chunks": 8, "pause": 0.5}}])
    task = count.get(events[0][1]["task"]["id"])
    assert_whole(events, task)
    assert text_of(task) == "0 1 2 3 4 5 6 7 "
    # One claim and one ending, so it was never given to a second run.
    assert site.sql("SELECT fence FROM tasks_task") == [(2,)]


VERSIONS = """
from a2a_platform.sdk import agent

@agent
async def kept(run):
    {before}
    answer = await run.ask("Colour?")
    return {result}

@agent
async def reworded(run):
    return (await run.ask({question!r})).text

@agent
async def {name}(run):
    return (await run.ask("Here?")).text
"""


def test_parked_tasks_finish_on_new_code_or_are_held_until_it_fits(launch, tmp_path):
    def deploy(**fields):
        (tmp_path / "changing.py").write_text(VERSIONS.format(**fields))

    old = {"before": "", "result": "answer.text", "question": "Delete the draft?", "name": "removed"}
    deploy(**old)
    site = launch(
        QUICK | {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1", "A2A_AGENT_MODULES": "changing"}
    )
    tenant = site.tenant()
    agents = [Bound(tenant.caller(f"changing:{name}")) for name in ("kept", "reworded", "removed")]
    ids = [agent.task("hi")["id"] for agent in agents]

    new_step = "extra = await run.step('new', str.upper, 'new ')"
    deploy(before=new_step, result="extra + answer.text", question="Delete everything?", name="renamed")
    site.restart()
    for agent, task_id in zip(agents, ids, strict=True):
        agent.start("yes", taskId=task_id)
    assert text_of(reaches(agents[0], ids[0])) == "NEW yes"
    held = "SELECT held_reason FROM tasks_task WHERE run_state = 'held' ORDER BY created_at"
    reworded, removed = eventually(lambda: len(rows := site.sql(held)) == 2 and rows)
    assert "another question" in reworded[0] and "removed" in removed[0]

    deploy(**old)
    site.restart()
    assert [text_of(reaches(agents[index], ids[index])) for index in (1, 2)] == ["yes", "yes"]
