"""The Host that keeps a run in the database. Each write checks the task's fence."""

import asyncio
import io
import math
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from contextvars import Context
from copy import copy
from functools import partial
from typing import Any, TypeVar

from a2a_platform.db.batch import Batcher
from a2a_platform.db.threads import OUTAGES, in_thread
from a2a_platform.protocol.errors import A2AError
from a2a_platform.sdk.host import WAITS, Entry, Op, Record, Refused, Signal
from a2a_platform.telemetry import traces
from tasks.files import storage
from tasks.lifecycle import commits, funnel, journal
from tasks.lifecycle.commits import Commit
from tasks.lifecycle.draft import LEASED, Draft
from tasks.runner import requests
from tasks.runner.uploads import Uploads

T = TypeVar("T")

_INLINE_VALUE_BYTES = 1024 * 1024
MAX_VALUE_BYTES = 256 * 1024 * 1024
# A run that has said nothing by now is shown as WORKING; by the second time, its task is announced.
_QUIET_SECONDS = (0.05, 1.5)

read_journal: Batcher[str, list[Entry]] = Batcher.hot(journal.read_all)


class Superseded(A2AError):
    """The task has been cancelled, or has gone to another worker."""


async def patiently(attempt: Callable[[], Awaitable[T]]) -> T:
    """Waits out the database's absence. If that outlasts the lease, the fence says so afterwards."""
    while True:
        try:
            return await attempt()
        except OUTAGES:
            await asyncio.sleep(0.5)


