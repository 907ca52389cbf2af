import hashlib

from django.db import connection

from tasks import control
from tasks.models import Event, JournalEntry, LogLine, Task
from tests.durable.conftest import durable, reaches, said
from tests.harness import eventually
from tests.harness.clients import http_client
from tests.protocol.conftest import Bound, assert_whole, state, text_of

outsider = http_client()


def parked(task_id):
    eventually(Task.objects.filter(id=task_id, run_state="parked").exists)


def test_a_run_parks_for_an_answer_and_a_timer_and_repeats_no_step(tenant, notes):
    agent = durable(tenant, "approval")
    task = agent.task(notes.parts(sleep=1.2))
    assert task["status"]["message"]["metadata"]["answerSchema"]["required"] == ["ok"]
    parked(task["id"])
    again = agent.task([{"data": {"ok": "perhaps"}}], taskId=task["id"])
    assert state(again) == "INPUT_REQUIRED" and "$.ok" in said(again) and "File 42?" in said(again)
    agent.start('{"ok": true}', taskId=task["id"])
    assert text_of(reaches(agent, task["id"])) == "True Claim(total=42, receipt=b'read')"
    assert notes.lines == ["read"]
    sleep = JournalEntry.objects.get(task_id=task["id"], kind="sleep")
    assert sleep.ended >= sleep.started + 1.19


def test_a_question_times_out(tenant, notes):
    agent = durable(tenant, "approval")
    for timeout in (0.2, 1.1):
        assert text_of(reaches(agent, agent.task(notes.parts(timeout=timeout))["id"])) == "no answer"


def test_a_credential_is_sealed_and_stays_out_of_the_history(tenant):
    agent = durable(tenant, "signin")
    task = agent.task("hi")
    assert state(task) == "AUTH_REQUIRED"
    agent.task("hunter2", taskId=task["id"], messageId="credential")
    assert said(agent.task("hunter2", taskId=task["id"], messageId="credential")) == "Go on?"
    done = agent.task("yes", taskId=task["id"])
    assert text_of(done) == hashlib.sha256(b"hunter2").hexdigest()
    with connection.cursor() as cursor:
        for table, column in (("task", "id"), ("event", "task_id"), ("journalentry", "task_id")):
            cursor.execute(f"SELECT * FROM tasks_{table} WHERE {column} = %s", [task["id"]])
            assert "hunter2" not in repr(cursor.fetchall())


def test_a_stream_stays_open_for_a_credential_that_comes_out_of_band(tenant):
    agent = durable(tenant, "signin")
    task = agent.task("hi")
    with agent.open("SubscribeToTask", {"Last-Event-ID": "1"}, id=task["id"]) as events:
        seen = [next(events) for _ in range(3)]
        assert outsider.post(said(task).split()[-1], json={"token": "t"}).status_code == 200
        assert_whole([*seen, *events], agent.get(task["id"]))
    assert text_of(agent.task("yes", taskId=task["id"])) == hashlib.sha256(b"t").hexdigest()


def test_a_callback_url_delivers_once_to_whoever_knows_it(tenant, notes):
    agent = durable(tenant, "outsourced")
    task_id = agent.start(notes.parts())["id"]
    parked(task_id)
    (url,) = notes.lines
    assert outsider.post(url[:-4] + "AAAA", json={}).status_code == 404
    assert outsider.get(url).status_code == 405
    assert outsider.post(url, content="{", headers={"Content-Type": "application/json"}).status_code == 400
    assert [outsider.post(url, json={"n": number}).status_code for number in (1, 2)] == [200, 200]
    assert reaches(agent, task_id)["artifacts"][0]["parts"] == [{"data": {"n": 1}}]
    assert notes.lines == [url]

    cancelled = agent.start(notes.parts())["id"]
    parked(cancelled)
    agent.call("CancelTask", id=cancelled)
    assert outsider.post(notes.lines[1], json={}).status_code == 410


def test_a_wait_that_lost_a_race_loses_again_on_replay(tenant):
    agent = durable(tenant, "race")
    task_id = agent.task("go")["id"]
    eventually(lambda: "Slow?" in repr(agent.get(task_id)["status"]))
    parked(task_id)
    assert text_of(agent.task("late", taskId=task_id)) == "slept late"


def test_an_answer_reaches_a_run_that_is_still_in_a_step(tenant, notes):
    agent = durable(tenant, "asks_while_working")
    task_id = agent.task(notes.parts())["id"]
    agent.start("Ada", taskId=task_id)
    eventually(lambda: "Ada" in notes.words)
    notes.open("work")
    assert text_of(reaches(agent, task_id)) == "Ada"
    assert notes.words.count("work") == 1


def test_a_status_does_not_replace_an_open_question(tenant, notes):
    agent = durable(tenant, "asks_while_working")
    task_id = agent.task(notes.parts())["id"]
    notes.open("work")
    parked(task_id)
    assert notes.words == ["work", "after"] and said(agent.get(task_id)) == "Name?"


