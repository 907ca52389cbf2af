"""The list of tasks, the timeline and the dashboards."""

import base64
import csv
import io
import uuid
from datetime import timedelta

import pytest
from django.test import RequestFactory
from django.utils import timezone

from a2a_platform.console.pages.tasks import tasks_csv
from a2a_platform.console.visit import TenantVisit
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Tenant
from tasks.files import storage
from tasks.oversight import search
from tasks.push.models import Attempt
from tests.console.member import Member, new_user, words


def story(page):
    return [words(item) for item in page.select(".timeline > li")]


def assert_in_order(page, *starts):
    told = iter(story(page))
    assert all(any(item.startswith(start) for item in told) for start in starts), story(page)


def test_the_timeline_tells_the_whole_task(tenant, owner, receiver, eventually):
    caller = tenant.caller("tests.handlers.console:expenses")
    task = caller.send("My hotel bill", {"taskPushNotificationConfig": {"url": receiver.url}})["task"]
    path = f"tasks/{task['id']}/"
    notice = words(owner.page(path).select_one(".notice.warn"))
    assert f"An answer from the caller · until {timezone.now() + timedelta(days=3):%Y-%m-%d}" in notice

    def unchanged():
        version = owner.page(path).select_one("[data-version]")["data-version"]
        return owner.get(path, headers={"X-Seen": version}).status_code == 204

    eventually(unchanged)
    caller.send("yes", taskId=task["id"])
    page = eventually(lambda: not (page := owner.page(path)).select("[data-refresh]") and page)
    starts = ["Message from the caller", "Step read receipt", "Log WARNING", "Step exchange rate", "Input required"]
    assert_in_order(page, *starts, "Message from the caller", "Step file claim", "Artifact report.md", "Completed")
    assert all(text in words(page) for text in ("2 attempts", "Filed as EXP-2041. It will be paid on Friday."))

    attempt = eventually(Attempt.objects.filter(task=task["id"], kind="TASK_STATE_COMPLETED").first)
    final = [body for body in receiver.bodies if task["id"].encode() in body][-1]
    assert "took the call" in words(owner.act(f"webhooks/{attempt.pk}/resend/"))
    assert receiver.bodies.count(final) == 2 and "sent again by hand" in story(owner.page(path))[-1]


def test_a_failed_task_shows_its_traceback_and_reruns_from_its_step(tenant, owner, eventually):
    caller = tenant.caller("tests.handlers.console:payout")
    failed = caller.send("with hush-hush")["task"]["id"]
    owner.submit(f"agents/{caller.agent.slug}/secrets/", {"name": "BANK", "value": "hush-hush"})
    page = owner.page(f"tasks/{failed}/")
    assert_in_order(page, "Step reserve", "Step pay Failed", "Failed")
    assert "Traceback (most recent call last)" in page.select_one("details[open] pre").text
    assert "hush-hush" not in str(page)

    again = owner.post(f"tasks/{failed}/rerun/").headers["Location"].split("/")[-2]
    eventually(lambda: caller.state(again) == "TASK_STATE_COMPLETED")
    assert caller.get(again)["artifacts"][0]["parts"] == [{"text": failed}]


def test_a_child_is_linked_and_cancelled_with_its_parent(tenant, owner, eventually):
    sleeper = tenant.agent("tests.handlers.basic:greet")
    parent = tenant.caller("tests.handlers.console:delegate").send(sleeper.slug)["task"]["id"]
    child = owner.page(f"tasks/{parent}/").select_one(".timeline .title a")["href"]
    assert owner.page(child).select_one(f".facts a[href*='{parent}']")
    assert "Canceled" in words(owner.act(f"tasks/{parent}/cancel/").h1)
    eventually(lambda: "Canceled" in words(owner.page(child).h1))


def test_a_long_stream_is_one_artifact_and_the_end_is_shown(tenant, owner):
    task = tenant.caller("tests.handlers.basic:count").send("3000")["task"]
    page = owner.page(f"tasks/{task['id']}/")
    assert page.select(".timeline .parts")[-1].text.split() == [str(number) for number in range(3000)]
    assert len(story(page)) <= 4 and story(page)[-1].startswith("Completed")


def test_search_filters_and_contexts(tenant, owner):
    echo, fail = tenant.caller("tests.handlers.basic:echo"), tenant.caller("tests.handlers.basic:fail")
    first, second = (echo.send(text, contextId="talk/1")["task"]["id"] for text in ("alpha", "베타"))
    neighbour = tenant.caller(echo.agent).send("gamma", contextId="talk/1")["task"]["id"]
    failed = fail.send("fail now")["task"]["id"]

    def found(**query):
        return [link["href"].split("/")[-2] for link in owner.page("tasks/", params=query).select("tbody a")]

    assert found() == found(period="hour") == [failed, neighbour, second, first]
    assert found(state="TASK_STATE_FAILED") == found(agent=fail.agent.slug) == found(q=failed) == [failed]
    assert found(client=echo.client["clientId"]) == [second, first]
    assert (found(q="베타"), found(q="talk/1")) == ([second], [neighbour, second, first])
    assert found(q="\0") == found(agent="\0") == found(state="held") == []
    bubbles = owner.page(f"tasks/{first}/context/").select(".bubble")
    assert [words(bubble) for bubble in bubbles] == ["alpha", "alpha", "베타", "베타"]


