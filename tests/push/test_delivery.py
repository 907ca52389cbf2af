import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest import mock

import httpx
import pytest
from aiohttp import web
from django.db.models import F

from a2a_platform.tenants.models import Tenant
from tasks import control
from tasks.files import links
from tasks.models import Task
from tasks.push.attempts import prune
from tasks.push.models import Attempt, PushConfig
from tests.chaos.receivers import FlakyReceivers
from tests.harness import Caller, eventually
from tests.push.helpers import attempts, auth, create, send
from tests.push.receiver import HANG, artifacts_of, text_of


def states(calls):
    return [call.state for call in calls if call.state]


def once(answer, when=lambda call: True):
    """Answers so to the first call that `when` picks, and accepts every other."""
    answers = iter([answer])
    return lambda call: next(answers, 204) if when(call) else 204


def hurry(task, receiver, **changes):
    """Skip a back-off, once the failure is on record, and wait for the call that follows."""
    before = len(receiver.calls)
    eventually(lambda: PushConfig.objects.filter(task_id=task["id"], failures__gt=0, lease=0).update(due=0, **changes))
    eventually(lambda: len(receiver.calls) > before)


def test_every_state_and_artifact_arrives_in_order_across_turns(asker, receiver):
    task = send(asker, receiver.url)
    finished = asker.send("yes", taskId=task["id"])["task"]
    calls = receiver.until()
    assert states(calls) == ["SUBMITTED", "WORKING", "INPUT_REQUIRED", "WORKING", "COMPLETED"]
    assert artifacts_of(calls) == finished["artifacts"]


def test_a_client_can_ask_for_state_changes_only(writer, receiver):
    send(writer, receiver.url + "#events=status", "20 10")
    assert [call.state for call in receiver.until()] == ["SUBMITTED", "WORKING", "COMPLETED"]


def test_chunks_that_piled_up_are_merged_and_a_retry_repeats_its_call_exactly(writer, receivers):
    receiver = receivers(lambda call: 503)
    task = send(writer, receiver.url, "100 6000")
    receiver.respond = once(500, lambda call: not call.state)
    calls = receiver.until()
    assert text_of(artifacts_of(calls)) == text_of(task["artifacts"])
    assert len(calls) <= 8
    assert max(len(call.body) for call in calls) <= 256_000
    [failed] = [call for call in receiver.calls if call.status == 500]
    retry = receiver.calls[receiver.calls.index(failed) + 1]
    assert (retry.id, retry.body) == (failed.id, failed.body)
    assert retry.headers["authorization"] != failed.headers["authorization"]
    assert retry.at - failed.at >= 0.8


def test_a_retry_does_not_take_in_chunks_that_came_since(tenant, receivers):
    caller = tenant.caller("tests.handlers.push:pauser")
    receiver = receivers(once(web.Response(status=503, headers={"Retry-After": "3600"}), lambda call: not call.state))
    task = caller.send("hi", {"returnImmediately": True, "taskPushNotificationConfig": {"url": receiver.url}})["task"]
    eventually(lambda: caller.state(task["id"]) == "TASK_STATE_COMPLETED" and receiver.calls[-1].status == 503)
    failed = receiver.calls[-1]
    hurry(task, receiver)
    calls = receiver.until()
    assert [call.body for call in calls if call.id == failed.id] == [failed.body]
    assert text_of(artifacts_of(calls)) == "one two"


@pytest.mark.once
def test_a_file_link_is_the_same_on_a_retry_and_outlives_the_retries(tenant, receivers):
    receiver = receivers(once(500, lambda call: not call.state))
    send(tenant.caller("tests.handlers.push:filer"), receiver.url)
    receiver.until()
    failed, retry = (call for call in receiver.calls if not call.state)
    assert failed.body == retry.body
    link = artifacts_of([retry])[0]["parts"][0]["url"]
    assert httpx.get(link).content == bytes(range(256)) * 16_384
    later = time.time() + 3.5 * 24 * 3600
    with mock.patch("tasks.files.links.time", mock.Mock(time=lambda: later)):
        assert links.opened(link.rpartition("/")[2])


