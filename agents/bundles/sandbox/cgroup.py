"""One cgroup per sandbox, below the cgroup v2 folder that the operator delegated. No other is ever touched."""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

from agents.bundles.sandbox.limits import MB, SHARED_MEMORY_MB, Limits

_PERIOD = 100_000
_PREFIX = "a2a-sandbox-"
# The processes that stand around a sandbox: bubblewrap's own.
_SUPERVISORS = 3


class Cgroup:
    def __init__(self, delegated: Path, limits: Limits) -> None:
        """Raises OSError unless `delegated` offers the cpu, memory and pids controllers to this user."""
        offered = (delegated / "cgroup.controllers").read_text().split()
        if lacking := [name for name in ("cpu", "memory", "pids") if name not in offered]:
            raise OSError(f"it lacks the controllers {', '.join(lacking)}")
        (delegated / "cgroup.subtree_control").write_text("+cpu +memory +pids")
        _remove_abandoned(delegated)
        self._folder = delegated / f"{_PREFIX}{secrets.token_hex(8)}"
        self._folder.mkdir()
        values = {
            # The kernel charges the scratch space to the cgroup too.
            "memory.max": (limits.memory_mb + limits.scratch_mb + SHARED_MEMORY_MB) * MB,
            "memory.oom.group": 1,
            "pids.max": limits.process_ceiling + _SUPERVISORS,
            "cpu.max": f"{limits.cpus * _PERIOD} {_PERIOD}",
        }
        if (self._folder / "memory.swap.max").exists():
            values["memory.swap.max"] = 0
        for name, value in values.items():
            (self._folder / name).write_text(str(value))

    def entering(self) -> list[str]:
        """Goes before a command, which then starts within the cgroup."""
        return ["/bin/sh", "-c", 'echo $$ > "$0" && exec "$@"', str(self._folder / "cgroup.procs")]

    def ran_out_of_memory(self) -> bool:
        with suppress(OSError):
            events = dict(line.split() for line in (self._folder / "memory.events").read_text().splitlines())
            return events.get("oom_kill", "0") != "0"
        return False

    def remove(self) -> None:
        with suppress(OSError):
            self._folder.rmdir()


def _remove_abandoned(delegated: Path) -> None:
    """Those of a worker that was killed. The kernel refuses to remove one that still has a process."""
    for folder in delegated.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - os.stat(folder).st_mtime > 60:
                folder.rmdir()
