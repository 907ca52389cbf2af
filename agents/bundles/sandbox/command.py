"""The command line that starts a sandbox."""

import json
import os
import platform
import shutil
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count

from agents.bundles import NO_SANDBOX
from agents.bundles.sandbox import seccomp, view
from agents.bundles.sandbox.cgroup import Cgroup
from agents.bundles.sandbox.limits import MB, SHARED_MEMORY_MB, Limits

_next_core = count(os.getpid())


class Unavailable(Exception):
    """No sandbox can start on this worker, whatever the bundle."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{NO_SANDBOX}: {cause}")


@dataclass(frozen=True)
class Job:
    """`name` is a module of `a2a_platform.sdk.sandbox`. `mounts` maps paths inside to paths here, read-only."""

    name: str
    limits: Limits
    mounts: Mapping[str, str]
    environment: Mapping[str, str] = field(default_factory=dict)


def check_machine() -> None:
    if sys.platform != "linux":
        raise Unavailable("it takes Linux.")
    _program("bwrap")


def command(job: Job, channel: int, cgroup: Cgroup | None, opened: ExitStack) -> tuple[list[str], list[int]]:
    """The arguments, and the descriptors that they name, which stay open as long as `opened`."""
    descriptors = [channel]

    def holding(content: bytes) -> str:
        descriptors.append(descriptor := os.memfd_create("sandbox"))
        opened.callback(os.close, descriptor)
        os.pwrite(descriptor, content, 0)
        return str(descriptor)

    try:
        rules = seccomp.program()
    except KeyError:
        raise Unavailable(f"it takes x86_64 or aarch64, and this is {platform.machine()}.") from None
    limits, mounts = job.limits, {**view.mounts(), **job.mounts}
    line = cgroup.entering() if cgroup else [_program("taskset"), "--cpu-list", _cores(limits.cpus)]
    if os.geteuid() == 0:
        line += _dropping_root(mounts)
        mounts = {inside: inside for inside in mounts}
    line += [_program("bwrap"), "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    line += ["--uid", str(view.USER_ID), "--gid", str(view.USER_ID), "--hostname", "sandbox"]
    line += ["--new-session", "--die-with-parent", "--clearenv", "--seccomp", holding(rules)]
    line += ["--proc", "/proc", "--dev", "/dev", "--size", str(SHARED_MEMORY_MB * MB), "--tmpfs", "/dev/shm"]
    line += ["--size", str(limits.scratch_mb * MB), "--tmpfs", "/tmp", *_binds(mounts)]
    for folder in view.hidden():
        line += ["--tmpfs", folder, "--remount-ro", folder]
    for path, content in view.files().items():
        line += ["--file", holding(content), path]
    for name, value in {**view.environment(limits.cpus), **job.environment}.items():
        line += ["--setenv", name, value]
    line += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp"]
    return [*line, view.PYTHON, "-Iu", view.BOOT, str(channel), job.name, json.dumps(limits.rlimits())], descriptors


def _dropping_root(mounts: Mapping[str, str]) -> list[str]:
    """Under root, bubblewrap keeps every capability and no process limit holds, so it must start as nobody.

    Nobody may be unable to reach the paths to be shown, as when Python lives in /root. An outer bubblewrap therefore
    first lays them out in the open. The kernel lets the inner one mount /proc only beside a whole one.
    """
    bwrap, setpriv, user = _program("bwrap"), _program("setpriv"), str(view.USER_ID)
    line = [bwrap, "--unshare-pid", "--die-with-parent", "--proc", "/proc", "--bind", "/proc", "/whole-proc"]
    line += ["--dev", "/dev", "--dir", "/tmp", *_binds({**mounts, bwrap: bwrap, setpriv: setpriv})]
    return [*line, "--chdir", "/", setpriv, "--reuid", user, "--regid", user, "--clear-groups"]


def _binds(mounts: Mapping[str, str]) -> list[str]:
    # Left to itself, bubblewrap may make the folders above a mount unreadable to others.
    folders = [word for folder in sorted({*map(os.path.dirname, mounts)} - {"/"}) for word in ("--dir", folder)]
    return folders + [word for inside, here in mounts.items() for word in ("--ro-bind", here, inside)]


def _cores(wanted: int) -> str:
    cores = sorted(os.sched_getaffinity(0))
    return ",".join(str(cores[next(_next_core) % len(cores)]) for _ in range(max(wanted, 1)))


def _program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        package = "bubblewrap" if name == "bwrap" else "util-linux"
        raise Unavailable(f"`{name}` is not installed. It comes with the package {package}.")
    return os.path.realpath(path)