class DatabaseHost:
    """Made in the asyncio task that runs the program, which it cancels if the task is taken away."""

    def __init__(self, draft: Draft, request: dict[str, Any]) -> None:
        #: What the task started from, beside its message.
        self.started_with = request
        self.draft = draft
        self.fence = draft.fence
        #: Whether the run has said its last word, or lost the task.
        self.over = False
        self.draining = False
        #: The run's trace context, for its steps' spans.
        self.span: dict[str, str] = {}
        self._run = asyncio.current_task()
        self._loop = asyncio.get_running_loop()
        self._listener: Callable[[Signal], None] | None = None
        self._unheard: list[Entry] = []
        self._remembered = True
        self._writing = asyncio.Lock()
        self._commits = 0
        self._seen_wakes = draft.wakes
        # The wakes heard of until the journal has been read, which alone says what they may be about. None afterwards.
        self._early_wakes: int | None = 0
        self._open: dict[str, float | None] = {}
        self._chores: set[asyncio.Task[Any]] = set()
        self._alarm: asyncio.TimerHandle | None = None
        self._quiet = self._loop.call_later(_QUIET_SECONDS[0], self._speak_up)
        self._uploads = Uploads(draft.id)
        #: Called when a run that has been under suspicion gets somewhere.
        self.on_progress: Callable[[], None] | None = None
        #: Until when, by the monotonic clock, the worker's lease is known to cover this task.
        self.covered_until = math.inf

    async def load_journal(self) -> list[Entry]:
        entries = await patiently(partial(read_journal, self.draft.id)) if self.fence > 1 else []
        self._open = {entry.key: entry.due for entry in entries if entry.state == "waiting"}
        self._set_alarm()
        wakes, self._early_wakes = self._early_wakes, None
        if wakes:
            self.compare(self.fence, wakes)
        return entries

    def close(self) -> None:
        # Without the references back to the run, its messages are freed at once.
        self.over, self._listener, self._run = True, None, None
        for pending in (self._quiet, self._alarm, *self._chores):
            if pending:
                pending.cancel()
        self._uploads.close()

    def stay_quiet(self) -> None:
        self._quiet.cancel()

    def listen(self, listener: Callable[[Signal], None]) -> None:
        self._listener = listener
        if self._unheard or self.draining:
            listener(Signal(self._unheard, self.draining))

    def drain(self) -> None:
        self.draining = True
        if self._listener:
            self._listener(Signal(drain=True))

    def compare(self, fence: int, wakes: int) -> None:
        """Act on what the task's row was seen to hold."""
        if fence > self.fence:
            # While a commit is under way the new fence may be its own doing, and if not, it will find out.
            if not self._writing.locked():
                self._lose()
        elif self._early_wakes is not None:
            self._early_wakes = max(self._early_wakes, wakes)
        elif wakes > self._seen_wakes:
            self._chore(self._collect(wakes))

    def _lose(self) -> None:
        if not self.over and self._run:
            self.over = True
            self._run.cancel()

    def _chore(self, work: Coroutine[Any, Any, Any]) -> None:
        chore = asyncio.create_task(work, context=Context())
        self._chores.add(chore)
        chore.add_done_callback(self._chores.discard)

    def _speak_up(self) -> None:
        if not self.draft.finished and (self.draft.head == 1 or not self.draft.announced):
            self._chore(self.commit([]))
            self._quiet = self._loop.call_later(_QUIET_SECONDS[1], self._speak_up)

    async def fenced(self, change: Callable[[Draft], T]) -> T:
        """Make a change while the task is locked and still ours. If it is not, the run is cancelled."""

        def checked(draft: Draft) -> T:
            if draft.fence != self.fence:
                raise Superseded("")
            return change(draft)

        return await self._or_lose(partial(funnel.change, self.draft.id, checked))

    async def _or_lose(self, attempt: Callable[[], Awaitable[T]]) -> T:
        try:
            return await patiently(attempt)
        except A2AError:
            self._lose()
            raise asyncio.CancelledError from None

    async def commit(self, ops: list[Op]) -> None:
        bodies = [commits.body_of(op) for op in ops]
        async with self._writing:
            if self.over:
                raise asyncio.CancelledError
            self._commits += 1
            commit = Commit(f"{self.fence}.{self._commits}", ops, bodies, self._seen_wakes, self._open)
            for index, op in enumerate(ops):
                if type(op) is Record:
                    await self._prepare(commit, index, op.entry)
            commit.open_waits = dict(self._open)
            await self._write(commit)
            self.over = self.draft.fence != self.fence
        if not self.over:
            self.compare(self.fence, self.draft.wakes)
            self._set_alarm()
            if self.on_progress and not self.draft.strikes:
                self.on_progress()

    async def _prepare(self, commit: Commit, index: int, entry: Entry) -> None:
        if entry.kind in WAITS and entry.state == "waiting":
            self._open[entry.key] = entry.due
        else:
            self._open.pop(entry.key, None)
        if entry.kind == "step" and entry.ended:
            traces.record(
                f"step {entry.name}", entry.started, entry.ended, failed=entry.state == "failed", below=self.span
            )
        value = commit.bodies[index]
        if len(value) > MAX_VALUE_BYTES:
            raise Refused(f"A step's result is larger than {MAX_VALUE_BYTES >> 20} MiB.")
        if len(value) > _INLINE_VALUE_BYTES:
            _, stored = await patiently(lambda: in_thread(storage.save, self.draft.id, io.BytesIO(value.encode()), {}))
            commit.bodies[index], commit.files[index] = "", (stored.id, stored.size)

    async def _write(self, commit: Commit) -> None:
        commit.stored_bytes = self._uploads.uncounted
        size = sum(map(len, commit.bodies))
        if self._remembered:
            # From here until a write succeeds, the draft may hold changes that its row does not.
            self._remembered = False
            commits.apply(self.draft, commit)
            with suppress(*OUTAGES):
                self._remembered = await funnel.save(self.draft, size)

        def again(draft: Draft) -> Draft:
            if draft.last_commit != commit.name:
                if draft.fence != self.fence or draft.run_state != LEASED:
                    raise Superseded("")
                commits.apply(draft, commit)
            return draft

        if not self._remembered:
            self.draft = copy(await self._or_lose(partial(funnel.change, self.draft.id, again, size)))
            self._remembered = True
        self._uploads.uncounted -= commit.stored_bytes

    def _set_alarm(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        if dues := [due for due in self._open.values() if due is not None]:
            self._alarm = self._loop.call_later(min(dues) - time.time(), lambda: self._chore(self._expire()))

    async def _expire(self) -> None:
        """The database decides between a timer and an answer that arrive together."""
        keys = [key for key, due in self._open.items() if due is not None and due <= time.time()]

        def expire(draft: Draft) -> int:
            for key in keys:
                if entry := journal.open_wait(draft, key):
                    journal.settle(draft, entry, "expired")
            # No hint is needed for what this run has done itself.
            draft.pending.poke = ""
            return draft.wakes

        if self.draft.finished:
            return
        async with self._writing:
            self._remembered = False
            wakes = await self.fenced(expire)
        await self._collect(wakes)

    async def _collect(self, wakes: int) -> None:
        """Tell the run which of its waits have settled. `wakes` was read before their entries are."""
        keys = list(self._open)
        entries = await patiently(partial(in_thread, journal.read_settled, self.draft.id, keys))
        settled = [entry for entry in entries if entry.key in self._open]
        for entry in settled:
            del self._open[entry.key]
        self._seen_wakes = max(self._seen_wakes, wakes)
        self._set_alarm()
        if self._listener is None:
            self._unheard += settled
        elif settled:
            self._listener(Signal(settled))

    async def request(self, name: str, arguments: dict[str, Any]) -> Any:
        if name == "file.open":
            return self._uploads.open()
        if name == "file.close":
            return await patiently(lambda: self._uploads.store(requests.parse(requests.FileLabels, arguments)))
        return await patiently(partial(requests.answer, self, name, arguments))

    async def write_file(self, handle: str, chunk: bytes) -> None:
        await self._uploads.write(handle, chunk)

    async def read_file(self, reference: str, offset: int) -> bytes:
        return await patiently(partial(in_thread, requests.read_file, self.draft.tenant_id, reference, offset))

    def now(self) -> float:
        return time.time()

    async def pause(self, seconds: float) -> None:
        if seconds:
            await asyncio.sleep(seconds)
        # A worker that has been frozen must not start a step that another may have done meanwhile.
        while time.monotonic() > self.covered_until:
            await asyncio.sleep(0.1)
