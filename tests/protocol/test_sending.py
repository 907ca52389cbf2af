import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tasks.models import Event, LogLine, Task
from tests.harness.clients import send_params
from tests.protocol.conftest import refused, state, text_of

AWKWARD = "안녕 🙂 \x00 \u2028 \"'\\ </script>"


def test_a_blocking_send_returns_the_finished_task(bind):
    echo = bind("echo")
    task = echo.task("hello", messageId="m1")
    assert (state(task), text_of(task)) == ("COMPLETED", "hello")
    sent = {"messageId": "m1", "role": "ROLE_USER", "parts": [{"text": "hello"}]}
    assert task["history"] == [sent | {"taskId": task["id"], "contextId": task["contextId"]}]
    assert echo.get(task["id"]) == task


def test_values_come_back_exactly(bind):
    parts = [
        {"data": {"n": 1, "id": 9007199254740993, "huge": 10**30, "half": 0.5, "none": None}},
        *({"data": value} for value in (None, 0, False, [], "")),
        {"text": ""},
        {"text": AWKWARD, "metadata": {AWKWARD: AWKWARD}},
        {"raw": "AAEC/w==", "filename": "a.bin", "mediaType": "application/octet-stream"},
        {"url": "https://example.com/a.png", "mediaType": "image/png"},
    ]
    echo = bind("echo")
    task = echo.task(parts, metadata={"k": AWKWARD})
    for seen in (task, echo.get(task["id"])):
        assert repr(seen["artifacts"][0]["parts"]) == repr(parts)
        assert seen["history"][0]["metadata"] == {"k": AWKWARD}


@pytest.mark.parametrize("repeats", [1, 1000, 20_000])
def test_texts_of_any_length_come_back_exactly_while_a_task_waits_and_after(bind, repeats):
    chat = bind("chat")
    said = [f"#{number}\t\n{AWKWARD}" * repeats for number in (1, 2)]
    task = chat.task(said[0])
    for seen in (chat.task(said[1], taskId=task["id"]), chat.get(task["id"])):
        assert [message["parts"][0]["text"] for message in seen["history"]] == [said[0], "Question 1?", said[1]]
    for seen in (chat.task("bye", taskId=task["id"]), chat.get(task["id"])):
        assert text_of(seen) == " ".join([*said, "bye"])
        assert [message["parts"][0]["text"] for message in seen["history"][::2]] == [*said, "bye"]


def test_other_protojson_forms_are_read_and_only_the_canonical_one_written(bind):
    message = {
        "message_id": "m",
        "role": 1,
        "context_id": "c",
        "task_id": None,
        "unknown": 1,
        "parts": [{"raw": "-_8", "media_type": "a/b", "unknown": 1}],
    }
    task = bind("echo").call("SendMessage", message=message, configuration={"history_length": "1"})["task"]
    assert task["history"] == [
        {
            "messageId": "m",
            "role": "ROLE_USER",
            "parts": [{"raw": "+/8=", "mediaType": "a/b"}],
            "contextId": "c",
            "taskId": task["id"],
        }
    ]


def test_return_immediately_answers_before_the_work_is_done(bind, eventually):
    slow = bind("slow")
    task = slow.start("0.2")
    assert state(task) == "SUBMITTED"
    eventually(lambda: text_of(slow.get(task["id"])) == "done")


def test_a_quick_reply_is_a_bare_message_and_leaves_no_task(bind):
    reply = bind("reply")
    message = reply.send("hi", messageId="once")["message"]
    assert (message["role"], message["parts"]) == ("ROLE_AGENT", [{"text": "re: hi"}])
    assert message["contextId"] and "taskId" not in message
    assert reply.send("hi", messageId="once") == {"message": message}
    assert [list(event) for _, event in reply.stream("hi")] == [["message"]]
    assert reply.call("ListTasks")["totalSize"] == 0


def test_a_reply_to_an_announced_task_completes_it(bind, eventually):
    reply = bind("reply")
    late = reply.task([{"data": {"after": 1.1}}, {"text": "hi"}])
    assert (state(late), late["status"]["message"]["parts"]) == ("COMPLETED", [{"text": "re: hi"}])
    started = reply.start("hi")
    eventually(lambda: state(reply.get(started["id"])) == "COMPLETED")


@pytest.mark.parametrize(("how", "ending"), [("reject", "REJECTED"), ("fail", "FAILED")])
def test_an_agent_gives_its_reason_for_ending(bind, how, ending):
    task = bind("fail").task(f"{how} {AWKWARD}")
    assert (state(task), task["status"]["message"]["parts"]) == (ending, [{"text": AWKWARD}])


