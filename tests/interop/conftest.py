"""The official SDKs that cannot share our environment are installed once, into pytest's cache."""

import fcntl
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.harness import free_port
from tests.harness.clients import http_client
from tests.harness.processes import Process, program

PEERS = Path(__file__).with_name("peers")
PYTHON_03 = "a2a-sdk[http-server]==0.3.26"
JAVASCRIPT = "@a2a-js/sdk@1.3.0"


def installed(request, name, *commands):
    folder = request.config.cache.mkdir(name.replace("/", "-"))
    # The two shapes are tested at the same time.
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (ready := folder / "ready").exists():
            for command in commands:
                subprocess.run(command, cwd=folder, check=True)
            ready.touch()
    return folder


@pytest.fixture(scope="session")
def python_03(request):
    uv, python = [sys.executable, "-m", "uv", "--quiet"], "venv/bin/python"
    create = [*uv, "venv", "--clear", "--no-project", "--python", sys.executable, "venv"]
    install = [*uv, "pip", "install", "--compile-bytecode", "--python", python, PYTHON_03, "uvicorn"]
    return installed(request, f"python-{PYTHON_03.rpartition('=')[2]}", create, install) / python


@pytest.fixture(scope="session")
def node_project(request):
    program("npm")
    return installed(request, JAVASCRIPT, ["npm", "install", "--silent", "--no-package-lock", "--prefix=.", JAVASCRIPT])


class OfficialServer(Process):
    def __init__(self, python, log):
        port = free_port()
        super().__init__([python, PEERS / "server.py", port], log)
        self.url = f"http://127.0.0.1:{port}"
        self.http = http_client(base_url=self.url)

    def answers(self):
        try:
            return self.http.get("/seen").is_success
        except httpx.TransportError:
            return False

    def config(self, name="jsonrpc"):
        return {"url": f"{self.url}/{name}", "apiKey": "remote-key"}

    def messages(self, text):
        return [message for message in self.http.get("/seen").json()["messages"] if message["text"] == text]

    def cancelled(self):
        return self.http.get("/seen").json()["cancelled"]

    def release(self, name):
        self.http.get(f"/release/{name}")


@pytest.fixture(scope="session")
def official_servers(python_03, tmp_path_factory):
    """By version."""
    logs = tmp_path_factory.mktemp("official")
    servers = {
        name: OfficialServer(python, logs / name) for name, python in (("1", sys.executable), ("0.3", python_03))
    }
    for server in servers.values():
        server.spawn()
    for server in servers.values():
        server.wait_ready()
    yield servers
    for server in servers.values():
        server.kill()


@pytest.fixture
def official(official_servers):
    return official_servers["1"]
