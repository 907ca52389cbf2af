"""What needs an installation of its own: a package index, and a worker to kill."""

import os
import shutil
import signal
from contextlib import suppress

import psutil
import pytest

from tests.bundles.tools import WORKER, Server, answer, deploy, finished, index, upload
from tests.harness import eventually

GREETER = """
import greeting
from a2a_platform.sdk import agent

@agent(name="Greeter")
async def main(run):
    return greeting.WORD
"""
PYPROJECT = '[project]\nname = "x"\nversion = "1"\ndependencies = ["greeting>=1", "a2a-platform"]\n'


@pytest.fixture(scope="module")
def server():
    with Server() as running:
        yield running


@pytest.fixture(scope="module")
def platform(launch_for_module, server):
    return launch_for_module(
        env={"A2A_LEASE_SECONDS": "2", "A2A_BUILD_SECONDS": "60", "A2A_BUNDLE_INDEX_URL": f"{server.url}/simple"}
    )


@pytest.mark.once
def test_dependencies_come_from_the_operators_index_through_a_cache_per_tenant(platform, server):
    server.files |= index("/simple", "greeting", "WORD = 'hello'") | {"/simple/absent/": b""}
    tenant, other = platform.tenant(), platform.tenant()
    # As Windows PowerShell's `>` writes it.
    listed = "greeting==1.0\r\na2a-platform\r\n".encode("utf-16")
    caller = tenant.caller(deploy(tenant, {"agent.py": GREETER, "requirements.txt": listed}))
    assert answer(caller.send("hi")) == "hello"

    downloads = server.calls["/greeting-1.0-py3-none-any.whl"]
    deploy(tenant, {"agent.py": GREETER, "pyproject.toml": PYPROJECT})
    assert server.calls["/greeting-1.0-py3-none-any.whl"] == downloads
    deploy(other, {"agent.py": GREETER, "pyproject.toml": PYPROJECT})
    assert server.calls["/greeting-1.0-py3-none-any.whl"] == 2 * downloads
    assert not server.calls["/simple/a2a-platform/"]

    build = finished(tenant, "bundle", upload(tenant, "bundle", {"agent.py": GREETER, "requirements.txt": "absent"}))
    assert build["state"] == "failed" and "absent was not found" in build["log"]


def test_tasks_and_builds_outlive_their_worker(platform, server):
    tenant = platform.tenant()
    caller = tenant.caller(deploy(tenant, {"agent.py": WORKER}))
    parked, running = caller.send("everything")["task"], caller.start(f"steps {server.url}")
    server.files |= index("/simple", "gate", "WORD = 'hello'")
    building = upload(tenant, "second", {"agent.py": f"import gate\n{WORKER}", "requirements.txt": "gate"})
    eventually(lambda: server.calls[f"/{running['id']}/gate"] and server.calls["/simple/gate/"])

    worker = platform.workers[0]
    left = psutil.Process(worker.pid).children(recursive=True)
    os.kill(worker.pid, signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, left)))
    worker.kill()
    # As on another machine, which has only the storage.
    shutil.rmtree(platform.data_dir / "bundle-cache")
    server.gate.set()
    platform.start()

    assert eventually(lambda: answer(caller.get(running["id"]))) == "first gate last 1"
    assert [server.calls[f"/{running['id']}/{step}"] for step in ("first", "gate", "last")] == [1, 2, 1]
    assert answer(caller.send("yes", taskId=parked["id"]))["answer"] == "yes"
    build = finished(tenant, "second", building)
    assert build["state"] == "deployed" and "was interrupted" in build["log"]


@pytest.mark.once
def test_a_build_outlasts_any_number_of_orderly_restarts(platform, server):
    tenant = platform.tenant()
    server.gate.clear()
    server.files |= index("/simple", "gated", "")
    building = upload(tenant, "slow", {"agent.py": WORKER, "requirements.txt": "gated"})
    eventually(lambda: server.calls["/simple/gated/"])
    platform.stop()
    # As many more such restarts would leave it.
    platform.sql("UPDATE bundles_build SET attempts = 9 WHERE agent_slug = 'slow'")
    server.gate.set()
    platform.start()
    assert finished(tenant, "slow", building)["state"] == "deployed"


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
