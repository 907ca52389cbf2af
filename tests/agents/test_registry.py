import secrets
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.test import override_settings
from django.utils import timezone

from a2a_platform import celery
from a2a_platform.tenants.models import AuditEntry
from agents import freshness
from agents.models import Agent, Revision
from agents.runtimes import ConfigError, HandlerMissing, Place, installed
from tasks import doorbell
from tasks.models import Task
from tests.agents.conftest import CARD, EXPENSES, errors
from tests.handlers.agents import second
from tests.harness import RpcError
from tests.harness.clients import send_params

FIRST, SECOND = "tests.handlers.agents:first", "tests.handlers.agents:second"


def answer(caller, task):
    return caller.send("yes", taskId=task["id"])["task"]["artifacts"][0]["parts"][0]["text"]


def actions(tenant):
    entries = AuditEntry.objects.filter(tenant__slug=tenant.slug, action__startswith="agent.").order_by("id")
    return list(entries.values_list("action", flat=True))


def test_an_agent_is_private_and_callable_as_soon_as_it_is_registered(tenant):
    caller = tenant.caller(EXPENSES, slug="expenses")
    assert (caller.agent["access"], caller.agent["revision"], caller.agent["url"]) == ("private", 1, caller.url)
    assert caller.send("hi")["task"]["status"]["state"] == "TASK_STATE_COMPLETED"


def test_a_wrong_definition_is_refused_by_field_and_leaves_nothing(tenant):
    tenant.agent(EXPENSES, "taken")
    good = {"slug": "new", "runtime": "installed", "config": {"handler": EXPENSES}}
    for field, values in {
        "slug": ["taken", "", "Upper", "a/b", "a\0", "x" * 64, 7, None],
        "runtime": ["base", "__init__", None],
        "config": [[], {"handler": "tests.handlers.agents:invalid"}],
        "access": ["open"],
        "maxRunning": [0, True, "1", 2**40],
        "acess": ["public"],
    }.items():
        for value in values:
            assert list(errors(tenant.api.post("agents/", json=good | {field: value}))) == [field]
    assert [agent["slug"] for agent in tenant.api.get("agents/").json()["results"]] == ["taken"]


@pytest.mark.once
def test_only_a_listed_modules_agents_can_be_registered(tenant):
    members = ("system", "undecorated", "_private", "agent", "expenses.handler", "__builtins__", "\0")
    for handler in ("os:system", "expenses", *(f"tests.handlers.agents:{name}" for name in members)):
        body = {"slug": "a", "runtime": "installed", "config": {"handler": handler}}
        assert list(errors(tenant.api.post("agents/", json=body))) == ["config.handler"]
    listed = {item["handler"]: item["card"] for item in tenant.api.get("handlers/").json()}
    assert listed[EXPENSES]["name"] == "Expenses"
    assert "tests.handlers.agents:undecorated" not in listed


@pytest.mark.once
async def test_a_module_for_one_tenant_is_not_even_imported_for_another(tmp_path, monkeypatch):
    module = f"own_{secrets.token_hex(4)}"
    (tmp_path / f"{module}.py").write_text("from tests.handlers.agents import expenses")
    monkeypatch.syspath_prepend(tmp_path)
    config = installed.Config(handler=f"{module}:expenses")
    with override_settings(A2A_AGENT_MODULES=[f"{module}@acme"]):
        assert installed.handlers("acme-2") == {}
        with pytest.raises(ConfigError):
            await installed.card(config, Place(2, "acme-2", "a"))
        with pytest.raises(HandlerMissing):
            await installed.program(config, Place(2, "acme-2", "a"))
        assert module not in sys.modules
        assert list(installed.handlers("acme")) == [config.handler]


def test_a_task_keeps_the_revision_that_it_started_on(tenant):
    caller = tenant.caller(FIRST, slug="a")
    old = caller.send("hi")["task"]
    assert tenant.api.patch("agents/a/", json={"config": {"handler": SECOND}}).json()["name"] == "Second"
    new = caller.send("hi")["task"]
    tenant.api.post("agents/a/rollback/", json={"revision": 1})
    assert [answer(caller, task) for task in (old, new, caller.send("hi")["task"])] == ["first", "second", "first"]
    assert actions(tenant) == ["agent.create", "agent.update", "agent.rollback"]


def test_each_change_is_a_revision_and_rollback_does_not_reopen_an_agent(tenant):
    tenant.agent(FIRST, "a", access="public", allowedOrigins=["*"], maxRunning=2)
    change = {"access": "private", "allowedOrigins": [], "maxRunning": None, "card": {"version": "2"}}
    assert [tenant.api.patch("agents/a/", json=change).json()["revision"] for _ in range(2)] == [2, 2]
    diff = tenant.api.get("agents/a/revisions/2/diff/").json()["diff"].split("\n")
    assert {'-  "access": "public",', '+  "access": "private",', '+    "version": "2"'} <= set(diff)
    back = tenant.api.post("agents/a/rollback/", json={"revision": 1}).json()
    assert [back[name] for name in ("revision", "access", "allowedOrigins", "maxRunning")] == [3, "private", [], 2]
    assert [item["number"] for item in tenant.api.get("agents/a/revisions/").json()["results"]] == [3, 2, 1]
    assert tenant.api.post("agents/a/rollback/", json={"revision": 9}).status_code == 404
    with pytest.raises(TypeError):
        Revision.objects.filter(agent__tenant__slug=tenant.slug).first().save()


