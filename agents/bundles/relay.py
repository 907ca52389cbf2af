"""One task's side of a sandbox: it passes the run's calls to that task's host, and to no other.

It also follows the journal, so that the run can start again in another sandbox if this one dies.
"""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic_core import to_json

from a2a_platform.protocol.types import TaskState
from a2a_platform.sdk.host import End, Entry, Host, Invocation, Op, Record, Refused, Signal
from a2a_platform.sdk.sandbox import wire
from a2a_platform.sdk.sandbox.wire import Kind
from agents.bundles import requests

log = logging.getLogger(__name__)

# A run that journals more than this goes back to the database for its replay, so that a worker need not hold it all.
_MAX_FOLLOWED_BYTES = 8 * 1024 * 1024
# A worker reads a journal whole in order to replay it, and no sandbox's limit covers that memory.
MAX_JOURNAL_BYTES = 256 * 1024 * 1024
_ENTRY_BYTES = 512


class Relay:
    def __init__(self, invocation: Invocation, host: Host) -> None:
        self.host = host
        self._invocation = invocation
        self._recorded: dict[str, Entry] = {}
        self._settled: dict[str, Entry] = {}
        self._send: Callable[[bytes], None] | None = None
        self._number = 0
        self._followed_bytes = 0
        self._sizes = {entry.key: _size(entry) for entry in invocation.journal}
        self._journal_bytes = sum(self._sizes.values())
        self.draining = False
        self.said_last_word = False
        self.committing: asyncio.Task[None] | None = None
        self.asking: set[asyncio.Task[None]] = set()
        #: The CPU time that has been put down to it since its last journal entry.
        self.cpu_seconds = 0.0
        #: Set once this sandbox has nothing more to do with the run.
        self.released = asyncio.Event()
        host.listen(self._hear)

    @property
    def can_restart(self) -> bool:
        return not self.draining and self._followed_bytes <= _MAX_FOLLOWED_BYTES

    def start(self, number: int, send: Callable[[bytes], None]) -> None:
        self._number, self._send, self.cpu_seconds = number, send, 0.0
        invocation = self._invocation
        if self._recorded or self._settled:
            journal = {entry.key: entry for entry in invocation.journal} | self._recorded
            # News of a wait can arrive before the commit that opened it has returned.
            journal |= {
                key: entry
                for key, entry in self._settled.items()
                if key not in journal or journal[key].state == "waiting"
            }
            invocation = replace(invocation, journal=list(journal.values()))
        send(wire.encode(Kind.START, number, value=(self.host.now(), invocation)))

    def detach(self) -> None:
        """Leaves a commit to finish, since a replay must know whether it was applied."""
        if self._send and not self.said_last_word:
            self._send(wire.encode(Kind.CANCEL, self._number))
        self._send = None
        for request in self.asking:
            request.cancel()

    def drain(self) -> None:
        self._hear(Signal(drain=True))

    def _hear(self, signal: Signal) -> None:
        self._settled.update((entry.key, entry) for entry in signal.settled)
        self.draining |= signal.drain
        if self._send:
            self._send(wire.encode(Kind.SIGNAL, self._number, value=signal))
        elif signal.drain:
            self.released.set()

    async def commit(self, ops: list[Op], size: int) -> None:
        entries = {op.entry.key: op.entry for op in ops if isinstance(op, Record)}
        sizes = {key: _size(entry) for key, entry in entries.items()}
        growth = sum(new - self._sizes.get(key, 0) for key, new in sizes.items())
        if growth > 0 and self._journal_bytes + growth > MAX_JOURNAL_BYTES:
            raise Refused(f"A task's steps may keep {MAX_JOURNAL_BYTES // 2**20} MB in all. Keep large data in files.")
        await self.host.commit(ops)
        if entries:
            self._sizes |= sizes
            self._journal_bytes += growth
            self.cpu_seconds = 0.0
            self._followed_bytes += size
            if self.can_restart:
                self._recorded |= entries
        self.said_last_word = isinstance(ops[-1], requests.LAST_WORDS)

    async def request(self, name: str, arguments: dict[str, Any], blob: bytes) -> tuple[Any, bytes]:
        if name == "file.read":
            return None, await self.host.read_file(arguments["reference"], arguments["offset"])
        if name == "file.write":
            await self.host.write_file(arguments["handle"], blob)
            return None, b""
        if name == "tasks" and not {*arguments["ids"]} <= {*self._invocation.message.reference_task_ids}:
            raise Refused("A run may read only the tasks that its message refers to.")
        return await self.host.request(name, arguments), b""

    def refusal(self, error: Exception) -> str:
        """What the sandbox may know of `error`."""
        if isinstance(error, Refused):
            return str(error)
        log.error("A call from the sandbox of task %s failed.", self._invocation.task_id, exc_info=error)
        return "The platform could not do what the agent asked."


def _size(entry: Entry) -> int:
    return _ENTRY_BYTES + len(to_json(entry.value))


def reports_failure(op: Op) -> bool:
    if isinstance(op, Record):
        return op.entry.state == "failed"
    return isinstance(op, End) and op.state == TaskState.FAILED
