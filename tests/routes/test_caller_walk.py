"""Every other route, as the owner, another client of that tenant, another tenant and an anonymous caller."""

import json
import uuid
from urllib.parse import urlencode

import pytest

from a2a_platform.protocol.v03.vocabulary import METHODS
from a2a_platform.tenants.actors import COMMAND_LINE
from a2a_platform.tenants.signin import signin_link
from tasks.endpoints import rest
from tasks.endpoints.operations import OPERATIONS
from tests.harness.clients import http_client, send_params
from tests.routes.tables import other_routes, template
from tests.routes.world import HANDLER, World

pytestmark = pytest.mark.once

PARTIES = ("owner", "neighbour", "foreigner", "anonymous")
# Walked operation by operation, below.
A2A_ROUTES = {"a2a/*/*/", "a2a/*/*/*"}


def everyone(status):
    return (status,) * len(PARTIES)


# A route's method, and its status for each party. The owner and the foreigner are also signed in.
PAGES = {
    "a2a/*/*/.well-known/agent-card.json": ("GET", everyone(200)),
    "a2a/*/.well-known/jwks.json": ("GET", everyone(200)),
    "a2a/*/.well-known/agent-card.json": ("GET", everyone(404)),
    "a2a/*/": ("GET", (200, 200, 401, 200)),
    # Knowing one of these two URLs is the right to use it. Here the secret part is wrong.
    "callbacks/*/*/*": ("POST", everyone(404)),
    "files/*": ("GET", everyone(404)),
    "files/parts/*": ("GET", everyone(404)),
    "healthz/": ("GET", everyone(200)),
    "readyz/": ("GET", everyone(200)),
    "metrics/": ("GET", everyone(404)),
    "api/v1/openapi.json": ("GET", everyone(200)),
    "api/v1/docs/": ("GET", everyone(200)),
    "api/v1/*": ("POST", everyone(404)),
    ".well-known/oauth-authorization-server": ("GET", everyone(200)),
    "oauth/token/": ("POST", everyone(400)),
    "oauth/revoke/": ("POST", everyone(400)),
    "oauth/authorize/": ("GET", (200, 302, 403, 302)),
    "accounts/": ("GET", (200, 302, 200, 302)),
    "accounts/signin/": ("GET", everyone(200)),
    "accounts/link/*/": ("GET", everyone(404)),
    "accounts/invitations/*/": ("GET", everyone(404)),
    "accounts/sso/": ("GET", everyone(404)),
    "accounts/sso/callback/": ("GET", everyone(400)),
    "accounts/tenants/*/sso/": ("GET", everyone(404)),
    "accounts/tenants/*/sso/callback/": ("GET", everyone(400)),
    "accounts/apps/*/disconnect/": ("POST", everyone(302)),
    "accounts/signout/": ("POST", everyone(302)),
}


# An operation's parameters in 1.0 and 0.3, given a task's id and a webhook's URL.
def config(task, _):
    return {"taskId": task, "id": "hook"}, {"id": task, "pushNotificationConfigId": "hook"}


def by_id(task, _):
    return {"id": task}, {"id": task}


def message(task, _):
    old = {"kind": "message", "messageId": "m", "role": "user", "parts": [{"kind": "text", "text": "x"}]}
    return send_params("x", taskId=task, messageId="m"), {"message": old | {"taskId": task}}


ON_A_TASK = {
    "GetTask": by_id,
    "SubscribeToTask": by_id,
    "CreateTaskPushNotificationConfig": lambda task, url: (
        {"taskId": task, "id": "hook", "url": url},
        {"taskId": task, "pushNotificationConfig": {"id": "hook", "url": url}},
    ),
    "ListTaskPushNotificationConfigs": lambda task, _: ({"taskId": task}, {"id": task}),
    "GetTaskPushNotificationConfig": config,
    "DeleteTaskPushNotificationConfig": config,
    "SendMessage": message,
    # The same message again, which is answered with the task.
    "SendStreamingMessage": message,
    "CancelTask": by_id,
}
ON_THE_AGENT = {"ListTasks", "GetExtendedAgentCard"}


@pytest.fixture(scope="module")
def ours(platform, elsewhere):
    return World(platform, elsewhere)


@pytest.fixture(scope="module")
def theirs(platform):
    return platform.tenant()


@pytest.fixture(scope="module")
def http():
    with http_client() as client:
        yield client


def forms(operation, url, params, old_params):
    """The operation as a request on each binding that has it."""

    def rpc(method, params, version):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return {"method": "POST", "url": url, "json": body, "headers": {"A2A-Version": version}}

    found = {"JSON-RPC": rpc(operation, params, "1.0")}
    found |= {f"0.3 {old}": rpc(old, old_params, "0.3") for old, new in METHODS.items() if new == operation}
    for pattern, methods in rest.ROUTES.items():
        for method in (method for method, name in methods.items() if name == operation):
            path = template(pattern).replace("*", "{}").format(*(params[n] for n in ("taskId", "id") if n in params))
            given = {"json" if method == "POST" else "params": params}
            found[f"REST {method}"] = {
                "method": method,
                "url": f"{url}/{path}",
                "headers": {"A2A-Version": "1.0"},
                **given,
            }
    return found


