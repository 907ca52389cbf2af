"""Processes that a test can stop, kill and freeze, and that do not outlive it."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from a2a_platform.operations import lifeline

ROOT = Path(__file__).resolve().parents[2]
MANAGE = [sys.executable, str(ROOT / "manage.py")]

_DIE_WITH_US = [setpriv, "--pdeathsig", "KILL"] if (setpriv := shutil.which("setpriv")) else []
# The kernel sends that signal when the starting thread ends, so one lasting thread starts everything.
_starter = ThreadPoolExecutor(1)
_reservations = []


def eventually(predicate, timeout=30, interval=0.05):
    """The first true result of `predicate`. An AssertionError from it counts as false until time is up."""
    deadline = time.monotonic() + timeout
    while True:
        late = time.monotonic() > deadline
        try:
            if result := predicate():
                return result
        except AssertionError:
            if late:
                raise
        if late:
            raise AssertionError(f"Not true within {timeout} s; the last result was {result!r}.")
        time.sleep(interval)


def program(*names):
    """The first that is installed. Without one the test is skipped, except in CI, where it fails."""
    for name in names:
        if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
            return path
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed.")


def free_port():
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    port = holder.getsockname()[1]
    if sys.platform == "linux":
        # While it is bound, Linux gives the port to nobody by chance, and a server can still listen on it.
        _reservations.append(holder)
    else:
        holder.close()
    return port


class Process:
    """A command in a process group of its own. Signals other than `stop` reach the whole group."""

    stop_signal = signal.SIGTERM

    def __init__(self, arguments, log, **options):
        self.arguments, self.log, self.options = arguments, log, options
        self.popen = None

    @property
    def pid(self):
        return self.popen.pid

    @property
    def alive(self):
        return self.popen is not None and self.popen.poll() is None

    def children(self):
        return psutil.Process(self.pid).children()

    def spawn(self, **options):
        with open(self.log, "ab") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **self.options, **options}
            command = [*_DIE_WITH_US, *map(str, self.arguments)]
            self.popen = _starter.submit(subprocess.Popen, command, start_new_session=True, **options).result()

    def wait_ready(self):
        def ready():
            if not self.alive:
                raise RuntimeError(f"{self.arguments} ended:\n{self.log.read_text()[-4000:]}")
            return self.answers()

        eventually(ready, timeout=90, interval=0.02)

    def answers(self):
        return True

    def start(self):
        self.spawn()
        self.wait_ready()
        return self

    def restart(self):
        self.stop()
        return self.start()

    def stop(self):
        """Ask it to drain and wait for it. Returns its exit status."""
        self.thaw()
        self.popen.send_signal(self.stop_signal)
        return self.popen.wait(90)

    def kill(self):
        if self.alive:
            self._signal_group(signal.SIGKILL)
            self.popen.wait()

    def freeze(self):
        self._signal_group(signal.SIGSTOP)

    def thaw(self):
        self._signal_group(signal.SIGCONT)

    def _signal_group(self, number):
        if self.alive:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)


class Node(Process):
    """`up`, `web` or `worker`. It reads `env` at each start."""

    def __init__(self, arguments, log, env, url=None, program=MANAGE, cwd=ROOT):
        super().__init__([*program, *arguments], log, cwd=cwd)
        self.env, self.url = env, url

    def spawn(self):
        self._line, theirs = socket.socketpair()
        self._line.setblocking(False)
        with theirs:
            super().spawn(env={**self.env, lifeline.VARIABLE: str(theirs.fileno())}, pass_fds=[theirs.fileno()])

    def answers(self):
        with suppress(BlockingIOError):
            return self._line.recv(1, socket.MSG_PEEK)

    def kill(self):
        family = psutil.Process(self.pid).children() if self.alive else []
        super().kill()
        eventually(lambda: not any(map(is_running, family)), interval=0.01)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    return False
