import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from a2a_platform.tenants.actors import COMMAND_LINE
from a2a_platform.tenants.models import AuditEntry, Tenant
from tasks.models import JournalEntry
from tasks.oversight import search
from tests.agents.conftest import EXPENSES, errors

REPORTER = "tests.handlers.agents:reporter"


def follow(tenant, path, **params):
    page = tenant.api.get(path, params=params).json()
    results = page["results"]
    while page["next"]:
        page = tenant.api.get(page["next"]).json()
        results += page["results"]
    return results


def test_tasks_are_filtered_searched_and_paged(tenant):
    one, other = tenant.caller(EXPENSES, slug="one"), tenant.caller(REPORTER, slug="other")
    taxi, hotel = (one.send(text, contextId="trip")["task"]["id"] for text in ('Taxi "100%"', "호텔\0"))
    waiting = other.send("Lunch")["task"]["id"]
    second = tenant.api.get(f"tasks/{hotel}/").json()
    assert (second["agent"], second["client"], second["preview"]) == ("one", one.client["clientId"], "호텔\0")
    for query, found in [
        ({}, [waiting, hotel, taxi]),
        ({"agent": "one"}, [hotel, taxi]),
        ({"agent": "none"}, []),
        ({"state": "TASK_STATE_INPUT_REQUIRED"}, [waiting]),
        ({"state": "TASK_STATE_INPUT_REQUIRED", "agent": "one"}, []),
        ({"state": "TASK_STATE_COMPLETED"}, [hotel, taxi]),
        ({"runState": "done"}, [hotel, taxi]),
        ({"client": other.client["clientId"]}, [waiting]),
        ({"contextId": "trip"}, [hotel, taxi]),
        ({"parentId": "not an id"}, []),
        ({"q": "trip"}, [hotel, taxi]),
        ({"q": taxi.upper()}, [taxi]),
        ({"q": 'taxi "100%'}, [taxi]),
        ({"q": "호텔"}, [hotel]),
        ({"createdAfter": second["createdAt"]}, [waiting, hotel]),
        ({"createdBefore": second["createdAt"]}, [taxi]),
    ]:
        assert [task["id"] for task in follow(tenant, "tasks/", pageSize=1, **query)] == found, query
    for name in ("cursor", "state", "createdAfter", "pageSize", "misspelt"):
        assert list(errors(tenant.api.get("tasks/", params={name: "x"}))) == [name]


def test_a_search_looks_at_a_bounded_window_and_misses_nothing(tenant, monkeypatch):
    caller = tenant.caller(EXPENSES)
    sent = [caller.send("needle" if n in (0, 1, 7) else "hay")["task"]["id"] for n in range(8)]
    monkeypatch.setattr(search, "WINDOW", 2)
    row, found, cursor, pages = Tenant.objects.get(slug=tenant.slug), [], "", 0
    while cursor or not pages:
        with CaptureQueriesContext(connection) as queries:
            page = search.page(COMMAND_LINE, row, search.Filters(q="needle"), cursor=cursor)
        assert len(queries) <= 8
        found, cursor, pages = found + [task.id for task in page.tasks], page.cursor, pages + 1
    assert (found, pages) == ([sent[7], sent[1], sent[0]], 3)


def test_a_failed_task_shows_why_and_is_rerun_from_its_failed_step(tenant, eventually):
    caller = tenant.caller(REPORTER, slug="a")
    failed = caller.send("hi")["task"]["id"]
    caller.send("yes", taskId=failed)
    path = f"tasks/{failed}/"
    assert tenant.api.get(path).json()["task"] == caller.get(failed)
    journal = follow(tenant, f"{path}journal/", pageSize=2)
    assert [(entry["kind"], entry["state"]) for entry in journal] == [
        ("step", "done"),
        ("ask", "done"),
        ("step", "failed"),
    ]
    assert (journal[0]["name"], journal[0]["value"]) == ("add", 3)
    events = follow(tenant, f"{path}events/", pageSize=1)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert [event["message"]["parts"] for event in events if event["message"]] == [[{"text": "hi"}], [{"text": "yes"}]]
    assert events[-1]["event"]["statusUpdate"]["status"]["state"] == "TASK_STATE_FAILED"
    logs = [line["text"] for line in follow(tenant, f"{path}logs/", pageSize=1)]
    assert logs[0] == "The total is 3"
    assert "no secret named 'BANK'" in logs[-1]
    assert tenant.api.post(f"{path}cancel/").status_code == 409

    tenant.api.post("agents/a/pause/")
    assert tenant.api.post(f"{path}rerun/").status_code == 409
    tenant.api.post("agents/a/resume/")
    tenant.api.put("agents/a/secrets/BANK/", json={"value": "account"})
    again = tenant.api.post(f"{path}rerun/").json()["id"]
    eventually(lambda: caller.state(again) == "TASK_STATE_COMPLETED")
    assert tenant.api.post(f"tasks/{again}/rerun/").status_code == 409
    assert AuditEntry.objects.get(action="task.rerun", target=failed).detail["newTask"] == again


def test_a_member_cancels_a_callers_task(tenant):
    caller = tenant.caller(REPORTER)
    task = caller.send("hi")["task"]["id"]
    for _ in range(2):
        assert tenant.api.post(f"tasks/{task}/cancel/").json()["state"] == "TASK_STATE_CANCELED"
    assert caller.state(task) == "TASK_STATE_CANCELED"
    assert AuditEntry.objects.filter(action="task.cancel", target=task).count() == 1


def test_no_page_shows_a_secret_a_credential_or_a_callback_token(tenant, eventually):
    caller = tenant.caller("tests.handlers.agents:careless", slug="a")
    tenant.api.put("agents/a/secrets/KEY/", json={"value": "sk-agents\nsecret"})
    task = caller.send("hi")["task"]["id"]
    caller.send("callers-password", {"returnImmediately": True}, taskId=task)
    entries = JournalEntry.objects.filter(task=task)
    eventually(lambda: entries.filter(kind="step", state="done", value__contains="/callbacks/").exists())
    tokens = list(entries.filter(kind__in=("auth", "callback")).values_list("check_value", flat=True))
    assert "sk-agents" in json.dumps(caller.get(task))
    assert len(tokens) == 2
    for page in ("", "journal/", "events/", "logs/"):
        text = tenant.api.get(f"tasks/{task}/{page}").text
        assert "[hidden]" in text
        assert [secret for secret in ("sk-agents", "callers-password", *tokens) if secret in text] == []


@pytest.mark.once
def test_a_long_first_message_still_has_a_preview(tenant):
    tenant.caller(EXPENSES).send('"quoted" ' * 1000)
    assert follow(tenant, "tasks/")[0]["preview"] == ('"quoted" ' * 1000)[:200]