@pytest.mark.once
def test_what_a_caller_wrote_stays_text_in_a_spreadsheet(tenant, owner):
    caller = tenant.caller("tests.handlers.basic:echo")
    texts = ["=1+1", " @SUM(A1)", "-2", "\t+3", "\uff1d1", 'plain, "quoted"\n한글']
    for text in texts:
        caller.send(text, contextId="+context")
    rows = list(csv.DictReader(io.StringIO(owner.get("tasks.csv").content.decode("utf-8-sig"))))[::-1]
    assert [row["message"] for row in rows] == [*(f"'{text}" for text in texts[:-1]), texts[-1]]
    assert {row["context"] for row in rows} == {"'+context"}


@pytest.mark.once
def test_a_file_is_only_ever_a_download(tenant, owner):
    page = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>"
    parts = [{"raw": base64.b64encode(page).decode(), "mediaType": "image/svg+xml", "filename": "a\r\n.svg"}]
    parts += [{"url": "javascript:alert(1)"}, {"url": "https://example.com/a.png", "mediaType": "image/png"}]
    task = tenant.caller("tests.handlers.basic:echo").send(parts)["task"]
    shown = owner.page(f"tasks/{task['id']}/").select_one(".timeline .parts")
    file, outside = (link["href"] for link in shown.select("a"))
    assert (outside, shown.img) == ("https://example.com/a.png", None)
    response = owner.get(file)
    assert (response.content, response.headers["Content-Type"]) == (page, "application/octet-stream")
    assert response.headers["Content-Disposition"] == 'attachment; filename="a.svg"'


def test_the_dashboards_add_up(tenant, owner):
    assert "Register an agent" in words(owner.page(""))
    tenant.caller("tests.handlers.basic:slow").send("0")
    row, today = Tenant.objects.get(slug=tenant.slug), timezone.now().date()
    counts = {"canceled": 0, "rejected": 0, "bytes": 0, "input_tokens": 0, "output_tokens": 0}
    for ago, completed, failed in [(1, 1_500_000, 499_999), (2, 0, 1), (14, 5, 5)]:
        day = today - timedelta(days=ago)
        row.usage.create(day=day, agent="a", tasks=completed + failed, completed=completed, failed=failed, **counts)
    page = owner.page("")
    total, completed, failed, median, _ = (words(stat.strong) for stat in page.select(".stat"))
    assert total in ("2,000,000", "2,000,001") and (completed, failed) == ("75%", "500,000") and median != "—"
    assert page.select_one(".chart rect.good")["height"] == "75.00%"
    overview = Member(tenant, new_user()).page("/admin/")
    busiest, workers = overview.select("tbody")
    assert tenant.slug in words(busiest) and workers.select("tr")


@pytest.mark.once
def test_only_a_stored_file_is_loaded_as_an_image(tenant, owner):
    other_page = {"url": f"{tenant.platform.url}/files/../admin/", "mediaType": "image/png"}
    caller = tenant.caller("tests.handlers.basic:echo")
    task = caller.send([other_page])["task"]
    assert not owner.page(f"tasks/{task['id']}/").select(".timeline img")

    reference, _ = storage.save(task["id"], io.BytesIO(b"pixels"), {"mediaType": "image/png", "filename": ""})
    passed_on = caller.send([{"url": reference, "mediaType": "image/png"}])["task"]
    page = owner.page(f"tasks/{passed_on['id']}/")
    assert reference not in str(page)
    assert owner.get(page.select_one(".timeline .parts").img["src"]).content == b"pixels"


@pytest.mark.once
def test_a_callback_url_that_is_a_webhook_keeps_its_token(tenant, owner, receiver, eventually):
    url = f"{receiver.url}/{uuid.uuid4()}/{'a' * 24}/the-token"
    task = tenant.caller("tests.handlers.basic:echo").send("x", {"taskPushNotificationConfig": {"url": url}})["task"]
    eventually(Attempt.objects.filter(task=task["id"]).exists)
    for path in ("webhooks/", f"tasks/{task['id']}/"):
        text = owner.get(path).text
        assert receiver.url.replace("/hook", "/…") in text and "the-token" not in text


@pytest.mark.once
def test_an_export_looks_past_the_window_of_a_search(tenant, owner, monkeypatch):
    caller = tenant.caller("tests.handlers.basic:echo")
    ids = [caller.send(text)["task"]["id"] for text in ("needle", "hay", "hay", "hay", "needle")]
    monkeypatch.setattr(search, "WINDOW", 1)
    request = RequestFactory().get("/", {"q": "needle", "cursor": "0_"})
    exported = tasks_csv(TenantVisit(request, Actor.of(owner.user), Tenant.objects.get(slug=tenant.slug)))
    assert [row["id"] for row in csv.DictReader(io.StringIO(exported.content.decode("utf-8-sig")))] == [ids[4], ids[0]]
