"""Tasks that could be left waiting for something that will never come."""

from concurrent.futures import ThreadPoolExecutor

import httpx

from a2a_platform.tenants.models import Tenant
from tasks import control
from tasks.models import Task
from tests.durable.conftest import durable, reaches, said
from tests.harness import eventually
from tests.protocol.conftest import Bound, state, text_of


def family(tenant, handler):
    return Bound(tenant.caller(f"tests.handlers.families:{handler}"))


def calling(tenant, handler):
    parent = durable(tenant, "parent")
    return parent, parent.task([{"data": {"calls": [[tenant.agent(f"tests.handlers.{handler}").slug, "hi"]]}}])


def test_a_parent_goes_on_when_its_child_is_authorised_out_of_band(tenant):
    parent, task = calling(tenant, "families:authorised")
    assert state(task) == "AUTH_REQUIRED"
    httpx.post(said(task), content="granted", headers={"Content-Type": "text/plain"}, trust_env=False)
    assert text_of(reaches(parent, task["id"])) == "granted"


def test_a_parent_withdraws_a_question_that_its_child_has_given_up(tenant):
    parent, task = calling(tenant, "families:impatient")
    assert text_of(reaches(parent, task["id"])) == "unanswered"


def test_a_parent_hears_that_its_child_was_deleted(tenant):
    parent = durable(tenant, "parent")
    task = parent.start([{"data": {"calls": [[tenant.agent("tests.handlers.basic:nap").slug, "3600"]]}}])
    children = Task.objects.filter(parent_id=task["id"])
    eventually(children.filter(run_state="parked").exists)
    control.purge(children)
    assert text_of(reaches(parent, task["id"])) == "failed: The child task was deleted."


def test_deleting_a_parent_cancels_its_child(tenant):
    _, task = calling(tenant, "basic:greet")
    child = Task.objects.get(parent_id=task["id"])
    control.purge(Task.objects.filter(id=task["id"]))
    assert Task.objects.get(id=child.id).state == "TASK_STATE_CANCELED"


def test_a_rerun_keeps_a_call_in_which_the_child_asked(tenant, notes):
    parent = family(tenant, "calls_then_pays")
    task = parent.task([{"text": tenant.agent("tests.handlers.basic:greet").slug}, *notes.parts()])
    assert state(parent.task("Ada", taskId=task["id"])) == "FAILED"
    notes.open("pay")
    assert text_of(reaches(parent, control.rerun(Task.objects.get(id=task["id"])))) == "Hello, Ada!"


def test_a_rerun_asks_again_what_timed_out(tenant):
    agent = family(tenant, "needs_an_answer")
    task = reaches(agent, agent.task("hi")["id"], "FAILED")
    again = control.rerun(Task.objects.get(id=task["id"]))
    assert said(reaches(agent, again, "INPUT_REQUIRED")) == "Quick?"


def test_a_stored_file_in_a_message_is_a_link(tenant):
    child = tenant.agent("tests.handlers.durable:large")
    agent = family(tenant, "forwards_a_file")
    events = agent.stream([{"text": child.slug}, {"data": {"size": 2_000_000, "as": "result"}}])
    task = agent.get(events[0][1]["task"]["id"])
    assert "a2a-file:" not in str([events, task])
    assert len(httpx.get(task["status"]["message"]["parts"][0]["url"], trust_env=False).content) == 2_000_000


def test_an_exception_may_be_the_reason_for_an_ending(tenant):
    agent = family(tenant, "blames")
    assert "invalid literal" in said(reaches(agent, agent.start("x")["id"], "FAILED"))


def test_a_branch_that_fails_on_replay_lets_the_others_catch_up_first(tenant):
    agent = family(tenant, "grouped")
    task = agent.task("go")
    eventually(Task.objects.filter(id=task["id"], run_state="parked").exists)
    agent.start("yes", taskId=task["id"])
    assert text_of(reaches(agent, task["id"])) == "caught"


def test_many_children_may_each_ask_several_questions(tenant):
    parent, slug = durable(tenant, "parent"), tenant.agent("tests.handlers.basic:chat").slug
    task = parent.task([{"data": {"calls": [[slug, "hi"]] * 3}}])
    while state(task) == "INPUT_REQUIRED":
        task = parent.task("more" if said(task) == "Question 1?" else "bye", taskId=task["id"])
    assert text_of(task) == " + ".join(["hi more bye"] * 3)


def test_children_that_start_together_do_not_pass_the_quota(tenant):
    Tenant.objects.filter(slug=tenant.slug).update(max_active_tasks=5)
    parent = family(tenant, "fans_out")
    task = parent.task(tenant.agent("tests.handlers.tenants:busy").slug)
    children = Task.objects.filter(parent_id=task["id"]).count()
    parent.task("yes", taskId=task["id"])
    assert 0 < children <= 5


def test_changes_to_one_memory_that_arrive_together_are_all_kept(tenant):
    agent, keys = family(tenant, "remembers"), "abcdefgh"

    def say(text, times=1):
        return agent.task([{"text": text}, {"data": times}], contextId="shared")

    with ThreadPoolExecutor(9) as pool:
        too_large = pool.submit(say, "z=z", 300_000)
        list(pool.map(say, [f"{key}={key}\0" for key in keys]))
    assert state(too_large.result()) == "FAILED"
    say("a=-")
    remembered = say(" ".join(f"{keys}z"))["artifacts"][0]["parts"][0]["data"]
    assert remembered == [None, *(f"{key}\0" for key in keys[1:]), None]


def test_a_retried_step_takes_back_what_it_appended(tenant):
    parts = family(tenant, "appends_twice").task("go")["artifacts"][0]["parts"]
    assert [part["text"] for part in parts] == ["a", "b", "c"]
