"""Measures a sandbox as a whole, through its own /proc and scratch folders, which `boot` handed over."""

import os
import re
import signal
from contextlib import suppress

from agents.bundles.sandbox.limits import MB, SCRATCH_FILES, SHARED_MEMORY_MB, Limits

_MEMORY = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s+(\d+)", re.MULTILINE)
_SHARE_OF_MEMORY = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)", re.MULTILINE)
# Positions in /proc/PID/stat, counted from after the name.
_CPU_TIMES, _THREADS = slice(11, 15), 17


class Gauge:
    def __init__(self, limits: Limits, proc: int, scratch: int, shared: int) -> None:
        self._limits = limits
        self._proc = proc
        self._shared = shared
        self.scratch = scratch
        self._ticks = 0
        #: The CPU time used so far.
        self.cpu_seconds = 0.0

    def excess(self) -> str | None:
        """Takes a reading, and says which limit has been passed, if any."""
        limits = self._limits
        threads = ticks = 0
        kilobytes: dict[str, int] = {}
        for pid in filter(str.isdigit, os.listdir(self._proc)):
            with suppress(OSError, IndexError):
                fields = self._read(f"{pid}/stat").rpartition(b")")[2].split()
                threads += max(int(fields[_THREADS]), 1)
                ticks += sum(map(int, fields[_CPU_TIMES]))
                # A process whose first thread has ended shows its memory only under another.
                place = f"{pid}/task/{self._last_thread(pid)}" if fields[0] == b"Z" else pid
                kilobytes[place] = sum(map(int, _MEMORY.findall(self._read(f"{place}/status"))))
        self.cpu_seconds += max(ticks - self._ticks, 0) / os.sysconf("SC_CLK_TCK")
        self._ticks = ticks
        if threads > limits.processes:
            return f"started more than its {limits.processes} processes and threads"
        allowed = limits.memory_mb * MB // 1024
        if sum(kilobytes.values()) > allowed and sum(self._share(*each) for each in kilobytes.items()) > allowed:
            return limits.out_of_memory
        for folder, size, name in (
            (self.scratch, limits.scratch_mb, "/tmp"),
            (self._shared, SHARED_MEMORY_MB, "/dev/shm"),
        ):
            space = os.fstatvfs(folder)
            if not space.f_bavail:
                return f"filled its {size} MB of scratch space in {name}"
            if space.f_files - space.f_ffree > SCRATCH_FILES:
                return f"made more than {SCRATCH_FILES:,} files in its scratch space"
        return None

    def kill(self) -> None:
        """When the first process of a namespace dies, the kernel kills all the others."""
        with suppress(OSError):
            first = os.open("1", os.O_RDONLY | os.O_DIRECTORY, dir_fd=self._proc)
            try:
                signal.pidfd_send_signal(first, signal.SIGKILL)
            finally:
                os.close(first)

    def close(self) -> None:
        for descriptor in (self._proc, self.scratch, self._shared):
            os.close(descriptor)

    def _share(self, place: str, kilobytes: int) -> int:
        """Counts once the pages that forked processes have in common. It is slow, so it only confirms an excess."""
        with suppress(OSError):
            if shares := _SHARE_OF_MEMORY.findall(self._read(f"{place}/smaps_rollup")):
                return sum(map(int, shares))
        return kilobytes

    def _last_thread(self, pid: str) -> str:
        folder = os.open(f"{pid}/task", os.O_RDONLY, dir_fd=self._proc)
        try:
            return os.listdir(folder)[-1]
        finally:
            os.close(folder)

    def _read(self, path: str) -> bytes:
        descriptor = os.open(path, os.O_RDONLY, dir_fd=self._proc)
        try:
            return os.read(descriptor, 8192)
        finally:
            os.close(descriptor)