def test_children_run_side_by_side_and_their_questions_reach_the_caller(tenant):
    for slug in ("echo", "greet", "fail"):
        tenant.agent(f"tests.handlers.basic:{slug}", slug)
    agent = durable(tenant, "parent")

    def call(*calls):
        return agent.task([{"data": {"calls": calls}}])

    task = call(["echo", "a"], ["greet", "hi"], ["echo", "b"])
    assert said(task) == "Who are you?"
    assert text_of(agent.task("Ada", taskId=task["id"])) == "a + Hello, Ada! + b"
    assert set(Task.objects.filter(parent_id=task["id"]).values_list("owner", flat=True)) == {
        Task.objects.get(id=task["id"]).owner
    }
    assert text_of(call(["fail", "reject no way"])) == "failed: fail ended as REJECTED. no way"
    assert text_of(call(["nobody", "hi"])) == "failed: There is no agent 'nobody'."


def test_calls_nest_only_so_deep(tenant):
    assert text_of(durable(tenant, "recursive").task("0")) == "8: Calls may nest 8 deep."


def test_children_are_cancelled_with_their_parent(tenant):
    tenant.agent("tests.handlers.basic:nap", "nap")
    agent = durable(tenant, "parent")
    task_id = agent.start([{"data": {"calls": [["nap", "600"], ["nap", "600"]]}}])["id"]
    children = Task.objects.filter(parent_id=task_id)
    eventually(lambda: children.count() == 2)
    agent.call("CancelTask", id=task_id)
    eventually(lambda: children.filter(state="TASK_STATE_CANCELED").count() == 2)


def test_clean_up_runs_after_a_cancel_whether_parked_or_running(tenant, notes):
    agent = durable(tenant, "booking")
    for parks, before in ((True, ["book"]), (False, ["book", "wait"])):
        notes.path.unlink(missing_ok=True)
        task_id = agent.start(notes.parts(parks=parks))["id"]
        parked(task_id) if parks else notes.reached("wait")
        cancelled = agent.call("CancelTask", id=task_id)
        eventually(Task.objects.filter(id=task_id, run_state="done").exists)
        assert notes.words == [*before, "unbook flight", "unbook hotel"]
        assert agent.get(task_id) == cancelled


def test_a_handler_knows_its_caller_and_context_and_nobody_elses(tenant):
    ours = durable(tenant, "knowing")
    theirs = Bound(tenant.caller(ours.caller.agent))
    secret = tenant.api.put(f"agents/{ours.caller.agent.slug}/secrets/API_KEY/", json={"value": "s3"})
    assert secret.is_success, secret.text
    foreign, first = theirs.task("theirs", contextId="c"), ours.task("first", contextId="c")
    message = {"messageId": "m", "role": 1, "parts": [{"text": "second"}], "contextId": "c"}
    message["referenceTaskIds"] = [foreign["id"], first["id"], "missing"]
    options = {"metadata": {"k": 1}, "configuration": {"acceptedOutputModes": ["text/html"]}}
    task = ours.call("SendMessage", message=message, **options)["task"]
    assert task["artifacts"][0]["parts"][0]["data"] == {
        "visits": 2,
        "turns": ["first"],
        "referenced": [first["id"]],
        "caller": ours.caller.client["clientId"],
        "ids": [task["id"], "c"],
        "metadata": {"k": 1},
        "modes": ["text/html"],
        "secret": "s3",
    }
    assert list(LogLine.objects.filter(task_id=task["id"]).values_list("level", "text")) == [("INFO", "visit 2")]


def test_a_full_log_still_takes_the_traceback(tenant):
    lines = list(LogLine.objects.filter(task_id=durable(tenant, "chatty").task("go")["id"]).order_by("id"))
    assert sum(len(line.text) for line in lines) < 1.1 * 2**20
    assert "log is full" in lines[-2].text and "the end" in lines[-1].text


def test_a_failed_task_runs_again_from_its_failed_step(tenant, notes):
    agent = durable(tenant, "flaky")
    failed = agent.task("yes", taskId=agent.task(notes.parts())["id"])
    assert state(failed) == "FAILED"
    notes.open("pay")
    again = reaches(agent, control.rerun(Task.objects.get(id=failed["id"])))
    assert (text_of(again), notes.lines) == ("draft yes", ["prepare"])
    assert control.purge(Task.objects.filter(id=failed["id"])) == 1
    assert not (Event.objects.filter(task_id=failed["id"]) or JournalEntry.objects.filter(task_id=failed["id"]))


def test_a_deadline_fails_a_task_wherever_it_is(tenant):
    agents = [Bound(tenant.caller(f"tests.handlers.basic:{name}", deadlineSeconds=1)) for name in ("slow", "nap")]
    for agent, task in [(agent, agent.start("600")) for agent in agents]:
        assert "deadline" in said(reaches(agent, task["id"], "FAILED"))