@pytest.mark.once
def test_a_file_in_a_status_message_comes_as_a_link(tenant, receiver):
    send(tenant.caller("tests.handlers.push:shower"), receiver.url, tenant.agent("tests.handlers.push:filer").slug)
    statuses = [call.event["statusUpdate"]["status"] for call in receiver.until()[1:]]
    [link] = [status["message"]["parts"][0]["url"] for status in statuses if "message" in status]
    assert httpx.get(link).content == bytes(range(256)) * 16_384


def test_retry_after_is_honoured_and_no_redirect_is_followed(tenant, done, receivers):
    receiver = receivers(lambda call: web.Response(status=307, headers={"Location": "/moved", "Retry-After": "900"}))
    task = send(done, receiver.url)
    [attempt] = eventually(lambda: attempts(tenant, task))
    assert (attempt["outcome"], attempt["status"]) == ("retrying", 307)
    assert 850 < PushConfig.objects.get(task_id=task["id"]).due - time.time() <= 900
    assert [call.path for call in receiver.calls] == ["/hook"]


def test_410_stops_a_config_until_it_is_created_again(tenant, asker, receivers):
    receiver = receivers(once(410))
    task = send(asker, receiver.url, id="a")
    eventually(lambda: attempts(tenant, task, outcome="gone"))
    send(asker, receiver.base + "/witness", "yes", message={"taskId": task["id"]})
    receiver.until(path="/witness")
    assert receiver.accepted() == []
    create(asker, task, receiver.url, id="a")
    assert states(receiver.until()) == ["COMPLETED"]


@pytest.mark.once
def test_a_refused_event_blocks_neither_a_question_nor_the_ending(tenant, asker, receivers):
    ending_once = once(400)
    receiver = receivers(lambda call: {None: 413, "COMPLETED": 0}.get(call.state, 204) or ending_once(call))
    task = send(asker, receiver.url)
    receiver.until("INPUT_REQUIRED")
    asker.send("yes", taskId=task["id"])
    receiver.until()
    assert [attempt["status"] for attempt in attempts(tenant, task, outcome="refused")] == [413, 413]


def test_after_three_days_a_call_is_given_up_and_the_ending_still_gets_its_own(tenant, done, receivers):
    receiver = receivers(lambda call: web.Response(status=500, headers={"Retry-After": "3600"}))
    task = send(done, receiver.url)
    hurry(task, receiver, since=F("since") - 3 * 24 * 3600)
    eventually(lambda: len(attempts(tenant, task)) == 5)
    assert [attempt["outcome"] for attempt in attempts(tenant, task)] == ["retrying", *["expired"] * 3, "retrying"]
    receiver.respond = lambda call: 204
    hurry(task, receiver)
    assert states(receiver.until()) == ["COMPLETED"]


def test_receivers_that_hang_delay_nobody_else(done, receivers):
    receiver = receivers(lambda call: 204 if call.path == "/hook" else HANG)
    for number in range(10):
        task = done.send("hi")["task"]
        for other in range(10):
            create(done, task, f"{receiver.base}/{number if other else 'shared'}")
    eventually(lambda: len(receiver.calls) >= 88)
    send(done, receiver.url)
    assert receiver.until()[-1].at < receiver.calls[0].at + 10
    PushConfig.objects.filter(url__startswith=receiver.base).delete()


@pytest.mark.once
def test_calls_to_one_host_are_rate_limited(platform, receiver):
    caller = platform.tenant(unlimited=False).caller("tests.handlers.push:lister")
    for number in range(5):
        send(caller, f"{receiver.base}/{number}", "47")
    for number in range(5):
        receiver.until(path=f"/{number}")
    # A burst of 100, then 100 a second.
    assert len(receiver.calls) == 250
    assert receiver.calls[-1].at - receiver.calls[0].at > 1.2


