"""Following a task from a snapshot: as a stream of frames, or until a blocking send can return."""

import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from a2a_platform.db.threads import OUTAGES
from a2a_platform.protocol.errors import Unavailable
from a2a_platform.protocol.types import INTERRUPTED, TERMINAL, TaskState
from a2a_platform.web import shutdown
from tasks import rendering
from tasks.lifecycle import funnel, log
from tasks.lifecycle.commits import ANNOUNCE_AFTER
from tasks.lifecycle.draft import Draft
from tasks.lifecycle.log import Event, Snapshot
from tasks.streams.hub import Watch

_ANNOUNCE_SECONDS = ANNOUNCE_AFTER.total_seconds()
# How long a blocking send may hold up a process that is stopping, before it answers with the task as it stands.
_LINGER_SECONDS = 15
_RESTING = TERMINAL | INTERRUPTED


class Frame(NamedTuple):
    """A StreamResponse, with its event's number."""

    seq: int | None
    response: str
    last: bool = False


def heartbeat_seconds() -> float:
    """Under 3 s, and varied, so that streams opened together do not beat together."""
    return random.uniform(2.0, 2.5)


async def _announce(watch: Watch) -> None:
    def announce(draft: Draft) -> tuple[int, bool]:
        draft.announce()
        return draft.head, bool(draft.announced)

    with suppress(*OUTAGES):
        watch.learn(*await funnel.change(watch.task_id, announce, hot=True))


async def _next_events(watch: Watch, seq: int, seconds: float) -> list[Event]:
    if watch.head <= seq:
        await watch.changed(seconds)
    return await watch.after(seq) if watch.head > seq else []


async def outcome(watch: Watch, snapshot: Snapshot, keep_alive: Callable[[], Awaitable[None]]) -> None:
    """Bring the snapshot up to where the task has ended, or waits for its caller."""
    started = time.monotonic()
    beat, give_up = started + heartbeat_seconds(), None
    while snapshot.state not in _RESTING:
        now = time.monotonic()
        if not watch.announced and now >= started + _ANNOUNCE_SECONDS:
            await _announce(watch)
        if now >= beat:
            await keep_alive()
            beat = now + heartbeat_seconds()
        if shutdown.stopping.is_set() and now >= (give_up := give_up or now + _LINGER_SECONDS):
            return
        patience = beat - now if watch.announced else min(beat - now, _ANNOUNCE_SECONDS)
        snapshot.apply(await _next_events(watch, snapshot.seq, patience))


async def is_bare_reply(watch: Watch, snapshot: Snapshot) -> bool:
    """Waits until the task is announced, or has ended without that. Then the snapshot is its ending."""
    ahead = Snapshot(snapshot.id, snapshot.context_id, snapshot.seq, snapshot.state, snapshot.status, [])
    due = time.monotonic() + _ANNOUNCE_SECONDS
    while not watch.announced and ahead.state not in TERMINAL:
        if watch.head > ahead.seq:
            ahead.apply(await watch.after(ahead.seq))
        elif time.monotonic() < due:
            await watch.changed(due - time.monotonic())
        else:
            await _announce(watch)
            due = time.monotonic() + _ANNOUNCE_SECONDS
    if not watch.announced:
        snapshot.status = ahead.status
    return not watch.announced


async def frames(watch: Watch, first: Frame, ids: str) -> AsyncIterator[list[Frame]]:
    """The Task, then each later event once and in order. An empty list asks for a heartbeat."""
    seq, frame, leave = first.seq or 0, first, time.monotonic() + _LINGER_SECONDS
    yield [first]
    del first
    while not frame.last:
        frame = Frame(None, "")
        if not shutdown.stopping.is_set():
            leave = time.monotonic() + _LINGER_SECONDS
        batch = []
        for event in await _next_events(watch, seq, heartbeat_seconds()):
            seq = event.seq
            closes = event.kind in TERMINAL or (event.kind == TaskState.INPUT_REQUIRED and seq == watch.head)
            frame = Frame(seq, rendering.event(event, ids), closes)
            batch.append(frame)
        moving = bool(batch)
        yield batch
        # A stream that is still moving gets a moment to finish here.
        if shutdown.stopping.is_set() and not frame.last and not (moving and time.monotonic() < leave):
            raise Unavailable("This server is restarting. Subscribe again, with Last-Event-ID.")


def opening(snapshot: Snapshot, history_length: int | None = None, *, last: bool) -> tuple[Frame, str]:
    """The first frame, and the ids for the rest."""
    task = rendering.task(snapshot, history_length)
    return Frame(snapshot.seq, f'{{"task":{task}}}', last), log.address(snapshot.id, snapshot.context_id)
