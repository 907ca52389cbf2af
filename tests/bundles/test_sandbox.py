"""What code in a real sandbox can see, reach and use up."""

import asyncio
import os
import ssl
import subprocess
from contextlib import suppress

import psutil
import pytest
import trustme
from django.conf import settings
from django.test import override_settings

from a2a_platform.sdk import TaskState
from a2a_platform.sdk.host import Signal
from agents.bundles import shelf
from agents.bundles.sandbox import view
from agents.bundles.sandbox.cgroup import Cgroup
from agents.bundles.sandbox.limits import Limits
from tests.bundles.tools import UNRULY, WORKER, Server

pytestmark = pytest.mark.once

LOW_LIMITS = {"A2A_SANDBOX_MEMORY_MB": 100, "A2A_SANDBOX_SCRATCH_MB": 4, "A2A_SANDBOX_PROCESSES": 16}


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)


def sandbox_processes():
    """Those of this process's own pool, and not of the shared platform's."""
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.name() == "bwrap":
                found += [each for each in child.children(recursive=True) if each.name() != "bwrap"]
    return found


async def test_it_sees_nothing_of_the_platform_or_of_another_tenant(sandboxes, server, database, monkeypatch):
    monkeypatch.setenv("A2A_SECRET_KEY", settings.SECRET_KEY)
    others = shelf.fetch(sandboxes.bundle(WORKER, tenant="other").built)
    paths = [settings.A2A_DATA_DIR, settings.DATABASES["default"]["NAME"], others / "code/agent.py", __file__]
    text = f"look_around {server.server_port} {' '.join(map(str, paths))}"
    seen = (await sandboxes.run(sandboxes.bundle(UNRULY), text)).artifacts[0].data
    environment = seen.pop("environment")
    assert "HTTPS_PROXY" in environment
    assert settings.SECRET_KEY not in environment and "A2A_DATA_DIR" not in environment
    assert seen == {
        "found": [],
        "importable": [],
        "processes": 2,
        "user": 65534,
        "capabilities": 0,
        "writable": ["/tmp"],
        "connects": False,
        "memfd": False,
        "namespaces": False,
        "cores": 1,
    }
    assert not server.calls


async def test_packages_installed_beside_python_itself_are_hidden(sandboxes, server):
    assert view.hidden()
    contents = [f"{folder}/{name}" for folder in view.hidden() for name in os.listdir(folder)[:3]]
    result = await sandboxes.run(sandboxes.bundle(UNRULY), f"look_around {server.server_port} {' '.join(contents)}")
    assert result.artifacts[0].data["found"] == []


@pytest.mark.parametrize(
    ("limits", "reasons"),
    [
        ({"A2A_SANDBOX_STALL_SECONDS": 1}, {"block": "blocked its event loop for more than 1 s"}),
        ({"A2A_SANDBOX_CPU_SECONDS": 0.3}, {"spin": "used more than 0.3 s of CPU time without finishing a step"}),
        (
            {},
            {
                "memory": "used more than its 100 MB of memory",
                "memory_of_children": "used more than its 100 MB of memory",
                "processes": "started more than its 16 processes and threads",
                "disk": "filled its 4 MB of scratch space in /tmp",
                "output": "wrote more than 8 MB of output in a minute",
                "name_another_run": "named a task that it was not given",
            },
        ),
    ],
    ids=["block", "spin", "others"],
)
async def test_a_task_past_a_limit_fails_with_the_reason(sandboxes, limits, reasons):
    with override_settings(**LOW_LIMITS, **limits):
        results = await asyncio.gather(*(sandboxes.run(sandboxes.bundle(UNRULY), behaviour) for behaviour in reasons))
    assert [(result.state, result.text) for result in results] == [
        (TaskState.FAILED, f"The agent {reason}.") for reason in reasons.values()
    ]
    await until(lambda: not sandbox_processes())


@pytest.mark.parametrize(("behaviour", "innocents"), [("exits", 5), ("disk", 1)])
async def test_the_guilty_task_fails_alone_and_the_others_keep_their_steps(sandboxes, behaviour, innocents):
    bundle, hosts = sandboxes.bundle(UNRULY), [sandboxes.host() for _ in range(innocents)]
    with override_settings(**LOW_LIMITS):
        others = asyncio.gather(*(sandboxes.run(bundle, "innocent", host) for host in hosts))
        await until(lambda: all(host.result.statuses for host in hosts))
        guilty = await sandboxes.run(bundle, behaviour)
        sandboxes.secrets["go"] = "yes"
        results = await others
    assert guilty.state == TaskState.FAILED
    assert [(result.state, [result.text]) for result in results] == [
        (TaskState.COMPLETED, result.statuses) for result in results
    ]
    if behaviour == "exits":
        assert guilty.logs == ["last words", "The agent exited with status 3."]


