"""`a2a-platform send`, as a process."""

import json
import os
import re
import socket
import socketserver
import subprocess
import threading
from contextlib import suppress

import httpx
import httpx2
import pytest

from a2a_platform.client.terminal.credentials import gathered
from a2a_platform.client.terminal.display import Display
from a2a_platform.protocol.types import TaskArtifactUpdateEvent
from tests.harness import free_port
from tests.harness.processes import MANAGE

pytestmark = pytest.mark.once


@pytest.fixture
def caller(tenant):
    return tenant.caller("tests.handlers.interop:concierge")


@pytest.fixture
def start(tmp_path):
    def start(*arguments, key="", **more):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = {"PATH": os.environ["PATH"], "A2A_API_KEY": key, **more}
        return subprocess.Popen([*MANAGE, "send", *arguments], cwd=tmp_path, env=environment, text=True, **pipes)

    return start


@pytest.fixture
def send(start):
    def send(*arguments, key="", typed=""):
        process = start(*arguments, key=key)
        out, err = process.communicate(typed, timeout=60)
        return process.returncode, out, err

    return send


def test_the_result_is_on_stdout_and_progress_on_stderr(send, caller, tmp_path):
    oauth = ["--client-id", caller.client["clientId"], f"--client-secret={caller.client['clientSecret']}"]
    status, out, err = send(caller.url, "count 3", *oauth, key="ignored")
    assert (status, out) == (0, "0 1 2 \n")
    assert "[working] Counting" in err
    assert list(tmp_path.iterdir()) == []


def test_a_0_3_agent_is_asked_and_answered(send, official_servers):
    status, out, err = send(f"{official_servers['0.3'].url}/jsonrpc", "ask", key="remote-key", typed="Ada\n")
    assert (status, out) == (0, "Welcome. \nHello, Ada.\n")
    assert "Your name?" in err


def test_an_unanswered_question_can_be_answered_later(send, caller):
    key = caller.client["apiKey"]
    status, _, err = send(caller.url, "ask", key=key)
    task_id = re.search(r"--task (\S+)", err)[1]
    assert status == 3

    status, out, _ = send(caller.url, "Ada", "--task", task_id, "--json", "--binding", "rest", key=key)
    *events, last = map(json.loads, out.splitlines())
    assert status == 0 and any("artifactUpdate" in event for event in events)
    assert last["task"]["artifacts"] == caller.get(task_id)["artifacts"]

    status, _, err = send(caller.url, "Grace", "--task", task_id, key=key)
    assert status == 1 and err


def test_files_are_attached_and_saved_inside_the_folder_without_replacing_any(send, caller, tmp_path):
    (tmp_path / "영수증.png").write_bytes(b"\x89PNG\0")
    (folder := tmp_path / "out").mkdir()
    (folder / "large.bin").write_bytes(b"mine")
    status, _, _ = send(caller.url, "files", "--file", "영수증.png", "--save", "out", key=caller.client["apiKey"])
    saved = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert (status, saved) == (0, {"large.bin": b"mine", "large-2.bin": b"x" * 2_000_000, "영수증.png": b"\x89PNG\0"})


def test_failures_say_why(start, caller):
    attempts = {
        "It broke.": start(caller.url, "fail", key=caller.client["apiKey"]),
        "--api-key": start(caller.url, "hi"),
        "no Agent Card": start(f"{caller.url}-not", "hi"),
        "onnection": start(f"http://127.0.0.1:{free_port()}", "hi"),
    }
    missing = start(caller.url, "hi", "--file", "nothing")
    assert "nothing: No such file" in missing.communicate(timeout=60)[1] and missing.returncode == 2
    for reason, process in attempts.items():
        _, err = process.communicate(timeout=60)
        assert process.returncode == 1 and reason in err and "Traceback" not in err


@pytest.fixture
def wire(platform):
    """A way to the platform whose open connections can be cut."""

    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)

    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            server.connections.append(self.request)
            with socket.create_connection(("127.0.0.1", httpx.URL(platform.url).port)) as upstream:
                threading.Thread(target=pump, args=(upstream, self.request), daemon=True).start()
                pump(self.request, upstream)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as server:
        server.connections, server.url = [], f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_broken_stream_is_resumed(start, caller, wire, tmp_path):
    gate = tmp_path / "gate"
    process = start(caller.url, f"gated {gate}", "--endpoint", caller.via(wire.url).url, key=caller.client["apiKey"])
    assert process.stdout.read(6) == "first "
    wire.connections[0].shutdown(socket.SHUT_RDWR)
    gate.touch()
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (0, "second\n")
    assert "Reconnecting" in err


def test_an_artifact_that_starts_again_is_printed_only_where_it_differs(capsys):
    display = Display()
    for text, append in [("one ", False), ("two ", True), ("on", False), ("e two three", True), ("other", False)]:
        artifact = {"artifactId": "a", "parts": [{"text": text}]}
        display.show(TaskArtifactUpdateEvent(task_id="t", context_id="c", artifact=artifact, append=append))
    assert capsys.readouterr().out == "one two three\nother"


def test_credentials_in_the_environment_go_only_where_they_are_meant_to(start, caller, wire, platform):
    key, client = caller.client["apiKey"], caller.client
    oauth = {"A2A_CLIENT_ID": client["clientId"], "A2A_CLIENT_SECRET": client["clientSecret"]}
    elsewhere = caller.via(wire.url).url
    withheld = [
        start(caller.url, "count 1", key=key, A2A_CREDENTIALS_FOR=wire.url),
        start(caller.url, "count 1", "--endpoint", elsewhere, key=key, A2A_CREDENTIALS_FOR=platform.url),
        # The card names the platform's own URL, for calls and for tokens.
        start(elsewhere, "count 1", key=key, A2A_CREDENTIALS_FOR=wire.url),
        start(elsewhere, "count 1", "--endpoint", elsewhere, **oauth, A2A_CREDENTIALS_FOR=wire.url),
    ]
    sent = [
        start(caller.url, "count 1", **oauth, A2A_CREDENTIALS_FOR=f"{wire.url}, {caller.url}"),
        start(caller.url, "count 1", f"--api-key={key}", A2A_CREDENTIALS_FOR=wire.url),
    ]
    for process in withheld:
        _, err = process.communicate(timeout=60)
        assert process.returncode == 1 and "A2A_CREDENTIALS_FOR" in err
    assert [process.communicate(timeout=60)[0] for process in sent] == ["0 \n"] * 2


@pytest.mark.parametrize(
    ("environment", "url", "sent"),
    [
        ({}, "http://127.0.0.1:8000/a2a/acme/echo", True),
        ({}, "http://localhost:9000/", True),
        ({}, "https://agents.example/a2a/acme/echo", False),
        ({}, "http://127.0.0.1.example/", False),
        ({"A2A_PUBLIC_URL": "https://agents.example"}, "https://AGENTS.example:443/a2a/acme/echo", True),
        ({"A2A_PUBLIC_URL": "https://agents.example"}, "http://agents.example/a2a/acme/echo", False),
        ({"A2A_CREDENTIALS_FOR": "https://agents.example"}, "https://agents.example.net/", False),
        ({"A2A_CREDENTIALS_FOR": "agents.example"}, "https://agents.example/", True),
    ],
)
def test_where_the_environments_credentials_are_meant_to_go(environment, url, sent):
    credentials = gathered({}, {}, {"A2A_API_KEY": "k", **environment})
    assert credentials.meant_for(httpx2.URL(url)) == sent
