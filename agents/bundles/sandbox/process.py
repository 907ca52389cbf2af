"""One running sandbox: its process, its proxy and its output."""

import asyncio
import os
import signal
import socket
import subprocess
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from django.conf import settings

from agents.bundles.sandbox import command, view
from agents.bundles.sandbox.cgroup import Cgroup
from agents.bundles.sandbox.command import Job, Unavailable
from agents.bundles.sandbox.gauge import Gauge
from agents.bundles.sandbox.limits import MB, OUTPUT_MB_PER_MINUTE
from agents.bundles.sandbox.proxy import Permit, Proxy

LOOK_SECONDS = 0.1

_BOOT_SECONDS = 30
_KEPT_OUTPUT = 8192


class Sandbox:
    gauge: Gauge

    def __init__(self, job: Job, permit: Permit, on_output: Callable[[bytes], None] | None) -> None:
        self._job = job
        self._on_output = on_output
        self._loop = asyncio.get_running_loop()
        self._cgroup: Cgroup | None = None
        self._tail = b""
        self._output_budget = (0.0, 0)
        self._stopped_for = ""
        self.proxy = Proxy(permit)
        #: The exit status.
        self.exited: asyncio.Future[int] = self._loop.create_future()

    def stop(self, reason: str) -> None:
        """`reason` completes "The agent …". The first one stands."""
        if not (self._stopped_for or self.exited.done()):
            self._stopped_for = reason
            if hasattr(self, "gauge"):
                self.gauge.kill()
            self._process.kill()

    def within_limits(self) -> bool:
        """The watchdog's look. It stops a sandbox that is not."""
        if not (self._stopped_for or self.exited.done()) and (excess := self.gauge.excess()):
            self.stop(excess)
        return not (self._stopped_for or self.exited.done())

    @property
    def was_stopped(self) -> bool:
        return bool(self._stopped_for)

    def why_ended(self) -> str:
        status = self.exited.result()
        if self._stopped_for:
            return self._stopped_for
        if self._cgroup and self._cgroup.ran_out_of_memory():
            return self._job.limits.out_of_memory
        # bubblewrap reports a signal as a shell does.
        with suppress(ValueError):
            return f"was killed by {signal.Signals(status - 128 if status > 0 else -status).name}"
        return f"exited with status {status}"

    def take_notes(self) -> str:
        """For the tenant: what the processes wrote, and the calls that failed, since this was last asked."""
        self._read_output()
        notes = [self._tail.decode(errors="replace").replace("\0", "").strip()]
        notes += [f"A call from the sandbox failed: {reason}" for reason in self.proxy.refusals]
        self._tail = b""
        self.proxy.refusals.clear()
        return "\n".join(filter(None, notes))

    def _spawn(self, held: ExitStack) -> None:
        if settings.A2A_SANDBOX_CGROUP:
            try:
                self._cgroup = Cgroup(Path(settings.A2A_SANDBOX_CGROUP), self._job.limits)
            except OSError as error:
                raise Unavailable(f"A2A_SANDBOX_CGROUP cannot be used: {error.strerror or error}.") from None
            held.callback(self._loop.call_later, 1, self._cgroup.remove)
        with ExitStack() as passed:
            self.channel, theirs = socket.socketpair()
            held.enter_context(self.channel)
            passed.enter_context(theirs)
            self._output, written = os.pipe()
            held.callback(os.close, self._output)
            passed.callback(os.close, written)
            line, descriptors = command.command(self._job, theirs.fileno(), self._cgroup, passed)
            # On the loop's own thread: the sandbox dies with the thread that started it.
            self._process = subprocess.Popen(
                line,
                stdin=subprocess.DEVNULL,
                stdout=written,
                stderr=written,
                pass_fds=descriptors,
                env={},
                cwd="/",
                start_new_session=True,
            )
        self.channel.setblocking(False)
        os.set_blocking(self._output, False)
        self._loop.add_reader(self._output, self._read_output)
        held.callback(self._loop.remove_reader, self._output)
        ending = os.pidfd_open(self._process.pid)
        self._loop.add_reader(ending, self._reap, ending)

    def _reap(self, ending: int) -> None:
        self._loop.remove_reader(ending)
        os.close(ending)
        self.exited.set_result(self._process.wait())

    def _read_output(self) -> None:
        try:
            piece = os.read(self._output, 65536)
        except BlockingIOError:
            return
        if not piece:
            self._loop.remove_reader(self._output)
            return
        if self._on_output:
            self._on_output(piece)
        else:
            self._tail = (self._tail + piece)[-_KEPT_OUTPUT:]
        renewal, left = self._output_budget
        if time.monotonic() > renewal:
            renewal, left = time.monotonic() + 60, OUTPUT_MB_PER_MINUTE * MB
        self._output_budget = (renewal, left - len(piece))
        if left < len(piece):
            self.stop(f"wrote more than {OUTPUT_MB_PER_MINUTE} MB of output in a minute")

    async def _handshake(self, held: ExitStack) -> socket.socket:
        on_output, self._on_output = self._on_output, None
        spoke = asyncio.Event()
        self._loop.add_reader(self.channel.fileno(), spoke.set)
        try:
            async with asyncio.timeout(_BOOT_SECONDS):
                await spoke.wait()
        finally:
            self._loop.remove_reader(self.channel.fileno())
        _, handed, _, _ = socket.recv_fds(self.channel, 1, 4)
        for descriptor in handed:
            os.set_inheritable(descriptor, False)
        if not handed:
            await asyncio.wait([self.exited], timeout=1)
            raise Unavailable(self.take_notes()[-500:] or "bubblewrap ended without a word.")
        self.gauge = Gauge(self._job.limits, *handed[1:])
        held.callback(self.gauge.close)
        self._on_output = on_output
        self.channel.send(b"+")
        return held.enter_context(socket.socket(fileno=handed[0]))


@asynccontextmanager
async def running(job: Job, permit: Permit, on_output: Callable[[bytes], None] | None = None) -> AsyncIterator[Sandbox]:
    """Raises Unavailable. Whoever holds the sandbox calls `within_limits` every LOOK_SECONDS."""
    command.check_machine()
    await asyncio.to_thread(view.hidden)
    sandbox = Sandbox(job, permit, on_output)
    with ExitStack() as held:
        try:
            sandbox._spawn(held)
            held.callback(sandbox.stop, "was stopped")
            listener = await sandbox._handshake(held)
        except OSError as error:
            raise Unavailable(f"{error.strerror or 'it did not start in time'}.") from None
        proxying = asyncio.create_task(sandbox.proxy.serve(listener))
        try:
            yield sandbox
        finally:
            sandbox.stop("was stopped")
            proxying.cancel()
            await asyncio.wait([proxying])
            await asyncio.wait([sandbox.exited], timeout=5)
