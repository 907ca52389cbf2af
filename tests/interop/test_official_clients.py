"""Each official client plays one scenario against us, in a process of its own, and reports what it saw."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from a2a.compat.v0_3.types import Task as Task03
from a2a.types import StreamResponse, TaskState
from google.protobuf.json_format import ParseDict

from tests.interop.conftest import PEERS


@pytest.fixture
def webhook():
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.calls.append((self.headers["X-A2A-Notification-Token"], body))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.calls, server.url = [], f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def play(tenant, webhook):
    def play(command, binding, **options):
        agent = tenant.agent("tests.handlers.interop:concierge")
        client = tenant.client(agent)
        job = {"url": agent.url, "binding": binding, "webhook": webhook.url, "secret": client["clientSecret"], **client}
        done = subprocess.run([*command, json.dumps(job)], capture_output=True, text=True, timeout=60, **options)
        assert done.returncode == 0, done.stderr
        report = json.loads(done.stdout)
        pushed = report.pop("pushed")
        assert report == {
            "streamed": ["".join(f"{number} " for number in range(20)), "completed"],
            "turns": ["input-required", "Your name?", "completed", "Hello, Ada."],
            "reply": "hi",
            "config": webhook.url,
            "cancelled": "canceled",
            # The last two arise before a stream starts.
            "errors": ["TaskNotFoundError", "TaskNotFoundError", "UnsupportedOperationError"],
        }
        return pushed

    return play


def pushed_text(webhook, task_id):
    """What 1.0 webhook calls have brought, once they say that the task is complete."""
    events = [ParseDict(body, StreamResponse()) for token, body in webhook.calls if token == "secret"]
    assert any(
        event.status_update.task_id == task_id and event.status_update.status.state == TaskState.TASK_STATE_COMPLETED
        for event in events
    )
    return "".join(part.text for event in events for part in event.artifact_update.artifact.parts)


@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
def test_python_1(play, binding, webhook, eventually):
    task_id = play([sys.executable, PEERS / "client_1.py"], binding)
    assert eventually(lambda: pushed_text(webhook, task_id)) == "0 1 2 "


@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
def test_javascript(play, binding, node_project, webhook, eventually):
    # Given as text, the script finds its imports in the current folder.
    script = (PEERS / "client.mjs").read_text()
    task_id = play(["node", "--input-type=module", "--eval", script], binding, cwd=node_project)
    assert eventually(lambda: pushed_text(webhook, task_id)) == "0 1 2 "


def test_python_03(play, python_03, webhook, eventually):
    task_id = play([python_03, PEERS / "client_03.py"], "JSONRPC")

    def completed():
        tasks = [Task03.model_validate(body) for token, body in webhook.calls if token == "secret"]
        return next((task for task in tasks if task.id == task_id and task.status.state == "completed"), None)

    assert "".join(part.root.text for part in eventually(completed).artifacts[0].parts) == "0 1 2 "
