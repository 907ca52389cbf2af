"""Waits: for time, a person, an outside system or a child task. While only waits are open, a run parks."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import count
from typing import Any

from a2a_platform.protocol import json
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.ids import derived_id
from a2a_platform.protocol.types import INTERRUPTED, Message, Part, Role, Task, TaskState
from a2a_platform.sdk.content import to_message
from a2a_platform.sdk.errors import CallFailed, Misuse
from a2a_platform.sdk.host import QUESTIONS, Entry, Record, Refused, Signal, WaitKind
from a2a_platform.sdk.journal import RANK, Place, digest, following
from a2a_platform.sdk.outputs import mark, open_stream
from a2a_platform.sdk.state import RunState
from a2a_platform.sdk.steps import Policy, perform

Duration = float | timedelta

#: The labels of the entries that belong to another, such as a callback or a turn of a call.
WAIT_PARTS = ("start", "sent", "question", "answered", RANK)

_LONGEST_SECONDS = 100 * 365 * 86400


def seconds(duration: Duration) -> float:
    length = duration.total_seconds() if isinstance(duration, timedelta) else float(duration)
    if not length <= _LONGEST_SECONDS:
        raise ValueError("A wait may last up to 100 years.")
    return max(length, 0)


def place_of(state: RunState, kind: WaitKind, name: str) -> Place:
    if state.journal.scope().step:
        raise Misuse("A step cannot wait, because parking would cut it off. Wait between steps.")
    if open_stream.get():
        raise Misuse("A run cannot wait while a stream is open, because parking would restart it. Close it first.")
    return state.journal.place(kind, name)


def _due(state: RunState, timeout: Duration | None) -> float | None:
    return None if timeout is None else state.host.now() + seconds(timeout)


async def _wait(
    state: RunState,
    place: Place,
    due: float | None,
    *,
    check: str = "",
    question: Message | None = None,
    metadata: Struct | None = None,
    opened: Callable[[Entry], Awaitable[Any]] | None = None,
) -> Entry:
    """Open the wait unless the journal has it, and return its entry once it has settled."""
    state.check(place.scope)
    entry = state.journal.find(place)
    if entry is None:
        await state.begin(place.scope)
        await state.catch_up(lambda: state.journal.unreached_waits)
        if reason := state.skipped_wait():
            await state.hold(reason)
    elif place.kind == "ask" and entry.check != check:
        await state.hold("The code now asks another question than the one that this task asked.")
    elif not state.journal.is_ordered(place):
        await state.keep_order(entry)
    asks = place.kind in QUESTIONS and (entry is None or entry.state == "waiting")
    if asks:
        await state.question.acquire()
    try:
        if entry is None:
            entry = state.journal.entries[place.key] = place.entry("waiting", state.host.now(), due=due, check=check)
            state.put(place.scope, Record(entry, question, metadata))
        if opened and entry.state != "abandoned":
            await opened(entry)
        if state.journal.entries[place.key].state == "abandoned":
            # It lost a race the first time, so it must lose again.
            state.order.skip(following(place.key, "start"))
            await asyncio.get_running_loop().create_future()
        if state.journal.entries[place.key].state == "waiting":
            settled = state.waiting[place.key] = asyncio.get_running_loop().create_future()
            state.changed.set()
            await settled
    except BaseException as error:
        state.waiting.pop(place.key, None)
        # A wait that could not be opened has lost no race: its replay fails in the same way.
        _close(state, place, "failed" if isinstance(error, Exception) else "abandoned")
        raise
    finally:
        if asks:
            state.question.release()
    entry = state.journal.entries[place.key]
    if state.journal.is_ordered(place):
        await state.order.take_turn(entry)
    return entry


def _close(state: RunState, place: Place, outcome: Any, value: Any = None) -> None:
    """Settle a wait from this side, if it is still open."""
    entry = state.journal.find(place)
    if entry and entry.state == "waiting" and not (state.stopped or state.invocation.cancelled):
        closed = replace(entry, state=outcome, value=value, ended=state.host.now())
        state.outbox.put(Record(closed))
        state.hear(Signal([closed]))


def _answer(entry: Entry) -> Message:
    if entry.state == "expired":
        raise TimeoutError(f"Nothing came in time for {entry.name or entry.kind!r}.")
    return Message.model_validate(entry.value)


async def sleep(state: RunState, place: Place, duration: Duration) -> None:
    await _wait(state, place, _due(state, duration))


async def ask(
    state: RunState,
    place: Place,
    content: Any,
    timeout: Duration | None,
    schema: Struct | None = None,
    metadata: Struct | None = None,
) -> Message:
    question = to_message(content)
    check = "" if place.name else digest(json.dumps(question.parts if question else None))
    due = _due(state, timeout)
    asking, here = question, place
    for attempt in count(1):
        if asking and schema is not None:
            asking = asking.model_copy(update={"metadata": {**(asking.metadata or {}), "answerSchema": schema}})
        entry = await _wait(state, here, due, check=check, question=asking, metadata=metadata)
        answer = _answer(entry)
        problem = "" if schema is None else _fit(answer, schema)
        if not problem:
            break
        asking = to_message([Part(text=f"That answer does not fit: {problem}"), *(question.parts if question else [])])
        here, due = place.then(str(attempt), "ask"), entry.due
    return answer


def _fit(answer: Message, schema: dict[str, Any]) -> str:
    """What is wrong with the answer. One that fits as text gains a data part, so that `answer.data` has it."""
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    # An empty registry, or a `$ref` would be fetched over the network.
    validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    if not any(part.kind == "data" for part in answer.parts):
        value: Any = answer.text
        if not validator.is_valid(value):
            try:
                value = json.parse(value)
            except ValueError:
                value = answer.text
        answer.parts.append(Part(data=value))
    error = exceptions.best_match(validator.iter_errors(answer.data))
    return f"{error.json_path}: {error.message[:500]}" if error else ""


def _callback(state: RunState, place: Place) -> tuple[str, str]:
    """The wait's secret, and the URL that carries it."""
    entry = state.journal.entries.get(place.key)
    secret = entry.check if entry else secrets.token_urlsafe(24)
    return secret, f"{state.invocation.callback_base}/{place.key}/{secret}"