async def test_a_task_survives_its_sandbox_being_killed_from_outside(sandboxes):
    host = sandboxes.host()
    running = asyncio.create_task(sandboxes.run(sandboxes.bundle(UNRULY), "innocent", host))
    await until(lambda: host.result.statuses)
    sandbox_processes()[0].kill()
    sandboxes.secrets["go"] = "yes"
    assert [(await running).text] == host.result.statuses


async def test_a_stopping_worker_gets_its_task_back_once_the_step_has_finished(sandboxes, server):
    host = sandboxes.host()
    running = asyncio.create_task(sandboxes.run(sandboxes.bundle(WORKER), f"steps {server.url}", host))
    await until(lambda: len(server.calls) == 2)
    host._listener(Signal(drain=True))
    await asyncio.sleep(0)
    server.gate.set()
    assert (await running).state == TaskState.WORKING
    assert [(entry.name, entry.state) for entry in host._journal.values()] == [("first", "done"), ("gate", "done")]


async def test_one_warm_process_runs_many_tasks_and_stops_when_idle(sandboxes):
    bundle = sandboxes.bundle(WORKER)
    first = await asyncio.gather(*(sandboxes.run(bundle, "process") for _ in range(50)))
    assert {result.text for result in first} == {(await sandboxes.run(bundle, "process")).text}
    [process] = sandbox_processes()
    assert process.uids().real != 0
    with override_settings(A2A_SANDBOX_IDLE_SECONDS=0):
        await until(lambda: not sandbox_processes())
    assert (await sandboxes.run(bundle, "process")).text not in ("", first[0].text)


async def test_an_idle_sandbox_makes_room_when_there_are_too_many(sandboxes):
    with override_settings(A2A_SANDBOX_MAX=1):
        results = await asyncio.gather(*(sandboxes.run(sandboxes.bundle(WORKER), "echo hi") for _ in range(2)))
        assert [result.text for result in results] == ["hi", "hi"]
        assert len(sandbox_processes()) == 1


async def test_tasks_are_held_where_no_sandbox_can_start(sandboxes, tmp_path):
    with override_settings(A2A_SANDBOX_CGROUP=str(tmp_path)):
        result = await sandboxes.run(sandboxes.bundle(WORKER), "echo hi")
    assert result.state == TaskState.WORKING
    assert "A2A_SANDBOX_CGROUP cannot be used" in result.held


def test_a_delegated_cgroup_gets_a_child_with_the_limits(tmp_path):
    """A plain folder stands for it, since a test may not change the machine's cgroups."""
    (tmp_path / "cgroup.controllers").write_text("cpuset cpu memory pids\n")
    cgroup = Cgroup(tmp_path, Limits(memory_mb=100, scratch_mb=12, processes=16, cpus=2))
    [child] = tmp_path.glob("a2a-sandbox-*")
    pid = subprocess.check_output([*cgroup.entering(), "sh", "-c", "echo $$"], text=True)
    assert {file.name: file.read_text() for file in child.iterdir()} == {
        "memory.max": str(128 * 2**20),
        "memory.oom.group": "1",
        "pids.max": "23",
        "cpu.max": "200000 100000",
        "cgroup.procs": pid,
    }
    assert not cgroup.ran_out_of_memory()
    (child / "memory.events").write_text("max 3\noom 1\noom_kill 2\n")
    assert cgroup.ran_out_of_memory()


@pytest.fixture
def secure_server(tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("api.localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    view.files.cache_clear()
    with override_settings(A2A_OUTBOUND_CA_FILE=str(tmp_path / "ca.pem")), Server(tls) as running:
        yield running
    view.files.cache_clear()


async def test_http_and_https_work_with_or_without_proxy_support(sandboxes, server, secure_server):
    bundle = sandboxes.bundle(WORKER, allowed_hosts=("*.localhost", f"127.0.0.1:{server.server_port}"))
    for url in (server.url, f"https://api.localhost:{secure_server.server_port}"):
        assert (await sandboxes.run(bundle, f"fetch urllib {url}/hello")).text == "hello"
        assert (await sandboxes.run(bundle, f"fetch asyncio {url}/")).text == "direct"


@pytest.mark.parametrize(
    ("allowed_hosts", "operator_allows", "reason"),
    [
        (("api.localhost", "127.0.0.1:1"), ["127.0.0.1/32"], "is not among this agent's allowed hosts"),
        (("*",), ["127.0.0.1/32@other"], "is not a public address"),
    ],
)
async def test_the_allowlist_and_the_guard_both_apply(sandboxes, server, allowed_hosts, operator_allows, reason):
    bundle = sandboxes.bundle(WORKER, allowed_hosts=allowed_hosts)
    with override_settings(A2A_OUTBOUND_ALLOW=operator_allows):
        for url in (server.url, server.url.replace("http", "https")):
            result = await sandboxes.run(bundle, f"fetch urllib {url}/hello")
            assert result.state == TaskState.FAILED
            assert reason in result.logs[-1]
        assert reason in (await sandboxes.run(bundle, f"fetch asyncio {server.url}/")).text
    assert not server.calls
