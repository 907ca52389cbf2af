"""Each quota refuses with 429 and Retry-After, and holds across web processes."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from a2a_platform.tenants.limits import BURST_SECONDS
from a2a_platform.tenants.models import Tenant
from tests.harness import Caller
from tests.harness.clients import send_params
from tests.tenants.people import bearer, list_tasks, send, token_request

BUSY = "tests.handlers.tenants:busy"


def limit(tenant, **quotas):
    Tenant.objects.filter(slug=tenant.slug).update(**quotas)


def refused(response):
    return response.status_code == 429 and int(response.headers["retry-after"]) >= 1


def subscribe(stack, caller, task):
    return stack.enter_context(caller.http.stream("GET", f"{caller.url}/tasks/{task['id']}:subscribe"))


def test_only_the_operator_lifts_the_default_quotas(platform, operator):
    tenant = platform.tenant(unlimited=False)
    assert None not in tenant.api.get("quotas/").json().values()
    assert tenant.api.patch("quotas/", json={"maxStreams": None}).status_code == 403
    assert tenant.api.patch("", json={"maxStreams": None}).status_code == 400
    assert operator.patch(f"tenants/{tenant.slug}/quotas/", json={"maxStreams": None}).json()["maxStreams"] is None


def test_a_flooding_client_uses_up_only_its_share(platform, tenant, agent, eventually):
    limit(tenant, requests_per_second=4)
    flooder, neighbour = tenant.client(agent), tenant.client(agent)
    answers = [list_tasks(platform, agent, flooder.headers) for _ in range(60)]

    assert {answer.status_code for answer in answers[: 2 * BURST_SECONDS]} == {200}
    assert "this client" in next(filter(refused, answers)).text
    assert list_tasks(platform, agent, neighbour.headers).status_code == 200
    eventually(lambda: list_tasks(platform, agent, flooder.headers).status_code == 200)


def test_no_client_can_be_given_more_than_the_tenant_has(platform, tenant, agent):
    limit(tenant, requests_per_second=1)
    client = tenant.client(agent, requestsPerSecond=1000)
    assert "this tenant" in next(filter(refused, (list_tasks(platform, agent, client.headers) for _ in range(60)))).text


@pytest.mark.once
def test_token_requests_are_throttled(platform, tenant):
    limit(tenant, requests_per_second=100)
    client = tenant.client()
    answers = (token_request(platform, client) for _ in range(2000))
    assert refused(next(answer for answer in answers if answer.status_code != 200))


def test_open_streams_are_limited_until_one_closes(tenant, eventually):
    limit(tenant, max_streams=4)
    caller = tenant.caller("tests.handlers.tenants:asker")
    task = caller.send("go")["task"]
    with ExitStack() as streams:
        first, second, third = (subscribe(streams, caller, task) for _ in range(3))
        assert (first.status_code, second.status_code, refused(third)) == (200, 200, True)
        first.close()
        eventually(lambda: subscribe(streams, caller, task).status_code == 200)


def test_racing_sends_fill_the_task_quota_exactly(platform, tenant, eventually):
    agent = tenant.agent(BUSY)
    client = tenant.client(agent, maxActiveTasks=5)
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: send(platform, agent, client.headers, returnImmediately=True), range(20)))
    accepted = [answer.json()["task"]["id"] for answer in answers if not refused(answer)]
    assert len(accepted) == tenant.api.get("usage/current/").json()["activeTasks"] == 5

    caller = Caller(agent.url, client.headers)
    caller.call("CancelTask", {"id": accepted.pop()})
    another = eventually(lambda: send(platform, agent, client.headers, returnImmediately=True).json().get("task"))
    for task_id in [*accepted, another["id"]]:
        caller.call("CancelTask", {"id": task_id})


def test_a_quota_of_one_task_admits_one_after_another(platform, tenant, agent):
    client = tenant.client(agent, maxActiveTasks=1)
    assert {send(platform, agent, client.headers).status_code for _ in range(10)} == {200}


def test_full_storage_refuses_new_tasks_and_lets_accepted_ones_finish(platform, tenant):
    limit(tenant, max_stored_bytes=20_000)
    caller = tenant.caller("tests.handlers.tenants:asker")
    first, second = (caller.send("go")["task"] for _ in range(2))

    for task in (first, second):
        finished = caller.send("x" * 30_000, taskId=task["id"])["task"]
        assert finished["artifacts"][0]["parts"][0]["text"] == "x" * 30_000
    full = send(platform, caller.agent, caller.headers)
    assert refused(full) and "stored bytes" in full.text


@pytest.mark.cluster
@pytest.mark.tracebacks
def test_quotas_and_revocation_hold_across_web_processes_and_survive_redis(launch, eventually):
    platform = launch(webs=2)
    tenant = platform.tenant()
    agent = tenant.agent(BUSY)

    def on_both(**quotas):
        client = tenant.client(agent, **quotas)
        return client, [Caller(agent.url, client.headers).via(web.url) for web in platform.webs]

    _, callers = on_both(requestsPerSecond=4)
    began = time.monotonic()
    passed = sum(caller.http.get(f"{caller.url}/tasks").status_code == 200 for caller in callers * 50)
    assert 4 * BURST_SECONDS <= passed <= 4 * (BURST_SECONDS + time.monotonic() - began)

    client, callers = on_both(maxStreams=2, maxActiveTasks=3)
    started = [caller.rpc("SendMessage", send_params("go", {"returnImmediately": True})) for caller in callers * 3]
    assert ["result" in answer for answer in started] == [True] * 3 + [False] * 3
    with ExitStack() as stack:
        streams = [subscribe(stack, caller, started[0]["result"]["task"]) for caller in callers * 2]
        assert [stream.status_code for stream in streams] == [200, 200, 429, 429]
        tenant.api.delete(f"clients/{client['clientId']}/")
        for stream in streams:
            stream.read()
    assert [caller.http.get(f"{caller.url}/tasks").status_code for caller in callers] == [401, 401]

    _, (caller, _) = on_both(requestsPerSecond=1)
    platform.redis.stop()
    statuses = [caller.http.get(f"{caller.url}/tasks").status_code for _ in range(30)]
    assert (statuses[0], set(statuses)) == (200, {200, 429})


def test_one_clients_stored_bytes_are_its_own(platform, tenant, agent):
    full, neighbour = (tenant.client(agent, maxStoredBytes=5000) for _ in range(2))
    assert send(platform, agent, full.headers, "x" * 3000).status_code == 200

    answer = send(platform, agent, full.headers, "y" * 3000)
    assert refused(answer) and "this client is 5000 stored bytes" in answer.text
    assert send(platform, agent, neighbour.headers, "y" * 3000).status_code == 200


def test_running_a_task_again_needs_room_for_a_new_task(tenant):
    limit(tenant, max_stored_bytes=20_000)
    failed = tenant.caller("tests.handlers.tenants:failer").send("x" * 9000)["task"]
    answers = [tenant.api.post(f"tasks/{failed['id']}/rerun/") for _ in range(2)]
    assert (answers[0].status_code, refused(answers[1])) == (201, True)


@pytest.mark.once
def test_a_flooding_management_key_leaves_room_to_revoke_it(tenant):
    limit(tenant, requests_per_second=100)
    key = tenant.api.post("management-keys/", json={"name": "leaked", "role": "viewer"}).json()
    answers = (tenant.api.get("../missing/", headers=bearer(key["managementKey"])) for _ in range(1000))

    assert refused(next(answer for answer in answers if answer.status_code != 404))
    assert tenant.api.delete(f"management-keys/{key['id']}/").status_code == 204
