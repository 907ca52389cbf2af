"""Steps: work that is done once, and answered from the journal ever after."""

import asyncio
import inspect
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from a2a_platform.sdk import codec
from a2a_platform.sdk.errors import Ending, Misuse, StepInterrupted
from a2a_platform.sdk.host import Entry, Log, Record
from a2a_platform.sdk.journal import Place, Scope, current_scope
from a2a_platform.sdk.state import RunState

_MAX_BACKOFF_SECONDS = 60.0
# Each may hold a whole context's memory, and a sandbox can send only so much in one commit.
_MAX_HELD = 4


@dataclass(slots=True, frozen=True)
class Policy:
    retries: int = 0
    backoff: float = 1.0
    timeout: float | None = None
    at_most_once: bool = False
    # It changes nothing, so what came before it need not be durable first.
    harmless: bool = False
    # Repeating it costs nothing, so its result waits for the next commit, with or before whatever depends on it.
    repeatable: bool = False


class Step:
    """The step that is running, as `current_step()` gives it."""

    def __init__(self, state: RunState, place: Place, earlier: Entry | None) -> None:
        self._state = state
        self._place = place
        self._loop = asyncio.get_running_loop()
        self._started = earlier.started if earlier else state.host.now()
        self._progress = earlier.value if earlier else None
        self.key = place.key
        self.attempt = earlier.attempts + 1 if earlier else 1
        #: True once nobody waits for this attempt. A thread cannot be interrupted, so a long one should look.
        self.cancelled = False
        #: Set it if the handler ends as soon as this step returns. Its result then shares the ending's commit.
        self.is_last = False
        # By artifact id, the number and checksum of the parts that it has appended; None once it has replaced that one.
        self.appended: dict[str, tuple[int, int] | None] = {}

    @property
    def idempotency_key(self) -> str:
        """The same on every attempt and after every crash, and different for every other step and task."""
        return f"{self._state.invocation.task_id}-{self.key}"

    @property
    def resumed(self) -> bool:
        """Whether an earlier run of this task journalled anything, so that it may have been cut off in this step."""
        return bool(self._state.invocation.journal)

    @property
    def progress(self) -> Any:
        """What an earlier attempt saved, or None."""
        return codec.decode(self._progress)

    async def save(self, progress: Any) -> None:
        if self.cancelled:
            raise asyncio.CancelledError
        self._progress = codec.encode(progress)
        await self._record("started", self._progress, self.attempt - 1)

    def save_from_thread(self, progress: Any) -> None:
        asyncio.run_coroutine_threadsafe(self.save(progress), self._loop).result()

    async def _record(self, outcome: str, value: Any, attempts: int, *, hold: bool = False) -> Entry:
        ended = None if outcome == "started" else self._state.host.now()
        entry = self._place.entry(outcome, self._started, ended=ended, attempts=attempts, value=value)
        self._state.check(self._place.scope)
        self._state.outbox.hold(Record(entry))
        if entry.parent:
            # A retry of the enclosing step looks it up; nothing at the top level is looked up twice.
            self._state.journal.entries[entry.key] = entry
        if ended and self._state.journal.is_ordered(self._place):
            await self._state.order.take_turn(entry, unsaved=True)
        elif not hold or self._state.outbox.full:
            await self._state.outbox.flushed()
        return entry


def current_step() -> Step:
    scope = current_scope.get()
    if not (scope and scope.step):
        raise Misuse("current_step() is for code inside run.step().")
    return scope.step


async def perform(state: RunState, place: Place, work: Callable[[], Any], policy: Policy) -> Any:
    state.check(place.scope)
    entry = state.journal.find(place)
    if entry and entry.state == "failed" and place.scope.retrying and not policy.at_most_once:
        entry = None
    cause = None
    if entry is None or entry.state == "started":
        await state.begin(place.scope)
        with state.busy():
            # An at-most-once step begins with a commit of its own.
            if not (policy.harmless or policy.at_most_once):
                await state.outbox.flushed()
            entry, cause = await _attempts(state, place, work, policy, entry)
    elif state.journal.is_ordered(place):
        await state.order.take_turn(entry)
    elif not entry.parent:
        await state.keep_order(entry)
    # Both outcomes pass through the journal's encoding, so that the first run behaves as a replay will.
    if entry.state == "failed":
        raise codec.decode_error(entry.value) from cause
    try:
        return codec.decode(entry.value)
    except codec.Undecodable as error:
        await state.hold(f"Step {place.name!r}: {error}")


async def _attempts(
    state: RunState, place: Place, work: Callable[[], Any], policy: Policy, earlier: Entry | None
) -> tuple[Entry, Exception | None]:
    while True:
        step = Step(state, place, earlier)
        try:
            if policy.at_most_once:
                if earlier:
                    raise StepInterrupted(f"Step {place.name!r} was cut off, and may or may not have taken effect.")
                await step._record("started", None, 0)
            await state.host.pause(0)
            value = codec.encode(await _attempt(step, place.scope, work, policy.timeout))
        except Exception as error:
            if step.attempt > policy.retries or isinstance(error, Ending | Misuse):
                return await step._record("failed", codec.encode_error(error), step.attempt), error
            report = f"Step {place.name!r} failed on attempt {step.attempt}:\n{traceback.format_exc()}"
            state.put(place.scope, Log("WARNING", report))
            earlier = await step._record("started", step._progress, step.attempt)
            delay = policy.backoff * 2 ** min(step.attempt - 1, 20)
            await state.host.pause(min(delay, max(policy.backoff, _MAX_BACKOFF_SECONDS)))
        else:
            hold = step.is_last or (policy.repeatable and len(state.outbox.unsent) < _MAX_HELD)
            return await step._record("done", value, step.attempt, hold=hold), None


async def _attempt(step: Step, outer: Scope, work: Callable[[], Any], timeout: float | None) -> Any:
    scope = Scope(outer.journal, step, asyncio.current_task(), outer.cleaning, outer.retrying or step.attempt > 1)
    token = current_scope.set(scope)
    try:
        async with asyncio.timeout(timeout):
            result = await (work() if inspect.iscoroutinefunction(work) else asyncio.to_thread(work))
            return await result if inspect.isawaitable(result) else result
    finally:
        step.cancelled = True
        current_scope.reset(token)