def attempt(http, request, headers):
    """The status, and the body or a stream's first event."""
    with http.stream(**request | {"headers": request["headers"] | headers}) as response:
        if response.headers.get("content-type", "").startswith("text/event-stream"):
            return 200, json.loads(next(line for line in response.iter_lines() if line.startswith("data:"))[5:])
        return response.status_code, json.loads(response.read())


def test_every_route_and_operation_has_an_expectation():
    assert other_routes() == PAGES.keys() | A2A_ROUTES
    assert OPERATIONS.keys() == ON_A_TASK.keys() | ON_THE_AGENT
    assert {*METHODS.values(), *(name for route in rest.ROUTES.values() for name in route.values())} <= set(OPERATIONS)


@pytest.mark.parametrize("access", ["private", "public"])
def test_to_everyone_but_its_caller_a_task_does_not_exist(ours, theirs, http, elsewhere, access):
    owner = ours.tenant.caller(HANDLER, access=access)
    url, at_home = owner.url, theirs.caller(HANDLER, slug=owner.agent.slug)
    task = owner.send(ours.mark, {"taskPushNotificationConfig": ours.webhook})["task"]["id"]
    refused, not_found = "UNAUTHENTICATED", "TASK_NOT_FOUND"
    outsiders = {
        "neighbour": (url, ours.tenant.client(owner.agent).headers, not_found),
        "foreigner": (url, at_home.client.headers, refused),
        "foreigner, at its own agent": (at_home.url, at_home.client.headers, not_found),
        "the caller, at another agent": (
            ours.tenant.agent(HANDLER, access="public").url,
            owner.client.headers,
            not_found,
        ),
        "anonymous": (url, {}, refused if access == "private" else not_found),
    }
    for operation, params in ON_A_TASK.items():
        for party, (at, headers, reason) in outsiders.items():
            real, absent = (forms(operation, at, *params(id, elsewhere)) for id in (task, str(uuid.uuid4())))
            for form in real:
                answer = attempt(http, real[form], headers)
                assert answer == attempt(http, absent[form], headers), (operation, form, party)
                assert reason in json.dumps(answer), (operation, form, party)
    assert owner.get(task)["status"]["state"] == "TASK_STATE_AUTH_REQUIRED"

    for form in ("JSON-RPC", "0.3", "REST"):
        task, other = (owner.send("mine")["task"]["id"] for _ in range(2))
        for operation, params in ON_A_TASK.items():
            requests = forms(operation, url, *params(other if operation == "CancelTask" else task, elsewhere))
            for request in (request for name, request in requests.items() if name.startswith(form)):
                status, answer = attempt(http, request, owner.client.headers)
                assert (status, "error" in answer) == (200, False), (operation, form, answer)


def test_lists_and_the_extended_card_show_each_party_its_own(ours, theirs, http):
    neighbour, foreigner = ours.tenant.client(ours.caller.agent), theirs.client("*")
    parties = dict(zip(PARTIES, (ours.caller.client.headers, neighbour.headers, foreigner.headers, {}), strict=True))
    for operation, params, readers in [
        ("ListTasks", {}, {"owner"}),
        ("ListTasks", {"contextId": ours.mark}, {"owner"}),
        ("GetExtendedAgentCard", {}, {"owner", "neighbour"}),
    ]:
        for form, request in forms(operation, ours.caller.url, params, {}).items():
            answers = {party: attempt(http, request, headers) for party, headers in parties.items()}
            assert [status for status, _ in answers.values()] == [200, 200, 401, 401], (operation, form)
            assert {party for party in parties if ours.mark in json.dumps(answers[party])} == readers, (operation, form)


def test_every_other_route_shows_outsiders_nothing(platform, ours, theirs, elsewhere):
    tenant, agent = ours.tenant.slug, ours.caller.agent.slug
    app = ours.tenant.client(agent, name=ours.mark, redirectUris=[elsewhere])["clientId"]
    asking = {"client_id": app, "response_type": "code", "code_challenge": "c" * 43, "code_challenge_method": "S256"}
    callback = ours.task["status"]["message"]["parts"][0]["text"].split("/")
    arguments = {
        "a2a/": (tenant, agent),
        "callbacks/": (*callback[-3:-1], "wrong"),
        "accounts/tenants/": (tenant,),
        "accounts/apps/": (app,),
    }
    credentials = (ours.caller.client, ours.tenant.client(agent), theirs.client("*"), None)
    signed_in = (ours.row, None, type(ours.row).objects.get(slug=theirs.slug), None)
    for index, party in enumerate(PARTIES):
        with http_client(base_url=platform.url, headers=credentials[index] and credentials[index].headers) as browser:
            if signed_in[index]:
                browser.get(signin_link(COMMAND_LINE, signed_in[index]))
            browser.get("/accounts/signin/")
            browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]
            for route, (method, statuses) in PAGES.items():
                values = next((found for prefix, found in arguments.items() if route.startswith(prefix)), ("wrong",))
                query = f"?{urlencode(asking)}" if route == "oauth/authorize/" else ""
                response = browser.request(method, "/" + route.replace("*", "{}").format(*values) + query)
                assert response.status_code == statuses[index], (route, party)
                assert party == "owner" or ours.mark not in response.text, (route, party)
