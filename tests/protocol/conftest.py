"""One interface over both bindings, so that each case is stated once and holds on each."""

import json
from contextlib import contextmanager

import pytest

from tests.harness import RpcError
from tests.harness.clients import send_params

REASONS = {
    "TASK_NOT_FOUND": (-32001, 404),
    "TASK_NOT_CANCELABLE": (-32002, 400),
    "UNSUPPORTED_OPERATION": (-32004, 400),
    "CONTENT_TYPE_NOT_SUPPORTED": (-32005, 400),
    "VERSION_NOT_SUPPORTED": (-32009, 400),
    "INVALID_PARAMS": (-32602, 400),
    "INVALID_REQUEST": (-32600, 400),
}
PATHS = {
    "SendMessage": ("POST", "message:send"),
    "SendStreamingMessage": ("POST", "message:stream"),
    "GetTask": ("GET", "tasks/{id}"),
    "ListTasks": ("GET", "tasks"),
    "CancelTask": ("POST", "tasks/{id}:cancel"),
    "SubscribeToTask": ("GET", "tasks/{id}:subscribe"),
}


class Bound:
    def __init__(self, caller, rest=False):
        self.caller, self.rest = caller, rest

    def _request(self, method, params, headers=None):
        caller = self.caller
        if not self.rest:
            body = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}
            return caller.http.build_request("POST", caller.url, json=body, headers=headers)
        verb, path = PATHS[method]
        rest = {"json" if verb == "POST" else "params": {k: v for k, v in params.items() if k != "id"}}
        return caller.http.build_request(verb, f"{caller.url}/{path.format(**params)}", headers=headers, **rest)

    def _result(self, document, status=None):
        if "error" in document and self.rest:
            code, expected = REASONS[document["error"]["details"][0]["reason"]]
            assert status in (None, expected)
            raise RpcError({**document["error"], "code": code})
        if "error" in document:
            raise RpcError(document["error"])
        if self.rest:
            return document
        assert (document["jsonrpc"], document["id"]) == ("2.0", 7)
        return document["result"]

    def call(self, method, headers=None, **params):
        response = self.caller.http.send(self._request(method, params, headers))
        return self._result(response.json(), response.status_code)

    def send(self, content, configuration=None, **message):
        return self.call("SendMessage", **send_params(content, configuration, **message))

    def task(self, content, **message):
        return self.send(content, **message)["task"]

    def start(self, content, **message):
        return self.send(content, {"returnImmediately": True}, **message)["task"]

    def get(self, task_id, **params):
        return self.call("GetTask", id=task_id, **params)

    @contextmanager
    def open(self, method, headers=None, **params):
        """An iterator of (event id, StreamResponse)."""
        response = self.caller.http.send(self._request(method, params, headers), stream=True)
        try:
            if not response.headers["content-type"].startswith("text/event-stream"):
                self._result(json.loads(response.read()), response.status_code)
            yield self._events(response)
        finally:
            response.close()

    def _events(self, response):
        number = None
        for line in response.iter_lines():
            if line.startswith("id: "):
                number = int(line[4:])
            elif line.startswith("data: "):
                yield number, self._result(json.loads(line[6:]))

    def stream(self, content, **message):
        with self.open("SendStreamingMessage", **send_params(content, **message)) as events:
            return list(events)

    def subscribe(self, task_id, after=None):
        headers = None if after is None else {"Last-Event-ID": str(after)}
        with self.open("SubscribeToTask", headers, id=task_id) as events:
            return list(events)


@pytest.fixture(scope="module")
def shared_tenant(platform):
    return platform.tenant()


@pytest.fixture(params=["jsonrpc", "rest"])
def bind(request, shared_tenant):
    """`bind("echo")` is a new caller of a new agent; `bind(other)` a new caller of another's agent."""

    def make(handler, **fields):
        target = handler.caller.agent if isinstance(handler, Bound) else f"tests.handlers.basic:{handler}"
        return Bound(shared_tenant.caller(target, **fields), request.param == "rest")

    return make


@contextmanager
def refused(code, naming=""):
    with pytest.raises(RpcError) as caught:
        yield
    assert caught.value.code == code
    assert naming in caught.value.error["message"]


def state(task):
    return task["status"]["state"].removeprefix("TASK_STATE_")


def text_of(task):
    return "".join(part.get("text", "") for artifact in task.get("artifacts", []) for part in artifact["parts"])


def fold(events):
    """What a client makes of a stream: its first Task with every later event applied."""
    task = json.loads(json.dumps(events[0][1]["task"]))
    artifacts = {artifact["artifactId"]: artifact for artifact in task.get("artifacts", [])}
    for _, event in events[1:]:
        if "statusUpdate" in event:
            task["status"] = event["statusUpdate"]["status"]
            continue
        update = event["artifactUpdate"]
        chunk = update["artifact"]
        if update.get("append") and chunk["artifactId"] in artifacts:
            artifacts[chunk["artifactId"]]["parts"] += chunk["parts"]
        else:
            artifacts[chunk["artifactId"]] = {**chunk, "parts": list(chunk["parts"])}
    return {**task, "artifacts": list(artifacts.values())}


def assert_whole(events, task):
    """Numbered without a gap, and adding up to `task`."""
    first = events[0][0]
    assert [number for number, _ in events] == list(range(first, first + len(events)))
    folded = fold(events)
    assert (folded["status"], folded["artifacts"]) == (task["status"], task.get("artifacts", []))
