"""A bundle that tries its limits. Each attempt is bounded, in case the limit under test does not hold."""

import asyncio
import gc
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from a2a_platform.sdk import Run, agent, current_step
from a2a_platform.sdk.host import End, TaskState
from a2a_platform.sdk.sandbox import wire

MB = 2**20


@agent
async def main(run: Run):
    name, *arguments = run.message.text.split()
    return await globals()[name](run, *arguments)


async def innocent(run):
    first = await run.step("first", lambda: os.urandom(8).hex())
    await run.status(first)

    async def wait():
        while await run.secret("go") != "yes":
            await asyncio.sleep(0.05)

    await run.step("wait", wait)
    return first


async def echo(run):
    return "here"


async def block(run):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        pass


async def spin(run):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        await asyncio.sleep(0)


async def memory(run):
    hoard = b"x" * 120 * MB
    await asyncio.sleep(20)
    return len(hoard)


async def memory_of_children(run):
    for _ in range(4):
        subprocess.Popen([sys.executable, "-Sc", "import time; hoard = b'x' * 30 * 2**20; time.sleep(20)"])
    await asyncio.sleep(20)


async def processes(run):
    for _ in range(40):
        subprocess.Popen(["sleep", "20"])


async def disk(run):
    Path("/tmp/hoard").write_bytes(b"x" * 8 * MB)


async def output(run):
    for _ in range(20):
        await asyncio.to_thread(os.write, 1, b"x" * MB)
    await asyncio.sleep(20)


async def exits(run):
    os.write(2, b"last words")
    os._exit(3)


async def saves_much_and_exits(run):
    async def work():
        await current_step().save("x" * 9 * MB)
        os._exit(4)

    await run.step("work", work)


async def name_another_run(run):
    channel = next(each for each in gc.get_objects() if isinstance(each, wire.Channel))
    channel.send(wire.encode(wire.Kind.COMMIT, 1000, 1, [End(TaskState.COMPLETED)]))
    await asyncio.sleep(20)


async def name_another_task(run, task_id):
    return await run._state.host.request("tasks", {"ids": [task_id]})


def _can(action, *arguments):
    with suppress(OSError):
        action(*arguments)
        return True
    return False


async def look_around(run, port, *paths):
    """`port` is that of a server that the test started."""
    status = dict(line.split(":\t", 1) for line in Path("/proc/self/status").read_text().splitlines())
    pids = [name for name in os.listdir("/proc") if name.isdigit()]
    environments = []
    for pid in pids:
        with suppress(OSError):
            environments.append(Path(f"/proc/{pid}/environ").read_text())
    places = ("/", "/bundle/code", "/platform/a2a_platform/sdk", "/usr/lib", "/dev", "/etc", "/tmp")
    os.sched_setaffinity(0, range(os.cpu_count()))
    # Without the SDK's detour to the proxy.
    direct = socket.SocketType()
    return {
        "found": [path for path in paths if os.path.exists(path)],
        "importable": [name for name in ("django", "tasks", "a2a_platform.settings", "psycopg") if find_spec(name)],
        "environment": " ".join(environments),
        "processes": len(pids),
        "user": os.getuid(),
        "capabilities": int(status["CapEff"], 16),
        "writable": [place for place in places if _can(Path(place, "new").touch)],
        "connects": _can(direct.connect, ("127.0.0.1", int(port))),
        "memfd": _can(os.memfd_create, "hoard"),
        "namespaces": subprocess.run(["unshare", "--user", "true"], capture_output=True).returncode == 0,
        "cores": len(os.sched_getaffinity(0)),
    }
