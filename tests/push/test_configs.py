"""The four operations, and what registration refuses."""

import hashlib
import json

import pytest
from aiohttp import web

from a2a_platform.sdk.webhooks import Verifier
from tests.harness import Caller
from tests.harness.clients import send_params
from tests.push.helpers import auth, configure, create, listing, refusal, send

GET, DELETE = "GetTaskPushNotificationConfig", "DeleteTaskPushNotificationConfig"


def test_a_config_is_created_read_replaced_and_deleted_without_showing_its_secrets(platform, asker, receiver):
    task = asker.send("hi")["task"]
    first = create(asker, task, receiver.url, token="tok-secret", **auth("bearer", "bearer-secret"))
    second = create(asker, task, receiver.url)
    named = {"taskId": task["id"], "id": first["id"]}
    assert first == {**named, "url": receiver.url, "authentication": {"scheme": "Bearer"}} == asker.call(GET, named)
    assert second["id"] != first["id"]
    assert "-secret" not in str(platform.sql("SELECT * FROM push_pushconfig")) + platform.logs()

    page = listing(asker, task, pageSize=1)
    assert page["configs"] + listing(asker, task, pageToken=page["nextPageToken"])["configs"] == [first, second]

    create(asker, task, receiver.url + "2", id=first["id"])
    assert asker.call(GET, named) == {**named, "url": receiver.url + "2"}
    assert asker.call(DELETE, named) == asker.call(DELETE, named) == {}
    assert refusal(asker.call, GET, named)["code"] == -32001
    assert listing(asker, task)["configs"] == [second]


def test_the_rest_binding(asker, receiver):
    task = asker.send("hi")["task"]
    url = f"{asker.url}/tasks/{task['id']}/pushNotificationConfigs"
    made = asker.http.post(url, json={"url": receiver.url, "token": "t"}).json()
    assert made == {"id": made["id"], "taskId": task["id"], "url": receiver.url}
    assert asker.http.get(f"{url}/{made['id']}").json() == made
    assert asker.http.get(url).json()["configs"] == [made]
    assert asker.http.delete(f"{url}/{made['id']}").is_success
    assert asker.http.get(f"{url}/{made['id']}").status_code == 404


def test_another_callers_configs_look_like_a_missing_task(tenant, asker, receiver):
    task = send(asker, receiver.url, id="mine")
    other = tenant.caller(asker.agent)
    for method in (GET, DELETE, "ListTaskPushNotificationConfigs", "CreateTaskPushNotificationConfig"):
        foreign, missing = (
            refusal(other.call, method, {"taskId": task_id, "id": "mine", "url": receiver.url})
            for task_id in (task["id"], "nope")
        )
        assert foreign == missing
        assert foreign["code"] == -32001
    assert len(listing(asker, task)["configs"]) == 1


def test_a_task_takes_ten_configs(asker, receiver):
    task = asker.send("hi")["task"]
    for number in range(10):
        create(asker, task, receiver.url, id=str(number))
    assert "10" in refusal(create, asker, task, receiver.url)["message"]
    assert refusal(send, asker, receiver.url, message={"taskId": task["id"]})["code"] == -32602
    assert create(asker, task, receiver.url, id="3", token="new")["id"] == "3"


def test_a_repeated_inline_config_is_one_config(asker, receiver):
    task = send(asker, receiver.url, message={"messageId": "m1"})
    assert send(asker, receiver.url, message={"messageId": "m1"})["id"] == task["id"]
    send(asker, receiver.url, "yes", message={"taskId": task["id"]})
    assert len(listing(asker, task)["configs"]) == 1
    ids = [call.id for call in receiver.until()]
    assert len(ids) == len(set(ids))


def test_a_streaming_send_takes_a_config(done, receiver):
    events = done.stream("hi", {"taskPushNotificationConfig": {"url": receiver.url}})
    assert [call.event for call in receiver.until()][1:] == events[1:]


def test_a_config_on_a_finished_or_waiting_task_gets_that_state(asker, receiver):
    task = asker.send("hi")["task"]
    create(asker, task, receiver.url)
    assert [call.state for call in receiver.until("INPUT_REQUIRED")] == ["INPUT_REQUIRED"]
    finished = asker.send("yes", taskId=task["id"])["task"]
    create(asker, task, receiver.base + "/late")
    [call] = receiver.until(path="/late")
    assert call.event["statusUpdate"]["status"] == finished["status"]


def test_a_deleted_config_is_called_no_more(asker, receiver):
    task = send(asker, receiver.url, id="a")
    heard = len(receiver.until("INPUT_REQUIRED"))
    asker.call(DELETE, {"taskId": task["id"], "id": "a"})
    send(asker, receiver.base + "/other", "yes", message={"taskId": task["id"]})
    receiver.until(path="/other")
    assert len(receiver.accepted()) == heard


