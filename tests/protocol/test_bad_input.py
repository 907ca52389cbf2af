import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tasks.endpoints.operations import OPERATIONS
from tasks.models import Task
from tests.harness.clients import send_params
from tests.protocol.conftest import refused


@pytest.fixture(scope="module")
def echo(shared_tenant):
    return shared_tenant.caller("tests.handlers.basic:echo")


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"parts": []}, "message.parts"),
        ({"parts": [{}]}, "message.parts[0]"),
        ({"parts": [{"text": "a"}, {"text": "a", "url": "b"}]}, "message.parts[1]"),
        ({"parts": [{"text": 1}]}, "message.parts[0].text"),
        ({"parts": [{"raw": "not base64!"}]}, "message.parts[0].raw"),
        ({"parts": "text"}, "message.parts"),
        ({"parts": [{"text": ""}] * 1001}, "1000"),
        ({"messageId": ""}, "message.messageId"),
        ({"role": "user"}, "message.role"),
        ({"role": "ROLE_AGENT"}, "message.role"),
        ({"metadata": []}, "message.metadata"),
        ({"contextId": "x" * 257}, "message.contextId"),
    ],
)
def test_a_wrong_field_is_named_and_nothing_is_stored(bind, change, field):
    caller = bind("echo")
    with refused(-32602, field):
        caller.call("SendMessage", message=send_params("hi")["message"] | change)
    assert not Task.objects.filter(agent__slug=caller.caller.agent.slug).exists()


def test_input_at_the_limits_is_taken_and_past_them_refused(bind):
    caller = bind("echo")
    assert len(caller.task([{"text": ""}] * 1000)["artifacts"][0]["parts"]) == 1000
    assert caller.task([{"data": nested(59)}])["artifacts"][0]["parts"] == [{"data": nested(59)}]
    for depth in (61, 500):
        with refused(-32600, "64 levels"):
            caller.task([{"data": nested(depth)}])


def test_a_million_values_are_the_most_that_a_body_may_hold(bind):
    caller = bind("echo")
    assert len(caller.task([{"text": "[," * 600_000}])["artifacts"][0]["parts"][0]["text"]) == 1_200_000
    with refused(-32600, "1,000,000 values"):
        caller.task([{"data": [0] * 1_000_001}])


@pytest.mark.parametrize("path", ["", "/message:send"])
def test_a_body_past_16_mib_is_refused(echo, path):
    response = echo.http.post(echo.url + path, json=send_params("x" * 2**24))
    assert response.status_code == 413 and "16 MiB" in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"", -32700),
        (b"{", -32700),
        (b'"\xff"', -32700),
        (b'{"id": NaN}', -32700),
        (b'"\\ud800"', -32700),
        (b"[1e999]", -32600),
        (b"[]", -32600),
        (b'{"jsonrpc": "1.0", "method": "GetTask", "id": 1}', -32600),
        (b'{"jsonrpc": "2.0", "method": 1, "id": 1}', -32600),
        (b'{"jsonrpc": "2.0", "method": "GetTask", "id": {}}', -32600),
        (b'{"jsonrpc": "2.0", "method": "Nothing", "id": 1}', -32601),
        (b'{"jsonrpc": "2.0", "method": "GetTask", "id": 1, "params": []}', -32602),
        (b'{"jsonrpc": "2.0", "method": "GetTask", "id": 1}', -32602),
    ],
)
def test_a_malformed_request_gets_its_json_rpc_code(echo, body, code):
    assert echo.http.post(echo.url, content=body).json()["error"]["code"] == code
    rest = echo.http.post(f"{echo.url}/message:send", content=body)
    assert (rest.status_code, rest.json()["error"]["status"]) == (400, "INVALID_ARGUMENT")


def test_the_version_comes_from_the_header_or_the_query(bind):
    caller = bind("echo")
    assert caller.call("ListTasks", {"A2A-Version": "1.0.1"})["tasks"] == []
    for version, naming in (("", "A2A-Version: 1.0"), ("2.0", "2.0")):
        with refused(-32009, naming):
            caller.call("ListTasks", {"A2A-Version": version})
    by_query = caller.caller.http.get(f"{caller.caller.url}/tasks?A2A-Version=1.0", headers={"A2A-Version": ""})
    assert by_query.status_code == 200


def test_a_trailing_slash_and_either_verb_for_subscribe_are_served(echo):
    request = {"jsonrpc": "2.0", "id": "a", "method": "SendMessage", "params": send_params("hi")}
    task_id = echo.http.post(f"{echo.url}/", json=request).json()["result"]["task"]["id"]
    assert echo.http.get(f"{echo.url}/tasks/{task_id}/").json()["id"] == task_id
    for verb in ("GET", "POST"):
        response = echo.http.request(verb, f"{echo.url}/tasks/{task_id}:subscribe", headers={"Last-Event-ID": "1"})
        assert response.headers["content-type"] == "text/event-stream"
    assert echo.http.get(f"{echo.url}/message:send").status_code == 405
    assert echo.http.get(f"{echo.url}/nothing").status_code == 404


@pytest.mark.parametrize(
    ("headers", "answered"),
    [
        ({"Content-Type": "application/json"}, "application/json"),
        ({"Content-Type": "application/a2a+json"}, "application/a2a+json"),
        ({"Content-Type": "application/json; charset=utf-8", "Accept": "application/a2a+json"}, "application/a2a+json"),
    ],
)
def test_rest_answers_in_the_media_type_that_the_client_used(echo, headers, answered):
    response = echo.http.post(f"{echo.url}/message:send", content=json.dumps(send_params("hi")), headers=headers)
    assert (response.status_code, response.headers["content-type"]) == (200, answered)


NAMES = st.sampled_from(
    [
        "message",
        "messageId",
        "role",
        "parts",
        "text",
        "raw",
        "url",
        "data",
        "metadata",
        "contextId",
        "taskId",
        "id",
        "configuration",
        "historyLength",
        "tenant",
        "pageSize",
        "pageToken",
        "status",
        "statusTimestampAfter",
        "returnImmediately",
        "referenceTaskIds",
        "extensions",
        "mediaType",
    ]
)
ATOMS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(ATOMS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner), max_leaves=6)
FIELDS = st.dictionaries(NAMES, VALUES, max_size=2)


@settings(max_examples=150, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(method=st.sampled_from([*OPERATIONS, *["SendMessage"] * 8]), params=FIELDS, message=FIELDS, part=FIELDS)
def test_no_request_is_an_internal_error(echo, method, params, message, part):
    valid = send_params([{"text": "hi"} | part])
    valid["message"] |= message
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": valid | {"id": "x", "taskId": "x"} | params}
    response = echo.http.post(echo.url, json=request)
    assert response.status_code == 200 and '"code":-32603' not in response.text
    assert "TASK_STATE_FAILED" not in response.text
