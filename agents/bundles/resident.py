"""A bundle's warm process: started for the first task, shared by all that follow, and stopped when idle."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from a2a_platform.sdk.sandbox.wire import Channel
from agents.bundles import shelf
from agents.bundles.relay import Relay
from agents.bundles.sandbox import process, proxy
from agents.bundles.sandbox.command import Job
from agents.bundles.sandbox.limits import Limits
from agents.bundles.sandbox.process import LOOK_SECONDS, Sandbox
from agents.bundles.session import Session, Violation

IDLE = "was idle"

_START_SECONDS = 60
_IDLE_LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class Bundle:
    """Revisions that agree on all of this share a process."""

    tenant: str
    # Its name in the storage.
    built: str
    allowed_hosts: tuple[str, ...]


class Died(Exception):
    """`reason` completes "The agent …". `notes` are for the tenant alone."""

    def __init__(self, reason: str, notes: str, *, stopped: bool) -> None:
        super().__init__(reason)
        self.reason = reason
        self.notes = notes
        #: Whether the worker stopped it. Otherwise it may have been killed from outside, through no fault of its own.
        self.stopped = stopped


class Resident:
    def __init__(self, bundle: Bundle, *, lingers: bool) -> None:
        self.bundle = bundle
        self._lingers = lingers
        # Each run, with its number once it has started.
        self.runs: dict[Relay, int] = {}
        self._session: Session | None = None
        self._turnover = 0
        self.idle_since = time.monotonic()
        self._leave_by = math.inf
        self.card: dict[str, Any] | None = None

    @property
    def given(self) -> int:
        """How many runs it has ever started."""
        return self._session.given if self._session else 0

    def join(self, relay: Relay) -> None:
        self._turnover += 1
        self.runs[relay] = self._session.start(relay) if self._session else 0

    def leave(self, relay: Relay) -> None:
        self._turnover += 1
        if (number := self.runs.pop(relay)) and self._session:
            self._session.forget(number)
        self.idle_since = time.monotonic()

    def dismiss(self) -> None:
        self._lingers = False

    def evict(self) -> None:
        """As when a worker stops: each run is handed over between steps, or else at the end of the grace period."""
        self.dismiss()
        self._leave_by = time.monotonic() + settings.A2A_GRACE_SECONDS
        for relay in self.runs:
            relay.drain()

    @property
    def evicted(self) -> bool:
        return self._leave_by < math.inf

    @asynccontextmanager
    async def started(self) -> AsyncIterator[Session]:
        """The handler is imported and has given its card. Raises Died, Unavailable, NoRoom or the storage's errors."""
        permit = proxy.allowlist(self.bundle.tenant, self.bundle.allowed_hosts)
        async with (
            shelf.borrowed(self.bundle.built) as folder,
            process.running(Job("serve", Limits.of_agent(), {"/bundle": str(folder)}), permit) as sandbox,
        ):
            channel = Channel(*await asyncio.open_unix_connection(sock=sandbox.channel.dup(), limit=2**20))
            session = Session(channel, sandbox)
            watching = asyncio.create_task(self._watch(sandbox, session))
            # Its socket may be open in a child process, or full of frames that we have stopped reading.
            sandbox.exited.add_done_callback(lambda _: session.hang_up())
            try:
                self.card = await session.read_card()
                yield session
            except (Violation, EOFError, OSError) as error:
                if not isinstance(error, Violation):
                    await asyncio.wait([sandbox.exited], timeout=1)
                sandbox.stop(str(error) if isinstance(error, Violation) else "closed its socket to the worker")
                await asyncio.shield(sandbox.exited)
                raise Died(sandbox.why_ended(), sandbox.take_notes(), stopped=sandbox.was_stopped) from None
            finally:
                watching.cancel()
                session.hang_up()

    async def live(self) -> None:
        """Always ends by raising as `started` does. That is Died too when it stops for being idle."""
        async with self.started() as session:
            self._session = session
            for relay in self.runs:
                if not relay.draining:
                    self.runs[relay] = session.start(relay)
            await session.serve()

    async def _watch(self, sandbox: Sandbox, session: Session) -> None:
        """Time is counted in looks, so that a worker that was itself held up blames nobody."""
        silence = cpu_seconds = 0.0
        turnover = self._turnover
        while sandbox.within_limits():
            used, cpu_seconds = sandbox.gauge.cpu_seconds - cpu_seconds, sandbox.gauge.cpu_seconds
            # While tasks come and go, they explain the CPU time. Otherwise those that stay share it.
            if turnover == self._turnover and self.card is not None:
                for relay in self.runs:
                    relay.cpu_seconds += used / len(self.runs)
            turnover = self._turnover
            excused = self.card is not None and (session.heard or session.held_up or not self.runs)
            silence, session.heard = 0.0 if excused else silence + LOOK_SECONDS, False
            if reason := self._fault(silence):
                return sandbox.stop(reason)
            busy = self.runs or used or self.card is None or not self._lingers
            await asyncio.sleep(LOOK_SECONDS if busy else _IDLE_LOOK_SECONDS)

    def _fault(self, silence: float) -> str | None:
        if time.monotonic() > self._leave_by:
            return IDLE
        if self.card is None:
            return f"took more than {_START_SECONDS} s to start" if silence > _START_SECONDS else None
        if silence > settings.A2A_SANDBOX_STALL_SECONDS:
            return f"blocked its event loop for more than {settings.A2A_SANDBOX_STALL_SECONDS} s"
        if any(relay.cpu_seconds > settings.A2A_SANDBOX_CPU_SECONDS for relay in self.runs):
            return f"used more than {settings.A2A_SANDBOX_CPU_SECONDS} s of CPU time without finishing a step"
        idle = time.monotonic() - self.idle_since
        if self._session and not self.runs and (not self._lingers or idle > settings.A2A_SANDBOX_IDLE_SECONDS):
            return IDLE
        return None