@pytest.mark.parametrize("how", ["crash", "exit"])
def test_a_traceback_is_for_the_tenant_only(bind, how):
    task = bind("fail").task(f"{how} hush\x00hush")
    assert (state(task), task["status"]["message"]["parts"]) == ("FAILED", [{"text": "The agent failed."}])
    assert "hush\\0hush" in LogLine.objects.get(task_id=task["id"]).text


def test_chunks_under_one_id_make_one_artifact(bind):
    letters, result = bind("chunks").task("go")["artifacts"]
    assert letters == {"artifactId": "letters", "name": "letters", "parts": [{"text": text} for text in "abc"]}
    assert result["parts"] == [{"text": "end"}, {"data": {"n": 1}}]


def test_a_question_is_answered_in_a_second_turn(bind):
    greet = bind("greet")
    asked = greet.task("hi")
    assert (state(asked), asked["status"]["message"]["parts"]) == ("INPUT_REQUIRED", [{"text": "Who are you?"}])
    done = greet.task("Ada", taskId=asked["id"])
    assert (done["id"], state(done), text_of(done)) == (asked["id"], "COMPLETED", "Hello, Ada!")
    assert [message["parts"][0]["text"] for message in done["history"]] == ["hi", "Who are you?", "Ada"]


def test_history_length_trims_the_answer_and_not_the_task(bind):
    greet = bind("greet")
    task_id = greet.task("Ada", taskId=greet.task("hi")["id"])["id"]
    whole = greet.get(task_id)["history"]
    assert "history" not in greet.get(task_id, historyLength=0)
    assert greet.get(task_id, historyLength=1)["history"] == whole[-1:]
    assert greet.get(task_id, historyLength=10)["history"] == whole
    assert "history" not in greet.send("hi", {"historyLength": 0})["task"]


def test_a_message_id_within_a_task_is_always_a_retry(bind):
    chat = bind("chat")
    task_id = chat.task("a", messageId="1")["id"]
    second = chat.task("b", taskId=task_id, messageId="2")
    assert chat.task("other", taskId=task_id, messageId="2") == second
    assert chat.task("a", taskId=task_id, messageId="1") == second
    done = chat.task("bye", taskId=task_id, messageId="3")
    assert text_of(done) == "a b bye"
    assert chat.task("b", taskId=task_id, messageId="2") == done
    with refused(-32004, "ended"):
        chat.task("more", taskId=task_id)


def test_a_repeated_first_message_makes_one_task_even_in_a_race(bind):
    slow = bind("slow")
    with ThreadPoolExecutor(8) as pool:
        tasks = list(pool.map(lambda _: slow.task("0.1", messageId="same"), range(8)))
    assert all(task == tasks[0] and state(task) == "COMPLETED" for task in tasks)
    assert slow.task("0", messageId="same")["id"] != tasks[0]["id"]
    assert bind(slow).task("0.1", messageId="same")["id"] != tasks[0]["id"]
    stored = Task.objects.filter(id=tasks[0]["id"])
    stored.update(created_at=stored.get().created_at - timedelta(hours=25))
    assert slow.task("0.1", messageId="same")["id"] != tasks[0]["id"]


def test_a_working_task_takes_no_message(bind):
    slow = bind("slow")
    task = slow.start("30")
    with refused(-32004, "new task in its context"):
        slow.task("hello?", taskId=task["id"])
    assert not Event.objects.filter(task_id=task["id"]).exclude(inbound="").exists()
    slow.call("CancelTask", id=task["id"])


def test_a_context_is_kept_or_made_and_must_match_the_task(bind):
    greet = bind("greet")
    task = greet.task("hi", contextId="ctx-1")
    assert task["contextId"] == "ctx-1"
    assert uuid.UUID(greet.task("hi")["contextId"])
    with refused(-32602, "message.contextId"):
        greet.task("Ada", taskId=task["id"], contextId="ctx-2")


@pytest.mark.parametrize("task_id", [str(uuid.uuid4()), "not-a-uuid", "%00"])
def test_an_unknown_task_is_not_found(bind, task_id):
    echo = bind("echo")
    for method in ("GetTask", "CancelTask", "SubscribeToTask"):
        with refused(-32001):
            echo.call(method, id=task_id)
    with refused(-32001):
        echo.task("hi", taskId=task_id)


def test_a_media_type_that_the_agent_does_not_take_is_refused(bind):
    picky = bind("picky")
    assert text_of(picky.task([{"text": "a"}, {"raw": "AA==", "mediaType": "image/png"}])) == "taken"
    with refused(-32005, "message.parts[1]"):
        picky.task([{"text": "a"}, {"raw": "AA==", "mediaType": "application/pdf"}])


def test_the_url_decides_the_tenant(bind, shared_tenant):
    echo = bind("echo")
    assert "task" in echo.call("SendMessage", tenant=shared_tenant.slug, **send_params("hi"))
    with refused(-32602, "tenant"):
        echo.call("SendMessage", tenant="another", **send_params("hi"))