async def require_auth(
    state: RunState, place: Place, content: Any, timeout: Duration | None, metadata: Struct | None = None
) -> Message:
    secret, url = _callback(state, place)
    question = to_message(content(url) if callable(content) else content)
    return _answer(await _wait(state, place, _due(state, timeout), check=secret, question=question, metadata=metadata))


async def wait_for(state: RunState, place: Place, start: Callable[[str], Any], timeout: Duration | None) -> Message:
    secret, url = _callback(state, place)

    async def hand_out(_: Entry) -> None:
        await perform(state, place.then("start", "step"), partial(start, url), Policy())

    return _answer(await _wait(state, place, _due(state, timeout), check=secret, opened=hand_out))


async def call(state: RunState, place: Place, agent: str, content: Any) -> Task:
    """Each turn of the child is one wait. Its questions go on to our caller, and the answers back to it."""
    message = to_message(content, Role.USER)
    if message is None:
        raise TypeError("run.call needs something to send.")
    here = place.then("turn 0", "call")
    send = partial(_send, state, here, "sent", agent, _addressed(message, here, ""))
    child = _child(await _wait(state, here, None, opened=lambda _: send()))
    while child.status.state in INTERRUPTED:
        here = here.then("turn", "call")
        child = _child(await _relay(state, here, agent, child))
    if child.status.state != TaskState.COMPLETED:
        reason = child.status.message.text if child.status.message else ""
        raise CallFailed(f"{agent} ended as {child.status.state.name}. {reason}".strip())
    return child


def _child(entry: Entry) -> Task:
    if entry.state == "failed":
        raise CallFailed(entry.value)
    return Task.model_validate(entry.value)


def _addressed(message: Message, turn: Place, child_id: str) -> Message:
    fields = {"message_id": derived_id(turn.key), "task_id": child_id, "context_id": "", "role": Role.USER}
    return message.model_copy(update=fields)


async def _relay(state: RunState, turn: Place, agent: str, child: Task) -> Entry:
    """The child is followed while its question is open, since it may time out, or be answered in another way."""
    asks = child.status.state == TaskState.INPUT_REQUIRED
    place = turn.then("question", "ask" if asks else "auth")
    question = child.status.message.parts if child.status.message else None
    seen = Part(data=child.status.to_wire().get("timestamp"))
    follow_on = Message(message_id=turn.key, task_id=child.id, role=Role.AGENT, parts=[seen])
    asking: list[asyncio.Task[None]] = []

    async def pass_on() -> None:
        answer = await (ask(state, place, question, None) if asks else require_auth(state, place, question, None))
        await _send(state, turn, "answered", agent, _addressed(answer, turn, child.id))

    async def follow(_: Entry) -> None:
        await _send(state, turn, "sent", agent, follow_on)
        if state.journal.entries[turn.key].state == "waiting":
            asking.append(asyncio.create_task(pass_on()))

    if (earlier := state.journal.entries.get(turn.key)) and earlier.state != "waiting":
        state.journal.find(turn.then("answered", "output"))
        state.order.skip(place.key)
        _close(state, place, "abandoned")
    try:
        return await _wait(state, turn, None, opened=follow)
    finally:
        for task in asking:
            task.cancel()
        _close(state, place, "abandoned")


async def _send(state: RunState, turn: Place, label: str, agent: str, message: Message) -> None:
    """Journalled, or each child that ends would have its parent's replay send to all the others again."""
    sent = turn.then(label, "output")
    if state.journal.find(sent) or state.journal.entries[turn.key].state != "waiting":
        return
    await state.begin(state.journal.top)
    with state.busy():
        await state.outbox.flushed()
        try:
            await state.host.request("call", {"key": turn.key, "agent": agent, "message": message.to_wire()})
        except Refused as refusal:
            _close(state, turn, "failed", str(refusal))
        else:
            mark(state, sent)