def test_attempts_are_listed_and_sent_again_by_their_own_tenant_only(platform, tenant, writer, receiver):
    task = send(writer, receiver.url + "?key=hush", "3 5")
    calls = receiver.until()
    listed = eventually(lambda: len(found := attempts(tenant, task)) == len(calls) and found)
    assert [(attempt["eventId"], attempt["status"], attempt["url"]) for attempt in listed] == [
        (call.id, 204, f"{receiver.base}/…") for call in calls
    ]
    assert attempts(tenant, task, since="1070-07-26T09:18:30+21:53") == listed
    for attempt, call in zip(listed, calls, strict=True):
        again = tenant.api.post(f"webhook-attempts/{attempt['id']}/resend/").json()
        assert (again["outcome"], again["manual"]) == ("delivered", True)
        assert (receiver.calls[-1].id, receiver.calls[-1].body) == (call.id, call.body)

    stranger, url = platform.tenant(), f"webhook-attempts/{listed[0]['id']}/resend/"
    assert attempts(stranger, task) == []
    assert stranger.api.post(url).status_code == 404
    writer.call("DeleteTaskPushNotificationConfig", {"taskId": task["id"], "id": listed[0]["configId"]})
    assert tenant.api.post(url).status_code == 409


def test_sending_a_stuck_call_again_releases_those_behind_it(tenant, done, receivers):
    receiver = receivers(once(web.Response(status=503, headers={"Retry-After": "3600"})))
    task = send(done, receiver.url)
    [attempt] = eventually(lambda: attempts(tenant, task))
    assert tenant.api.post(f"webhook-attempts/{attempt['id']}/resend/").status_code == 201
    assert states(receiver.until()) == ["SUBMITTED", "WORKING", "COMPLETED"]


def test_a_config_made_through_0_3_gets_whole_tasks(writer, receiver):
    message = {"kind": "message", "messageId": "m", "role": "user", "parts": [{"kind": "text", "text": "3 1"}]}
    old = Caller(writer.url, {**writer.client.headers, "A2A-Version": "0.3"})
    old.call("message/send", {"message": message, "configuration": {"pushNotificationConfig": {"url": receiver.url}}})
    eventually(lambda: len(receiver.calls) == 3)
    tasks = [call.event for call in receiver.calls]
    assert [(task["kind"], task["status"]["state"], text_of(task.get("artifacts", []))) for task in tasks] == [
        ("task", "submitted", ""),
        ("task", "working", ""),
        ("task", "completed", "0\n1\n2\n"),
    ]
    config = old.call("tasks/pushNotificationConfig/get", {"id": tasks[0]["id"]})
    assert config["pushNotificationConfig"]["url"] == receiver.url


def test_flaky_receivers_end_with_everything_in_order(writer):
    with FlakyReceivers(seed=1, failure_rate=0.08, hangs=False, max_failures=1) as flaky:
        tasks = [send(writer, text="8 5", **flaky.config(number)) for number in range(20)]
        assert flaky.check(tasks)["failed"] > 0


def test_an_update_too_large_for_one_call_is_cut_and_resumed_at_its_piece(tenant, receivers):
    receiver = receivers(once(500, lambda call: call.id.endswith("_3_1")))
    task = send(tenant.caller("tests.handlers.push:wide"), receiver.url)
    calls = receiver.until()
    assert artifacts_of(calls) == task["artifacts"]
    assert max(len(call.body) for call in calls) <= 256_000
    assert len(receiver.calls) - 1 == len(calls) == len({call.id for call in calls})


@pytest.mark.once
def test_a_revoked_client_hears_no_more(tenant, done, receivers):
    receiver = receivers(lambda call: web.Response(status=503, headers={"Retry-After": "3600"}))
    task = send(done, receiver.url)
    config = PushConfig.objects.filter(task_id=task["id"])
    assert tenant.api.delete(f"clients/{done.client['clientId']}/").is_success
    eventually(lambda: config.filter(lease=0).update(due=0) and config.get().stopped)
    assert states(receiver.calls)[-1] == "SUBMITTED"


@pytest.mark.once
def test_a_suspension_pauses_calls_and_uses_up_none_of_their_three_days(platform, tenant, done, receivers):
    receiver = receivers(once(web.Response(status=503, headers={"Retry-After": "3600"})))
    task = send(done, receiver.url)
    config, row = PushConfig.objects.filter(task_id=task["id"]), Tenant.objects.filter(slug=tenant.slug)
    eventually(lambda: attempts(tenant, task))
    receiver.respond = lambda call: web.Response(status=503, headers={"Retry-After": "3600"})
    row.update(suspended=True)

    def is_put_off_without_a_call():
        before = len(receiver.calls)
        eventually(lambda: config.filter(lease=0).update(due=0, since=F("since") - 3600))
        eventually(lambda: config.filter(lease=0, due__gt=0).exists())
        return len(receiver.calls) == before

    # Workers learn of it within 2 s.
    eventually(is_put_off_without_a_call, interval=0.5)
    config.update(since=F("since") - 4 * 24 * 3600)
    assert is_put_off_without_a_call()

    row.update(suspended=False)
    receiver.respond = once(500)
    eventually(lambda: config.filter(lease=0).update(due=0) and receiver.accepted(), interval=0.2)
    assert states(receiver.until()) == ["SUBMITTED", "WORKING", "COMPLETED"]