@pytest.mark.once
def test_what_registration_refuses(asker, receiver, receivers):
    """The forbidden address is a receiver of this test's, so a broken guard would reach nothing else."""
    forbidden = receivers(host="127.0.0.2")
    task = asker.send("hi")["task"]
    port = forbidden.base.rpartition(":")[2]
    grant = {"tokenUrl": f"http://127.0.0.2:{port}/", "clientId": "a", "clientSecret": "hush"}
    cases = [
        *[
            ({"url": f"https://{host}:{port}/"}, "url")
            for host in ("127.0.0.2", "0x7f000002", "2130706434", "[::ffff:7f00:2]")
        ],
        ({"url": "not a url"}, "url"),
        ({"url": receiver.url + "\0"}, "url"),
        ({"url": receiver.url + "x" * 3000}, "url"),
        ({"url": receiver.url + "#events=some"}, "url"),
        ({"id": "a\0"}, "id"),
        ({"id": "x" * 300}, "id"),
        ({"token": "hush\r\nX: y"}, "token"),
        ({"token": "x" * 9000}, "token"),
        (auth("Digest", "hush"), "authentication.scheme"),
        (auth("mTLS"), "url"),
        *[
            (auth(*pair), "authentication.credentials")
            for pair in [
                ("Bearer", "hush\n"),
                ("Basic", ""),
                ("HMAC", "hush"),
                ("ApiKey", ""),
                ("ApiKey", '{"header": "Host", "key": "hush"}'),
                ("ApiKey", '{"header": "X_Forwarded_For", "key": "hush"}'),
                ("OAuth2", "hush"),
                ("OAuth2", json.dumps(grant)),
            ]
        ],
    ]
    for change, field in cases:
        config = {"url": receiver.url, **change}
        error = refusal(create, asker, task, **config)
        assert (error["code"], error["message"].partition(":")[0]) == (-32602, field), change
        assert "hush" not in str(error)
        assert f"taskPushNotificationConfig.{field}" in refusal(send, asker, **config)["message"]
    assert listing(asker, task)["configs"] == receiver.calls == forbidden.calls == []
    assert asker.call("ListTasks")["totalSize"] == 1
    assert refusal(asker.call, GET, {"taskId": task["id"], "id": "\0"})["code"] == -32001
    assert refusal(listing, asker, task, pageToken="x")["code"] == -32602


def test_a_tenants_domains_limit_where_calls_go(tenant, done, receiver):
    stored = configure(tenant, domains=["*.Bücher.test", "localhost"])
    assert stored["domains"] == ["*.xn--bcher-kva.test", "localhost"]
    assert "webhook domains" in refusal(send, done, receiver.url)["message"]
    configure(tenant, domains=["127.0.0.1"])
    send(done, receiver.url)
    assert receiver.until()
    for wrong in ("https://a.test/", "*", "a b", "a\0", ""):
        assert tenant.api.patch("webhook-settings/", json={"domains": [wrong]}).status_code == 400


def test_a_required_challenge_is_passed_only_by_the_receivers_own_caller(tenant, done, receivers):
    configure(tenant, requireChallenge=True)
    receiver, handled = receivers(), []
    verifier = Verifier(issuer=tenant.url, audience=receiver.url, subject=done.client["clientId"])

    def respond(call):
        answer = verifier.handle(call.headers, call.body, handled.append)
        return web.Response(status=answer.status, body=answer.body)

    receiver.respond = respond
    assert "challenge" in refusal(send, tenant.caller(done.agent), receiver.url)["message"]
    task = send(done, receiver.url)
    receiver.until()
    assert {notification.task_id for notification in handled} == {task["id"]}


def test_an_anonymous_caller_needs_a_challenge_or_a_listed_domain(tenant, receivers):
    anonymous = Caller(tenant.agent("tests.handlers.push:done", access="public").url)
    echo = receivers(lambda call: web.Response(body=call.body))
    assert refusal(send, anonymous, echo.url)["code"] == -32602
    assert [list(call.event) for call in echo.calls] == [["challenge"]]

    willing = receivers(lambda c: web.Response(text=hashlib.sha256(c.event.get("challenge", "").encode()).hexdigest()))
    send(anonymous, willing.url)
    willing.until()

    configure(tenant, domains=["127.0.0.1"])
    send(anonymous, echo.url)
    assert sum("challenge" in call.event for call in echo.until()) == 1


def test_a_config_needs_the_push_scope(tenant, done, receiver):
    limited = Caller(done.url, tenant.client(done.agent, scopes=["send", "read"]).headers)
    task = limited.send("hi")["task"]
    inline = send_params("hi", {"taskPushNotificationConfig": {"url": receiver.url}})
    assert limited.http.post(f"{done.url}/message:send", json=inline).status_code == 403
    url = f"{done.url}/tasks/{task['id']}/pushNotificationConfigs"
    assert limited.http.post(url, json={"url": receiver.url}).status_code == 403