def test_concurrent_changes_to_different_settings_are_all_kept(tenant):
    tenant.agent(FIRST, "a")
    changes = {"maxRunning": 5, "deadlineSeconds": 60, "access": "public", "config": {"handler": SECOND}}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: tenant.api.patch("agents/a/", json={name: changes[name]}), changes))
    agent = tenant.api.get("agents/a/").json()
    assert agent == agent | changes | {"revision": 5}


def test_a_paused_agent_takes_no_new_task_and_finishes_the_others(tenant):
    caller = tenant.caller(FIRST, slug="a")
    waiting = caller.send("hi")["task"]
    tenant.api.post("agents/a/pause/")
    with pytest.raises(RpcError, match="paused"):
        caller.send("hi")
    assert answer(caller, waiting) == "first"
    tenant.api.post("agents/a/resume/")
    assert "task" in caller.send("hi")
    assert actions(tenant) == ["agent.create", "agent.pause", "agent.resume"]


def test_deleting_asks_about_unfinished_tasks(tenant, http, eventually):
    cancelled, finished = tenant.caller(FIRST, slug="cancelled"), tenant.caller(FIRST, slug="finished")
    doomed, last = cancelled.send("hi")["task"], finished.send("hi")["task"]
    ids = list(Agent.objects.filter(tenant__slug=tenant.slug).values_list("pk", flat=True))
    refusal = tenant.api.delete("agents/cancelled/")
    assert (refusal.status_code, "unfinishedTasks" in refusal.text) == (409, True)

    assert tenant.api.delete("agents/finished/", params={"unfinishedTasks": "finish"}).status_code == 202
    assert "error" in finished.rpc("SendMessage", send_params("hi"))
    assert answer(finished, last) == "first"

    assert tenant.api.delete("agents/cancelled/", params={"unfinishedTasks": "cancel"}).status_code == 204
    assert http.get(cancelled.url + CARD).status_code == 404
    assert tenant.api.get(f"tasks/{doomed['id']}/").status_code == 404
    # The slug is free at once, and the new agent inherits no grant.
    tenant.agent(FIRST, "cancelled")
    eventually(lambda: cancelled.http.get(f"{cancelled.url}/tasks").status_code == 403)

    def gone():
        """Without the wait for sends that may still be committing."""
        for moment in ("closing_at", "deleted_at"):
            leaving = Agent.objects.filter(pk__in=ids).exclude(**{moment: None})
            leaving.update(**{moment: timezone.now() - timedelta(seconds=3)})
        return not Agent.objects.filter(pk__in=ids).exists()

    eventually(gone)
    assert not Task.objects.filter(agent__in=ids).exists()


def test_an_agents_limit_on_running_tasks_holds(tenant, eventually):
    caller = tenant.caller("tests.handlers.agents:busy", slug="a", maxRunning=2)
    tasks = [caller.start("hi")["id"] for _ in range(4)]

    def working():
        return [task for task in tasks if caller.state(task) == "TASK_STATE_WORKING"]

    eventually(lambda: working() == tasks[:2])
    # Work that arrived later has been claimed, so the other two were passed over.
    tenant.caller(EXPENSES).send("hi")
    assert working() == tasks[:2]
    caller.call("CancelTask", {"id": tasks[0]})
    eventually(lambda: working() == tasks[1:3])
    tenant.api.patch("agents/a/", json={"maxRunning": None})
    eventually(lambda: working() == tasks[1:])
    tenant.api.delete("agents/a/", params={"unfinishedTasks": "cancel"})


def test_a_task_fails_at_its_agents_deadline(tenant, eventually):
    caller = tenant.caller(FIRST, deadlineSeconds=1)
    task = caller.send("hi")["task"]["id"]
    eventually(lambda: caller.state(task) == "TASK_STATE_FAILED")
    assert "deadline" in caller.get(task)["status"]["message"]["parts"][0]["text"]


@pytest.mark.once
async def test_the_card_follows_the_installed_code(tenant, monkeypatch):
    tenant.agent(SECOND, "a", card={"version": "2"})
    monkeypatch.setitem(second.card, "description", "Rewritten.")
    monkeypatch.setattr(
        freshness, "_serving", lambda every=freshness._serving: every().filter(tenant__slug=tenant.slug)
    )
    await freshness.refresh_installed()
    revision = tenant.api.get("agents/a/revisions/2/").json()
    assert (revision["runtimeCard"]["description"], revision["card"]) == ("Rewritten.", {"version": "2"})


# Only in a cluster can this process ring a worker's doorbell.
@pytest.mark.cluster
def test_a_remote_agents_card_is_kept_fresh_and_outlives_an_outage(tenant, site, eventually):
    def refreshed(done):
        Agent.objects.filter(tenant__slug=tenant.slug).update(card_due_at=timezone.now())
        celery.app.send_task(doorbell.wake.name, (["cards"],))
        eventually(lambda: done(tenant.api.get("agents/a/").json()))
        return tenant.api.get("agents/a/").json()

    site.pages[CARD] = {"name": "Before", "url": site.url}
    tenant.agent(slug="a", runtime="remote", config={"url": site.url})
    site.pages[CARD] = {"name": "After", "url": site.url}
    assert refreshed(lambda agent: agent["name"] == "After")["revision"] == 2
    site.pages.clear()
    assert refreshed(lambda agent: agent["cardProblem"])["name"] == "After"
    tenant.api.delete("agents/a/")
