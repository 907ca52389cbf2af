"""Drives a handler from the top until its task ends, parks, is held or is handed over."""

import asyncio
import traceback
from typing import Any

from a2a_platform.protocol.types import Artifact, TaskState
from a2a_platform.sdk import outputs
from a2a_platform.sdk.content import Reply, to_message, to_metadata
from a2a_platform.sdk.definition import Handler
from a2a_platform.sdk.errors import Ending
from a2a_platform.sdk.host import End, Hold, Host, Invocation, Log, Op, Output, Park, Refused
from a2a_platform.sdk.journal import TURNS, Scope, current_scope, digest
from a2a_platform.sdk.run import Run
from a2a_platform.sdk.state import RunState

# A wait this short is cheaper to sit out than to replay for.
_SHORT_WAIT_SECONDS = 1.0
# How long a handler with several asyncio tasks must be still before it counts as only waiting.
_STILL_SECONDS = 0.05
# How long a handler that is in no step may run on once its host wants the task back.
_DRAIN_SECONDS = 1.0
# How long a cancelled task's replay may spend outside steps on the way to its clean-up.
_CLEAN_UP_SECONDS = 300.0
_RESULT_ID = digest("result")


async def execute(handler: Handler, invocation: Invocation, host: Host) -> None:
    """Returns once the run's last word is committed. Cancelling this stops the handler and records nothing."""
    state = RunState(invocation, host)
    main = asyncio.create_task(_main(handler, state))
    main.add_done_callback(lambda _: state.changed.set())
    try:
        last_word = await (_clean_up(state, main) if invocation.cancelled else _watch(state, main))
        _stop(state, main)
        if not state.commit_error:
            if state.journal.on_next and not any(isinstance(op, Hold) for op in last_word):
                state.journal.go_on(replayed=False)
            for op in last_word:
                state.outbox.put(op)
            await state.outbox.flushed()
    except asyncio.CancelledError:
        if not state.commit_error:
            raise
    finally:
        _stop(state, main)
        state.outbox.close()
    if error := state.commit_error:
        await host.commit(failure(error, str(error) if isinstance(error, Refused) else ""))


def failure(error: BaseException, reason: str = "") -> list[Op]:
    """The traceback is for the tenant's eyes, never the caller's."""
    report = "".join(traceback.format_exception(error))
    return [Log("ERROR", report), End(TaskState.FAILED, to_message(reason or "The agent failed."))]


def _stop(state: RunState, main: asyncio.Task[Any]) -> None:
    state.stopped = True
    for pending in {main, *state.working, *state.waiting.values()}:
        pending.cancel()


async def _main(handler: Handler, state: RunState) -> list[Op]:
    top = state.journal.top
    top.task = asyncio.current_task()
    current_scope.set(top)
    try:
        result = await handler(Run(state))
        if isinstance(result, Reply):
            return [End(TaskState.COMPLETED, result.message, reply=True)]
        if result is None or state.stopped or state.invocation.cancelled:
            return [End(TaskState.COMPLETED)]
        artifact = Artifact(artifact_id=_RESULT_ID, parts=await outputs.stored(state, result))
        return [Output(artifact, last=True), End(TaskState.COMPLETED)]
    except BaseException as error:
        # SystemExit and a stray cancellation included: neither may reach the loop that other tasks share.
        while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
            error = error.exceptions[0]
        if isinstance(error, Ending):
            return _ending(error)
        return [] if state.stopped else failure(error)
    finally:
        # The scope names this asyncio task, which would otherwise keep both alive.
        current_scope.set(None)


def _ending(ending: Ending) -> list[Op]:
    try:
        message, metadata = to_message(ending.reason or None), to_metadata(ending.metadata)
        return [End(ending.state, message, metadata=metadata)]  # type: ignore[arg-type]
    except Exception as error:
        return failure(error)


async def _watch(state: RunState, main: asyncio.Task[list[Op]]) -> list[Op]:
    """Waits until the run has nothing more to do here, and returns its last word."""
    patience: float | None = None
    while True:
        still = not await _changes(state, patience)
        patience = None
        if state.commit_error:
            return []
        if state.mismatch:
            return [Hold(state.mismatch)]
        if main.done():
            last_word = main.result()
            if reason := state.skipped_wait():
                return [*(op for op in last_word if isinstance(op, Log)), Hold(reason)]
            return last_word
        if state.working:
            continue
        waits = [key for key in state.waiting if key]
        if state.draining:
            if still or state.at_frontier or waits:
                return [Park([])]
            patience = _DRAIN_SECONDS
        elif waits and not _any_short(state, waits):
            if state.journal.unreached_waits:
                await state.catch_up(lambda: state.journal.unreached_waits)
                if not state.changed.is_set() and not state.working:
                    state.mismatch = state.skipped_wait()
                    state.changed.set()
            elif still or not state.journal.concurrent:
                return [Park(waits)]
            patience = _STILL_SECONDS


async def _changes(state: RunState, patience: float | None) -> bool:
    visits = state.journal.visits
    try:
        if patience is None:
            await state.changed.wait()
        else:
            # Not `wait_for`, which in Python 3.11 swallows a cancellation that comes together with the change.
            async with asyncio.timeout(patience):
                await state.changed.wait()
    except TimeoutError:
        # On a busy loop the time can pass without the handler having had its turns.
        for _ in range(TURNS):
            await asyncio.sleep(0)
        if visits == state.journal.visits and not state.changed.is_set():
            return False
    state.changed.clear()
    # A wait that has just settled has woken the handler, which gets its turn before we judge it idle.
    if state.waiting:
        await asyncio.sleep(0)
    return True


def _any_short(state: RunState, waits: list[str]) -> bool:
    soon = state.host.now() + _SHORT_WAIT_SECONDS
    return any((due := state.journal.entries[key].due) is not None and due < soon for key in waits)


async def _clean_up(state: RunState, main: asyncio.Task[Any]) -> list[Op]:
    """Replays as far as the journal goes, which registers the clean-up again, and then runs that."""
    journal = state.journal
    owed = {key for key in journal.unreached if journal.entries[key].kind == "cleanup"}
    await state.catch_up(lambda: owed & journal.unreached and not (main.done() or state.waiting), _CLEAN_UP_SECONDS)
    await state.catch_up(lambda: journal.unreached)
    _stop(state, main)
    if owed & journal.unreached:
        return [Hold("The code no longer registers the clean-up that this cancelled task is owed.")]

    async def run_all() -> None:
        current_scope.set(Scope(journal.top.journal, task=asyncio.current_task(), cleaning=True))
        for clean_up in reversed(state.cleanups):
            try:
                await clean_up()
            except Exception:
                state.outbox.put(Log("ERROR", f"Clean-up failed:\n{traceback.format_exc()}"))

    await asyncio.create_task(run_all())
    return [End(TaskState.CANCELED)]