@pytest.mark.once
def test_a_tenant_sends_one_call_again_at_a_time(platform, tenant, done, receivers):
    receiver, other = receivers(), platform.tenant()
    tasks = {tenant: send(done, receiver.url), other: send(other.caller("tests.handlers.push:done"), receiver.url)}
    for owner, task in tasks.items():
        eventually(lambda owner=owner, task=task: len(attempts(owner, task)) == 4)

    def resend(owner):
        return owner.api.post(f"webhook-attempts/{attempts(owner, tasks[owner])[0]['id']}/resend/")

    receiver.respond = once(HANG)
    with ThreadPoolExecutor() as threads:
        held = threads.submit(resend, tenant)
        eventually(lambda: receiver.calls[-1].status is HANG)
        refused, allowed = resend(tenant), resend(other)
        receiver.close()
    assert (refused.status_code, refused.headers["retry-after"], allowed.status_code) == (429, "2", 201)
    assert held.result().json()["outcome"] == "failed"
    assert resend(tenant).status_code == 201


def test_attempts_go_after_30_days_and_everything_goes_with_its_task(tenant, done, receiver):
    task = send(done, receiver.url)
    eventually(lambda: len(attempts(tenant, task)) == 4)
    first = attempts(tenant, task)[0]["id"]
    Attempt.objects.filter(pk__lte=first).update(at=F("at") - timedelta(days=31))
    while prune():
        pass
    assert [attempt["firstEvent"] for attempt in attempts(tenant, task)] == [2, 3, 4]
    control.purge(Task.objects.filter(pk=task["id"]))
    assert attempts(tenant, task) == list(PushConfig.objects.filter(task_id=task["id"])) == []


def test_a_config_added_while_a_task_writes_misses_no_ending(writer, receiver):
    tasks = []
    for number in range(12):
        tasks.append(writer.start(f"{number * 3 + 1} 1"))
        for config in range(3):
            create(writer, tasks[-1], f"{receiver.base}/{number}-{config}")
    for number in range(12):
        for config in range(3):
            assert receiver.until(path=f"/{number}-{config}")[-1].state == "COMPLETED"


def test_new_credentials_are_tried_at_once_from_the_same_place(tenant, done, receivers):
    wait = {"Retry-After": "3600"}
    receiver = receivers(
        lambda call: 204 if call.headers["authorization"] == "Bearer new" else web.Response(status=401, headers=wait)
    )
    task = send(done, receiver.url, id="a", **auth("Bearer", "old"))
    eventually(lambda: attempts(tenant, task))
    create(done, task, receiver.url, id="a", **auth("Bearer", "new"))
    assert states(receiver.until()) == ["SUBMITTED", "WORKING", "COMPLETED"]


@pytest.mark.cluster
def test_a_dead_workers_call_is_taken_over(launch, receivers):
    installation = launch()
    receiver = receivers(once(HANG, lambda call: not call.state))
    task = send(installation.tenant().caller("tests.handlers.push:writer"), receiver.url, "30 5")
    eventually(lambda: receiver.calls and receiver.calls[-1].status is HANG)
    held = receiver.calls[-1]
    installation.workers[0].kill()
    installation.redis.wipe()
    [(lease_ends,)] = installation.sql("SELECT due FROM push_pushconfig")
    assert lease_ends - held.at < 16
    installation.sql("UPDATE push_pushconfig SET due = due - 14")
    installation.add_worker()
    calls = receiver.until()
    [retry] = [call for call in calls if call.id == held.id]
    assert retry.body == held.body
    assert text_of(artifacts_of(calls)) == text_of(task["artifacts"])
