"""Keeps this machine's processes running. SIGTERM drains and stops them; SIGHUP replaces them one at a time."""

import asyncio
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError

import a2a_platform
from a2a_platform.operations import lifeline

logger = logging.getLogger(__name__)

_SPARE_SECONDS = 10
_MAX_PAUSE_SECONDS = 10


@dataclass(frozen=True)
class Role:
    arguments: Sequence[str]
    descriptors: Sequence[int] = ()


class Child:
    def __init__(self, role: Role, process: asyncio.subprocess.Process, line: socket.socket) -> None:
        self.role = role
        self.process = process
        self._line = line
        self.ready = asyncio.create_task(self._hear())

    @classmethod
    async def start(cls, role: Role) -> "Child":
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        # Not `-m`, which would put the current folder ahead of our packages.
        root = str(Path(a2a_platform.__file__).parent.parent)
        find_us = f"import sys; {root!r} in sys.path or sys.path.insert(0, {root!r})"
        code = f"{find_us}; from a2a_platform.cli import main; main()"
        with theirs:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-c", code, *role.arguments),
                env={**os.environ, lifeline.VARIABLE: str(theirs.fileno())},
                pass_fds=(theirs.fileno(), *role.descriptors),
                stdin=asyncio.subprocess.DEVNULL,
            )
        return cls(role, process, ours)

    async def _hear(self) -> bool:
        return bool(await asyncio.get_running_loop().sock_recv(self._line, 1))

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            self.process.send_signal(number)

    async def stop(self) -> None:
        self.signal(signal.SIGTERM)
        patience = settings.A2A_DRAIN_SECONDS + settings.A2A_GRACE_SECONDS + _SPARE_SECONDS
        with suppress(TimeoutError):
            await asyncio.wait_for(self.process.wait(), patience)
        self.signal(signal.SIGKILL)
        await self.process.wait()
        self.ready.cancel()
        await asyncio.wait([self.ready])
        self._line.close()


def _terminals() -> list[int]:
    return [descriptor for descriptor in (0, 1, 2) if os.isatty(descriptor)]


class Supervisor:
    def __init__(self, roles: Sequence[Role], on_ready: Callable[[], None]) -> None:
        self._roles = roles
        self._on_ready = on_ready
        self._children: set[Child] = set()
        self._stopping = asyncio.Event()
        self._rolling = asyncio.Event()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, self._stopping.set)
        loop.add_signal_handler(signal.SIGINT, self._interrupt)
        # Under nohup, a closing terminal is no request for a restart.
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            loop.add_signal_handler(signal.SIGHUP, self._hang_up, _terminals())
        keeping = asyncio.create_task(self._keep_all())
        keeping.add_done_callback(lambda _: self._stopping.set())
        await self._stopping.wait()
        keeping.cancel()
        try:
            with suppress(asyncio.CancelledError):
                await keeping
        finally:
            # Web processes go first: the requests that they are finishing need the workers.
            for name in ("web", "worker"):
                await asyncio.gather(*(child.stop() for child in self._children if child.role.arguments[0] == name))

    def _hang_up(self, terminals: list[int]) -> None:
        """The same signal says that our terminal has closed."""
        (self._rolling if _terminals() == terminals else self._stopping).set()

    def _interrupt(self) -> None:
        if self._stopping.is_set():
            for child in self._children:
                child.signal(signal.SIGKILL)
        self._stopping.set()

    async def _start(self, role: Role) -> Child:
        child = await Child.start(role)
        self._children.add(child)
        return child

    async def _retire(self, child: Child) -> None:
        await child.stop()
        self._children.discard(child)

    async def _keep_all(self) -> None:
        serving = [await self._start(role) for role in self._roles]
        for child in serving:
            if not await child.ready:
                raise CommandError(f"The {child.role.arguments[0]} process could not start.")
        await asyncio.to_thread(self._on_ready)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._roll(serving))
            for slot in range(len(serving)):
                group.create_task(self._keep(serving, slot))

    async def _keep(self, serving: list[Child], slot: int) -> None:
        pause = 0.0
        while True:
            child = serving[slot]
            code = await child.process.wait()
            if serving[slot] is not child:
                continue
            logger.warning("The %s process ended with status %s. Restarting it.", child.role.arguments[0], code)
            pause = 0 if await child.ready else min(pause * 2 + 0.5, _MAX_PAUSE_SECONDS)
            await self._retire(child)
            await asyncio.sleep(pause)
            successor = await self._start(child.role)
            if serving[slot] is child:
                serving[slot] = successor
            else:
                await self._retire(successor)

    async def _roll(self, serving: list[Child]) -> None:
        while await self._rolling.wait():
            self._rolling.clear()
            for slot, role in enumerate(self._roles):
                successor = await self._start(role)
                if not await successor.ready:
                    await self._retire(successor)
                    logger.error("A new %s process could not start. The old ones keep running.", role.arguments[0])
                    break
                old, serving[slot] = serving[slot], successor
                await self._retire(old)
            else:
                logger.info("Every process has been replaced.")
