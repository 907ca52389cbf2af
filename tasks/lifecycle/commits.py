"""What a run's commit does to its task."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from a2a_platform.protocol import json
from a2a_platform.protocol.types import TaskState
from a2a_platform.sdk.host import QUESTIONS, WAITS, End, Hold, Log, Op, Output, Park, Record, Refused, Status, Usage
from tasks.lifecycle import journal
from tasks.lifecycle.draft import DONE, HELD, LEASED, PARKED, READY, Draft, now

MAX_INLINE_BYTES = 128 * 1024 * 1024
MAX_LOG_BYTES = 1024 * 1024
_MAX_LINE_BYTES = 32 * 1024
# Errors get some room past the limit, so that a chatty handler's traceback is still kept.
_ERROR_BYTES = 4 * _MAX_LINE_BYTES
ANNOUNCE_AFTER = timedelta(seconds=1)


@dataclass(slots=True)
class Commit:
    """Ops, each with its bulk as JSON, and what the run knew when it made them."""

    name: str
    ops: list[Op]
    bodies: list[str]
    seen_wakes: int
    # The due time, if any, of each wait that the run takes to be open.
    open_waits: dict[str, float | None]
    # The entries whose values went to storage, as (file id, size).
    files: dict[int, tuple[str, int]] = field(default_factory=dict)
    # Bytes of files stored since the last commit.
    stored_bytes: int = 0


def body_of(op: Op) -> str:
    if type(op) is Output:
        update = {"artifact": op.artifact.to_wire()}
        if op.metadata:
            update["metadata"] = op.metadata
        return json.dumps(update | {"append": True} if op.append else update)[:-1] + (
            ',"lastChunk":true}' if op.last else "}"
        )
    return json.dumps(op.entry.value) if type(op) is Record else ""


def apply(draft: Draft, commit: Commit) -> None:
    """The caller has checked the fence. A cancelled task's clean-up may journal and log, and nothing more."""
    draft.last_commit, draft.held_reason = commit.name, ""
    draft.size += commit.stored_bytes
    if draft.state == TaskState.SUBMITTED:
        draft.set_status(TaskState.WORKING)
    if not draft.announced and now() - draft.created_at > ANNOUNCE_AFTER:
        draft.announce()
    for index, (op, body) in enumerate(zip(commit.ops, commit.bodies, strict=True)):
        if draft.run_state != LEASED:
            break
        match op:
            case Output() if not draft.finished:
                draft.announce()
                draft.add_artifact(body)
            case Record():
                _record(draft, op, body, commit.files.get(index))
            case End() if draft.finished:
                draft.release(DONE)
            case End():
                if not op.reply:
                    draft.announce()
                draft.end(op.state, op.message, op.metadata)
            case Status() if not (draft.finished or draft.question):
                draft.announce()
                draft.set_status(TaskState.WORKING, op.message, metadata=op.metadata)
            case Log():
                _log(draft, op)
            case Usage():
                draft.input_tokens += op.input_tokens
                draft.output_tokens += op.output_tokens
            case Park():
                _park(draft, op, commit)
            case Hold():
                _hold(draft, op.reason)
    if draft.inline_size > MAX_INLINE_BYTES and any(type(op) in (Output, Status) for op in commit.ops):
        raise Refused(f"The task's inline output is larger than {MAX_INLINE_BYTES >> 20} MiB.")


def _record(draft: Draft, op: Record, value: str, file: tuple[str, int] | None) -> None:
    entry = op.entry
    journal.write(draft, entry, value, file[0] if file else None)
    draft.size += file[1] if file else 0
    if entry.state != "started":
        draft.strikes = 0
    if entry.kind == "cleanup":
        draft.has_cleanup = True
    if entry.kind not in WAITS or draft.finished:
        return
    draft.announce()
    if entry.kind in QUESTIONS and entry.state == "waiting":
        draft.question = entry.key
        draft.set_status(QUESTIONS[entry.kind], op.question, metadata=op.metadata)
    elif entry.key == draft.question:
        draft.question = ""
        draft.set_status(TaskState.WORKING)


def _log(draft: Draft, op: Log) -> None:
    limit = MAX_LOG_BYTES + (_ERROR_BYTES if op.level == "ERROR" else 0)
    if draft.log_size >= limit:
        return
    half = _MAX_LINE_BYTES // 2
    text = journal.storable(op.text if len(op.text) <= _MAX_LINE_BYTES else f"{op.text[:half]}\n…\n{op.text[-half:]}")
    draft.pending.log_lines.append((op.level, text))
    # Each line counts for its row too, so empty ones are bounded as well.
    draft.log_size += len(text) + 64
    draft.size += len(text) + 64
    if draft.log_size >= limit == MAX_LOG_BYTES:
        draft.pending.log_lines.append(("WARNING", "The task's log is full. Later lines are dropped, except errors."))


def _park(draft: Draft, op: Park, commit: Commit) -> None:
    woken = draft.wakes != commit.seen_wakes or any(key not in commit.open_waits for key in op.waits)
    if woken or not op.waits:
        draft.release(READY)
        return
    dues = [due for key in op.waits if (due := commit.open_waits[key]) is not None]
    draft.release(PARKED, datetime.fromtimestamp(min(dues), UTC) if dues else None)


def _hold(draft: Draft, reason: str) -> None:
    """It is tried again whenever a worker starts, and otherwise ever more rarely."""
    draft.announce()
    draft.held_reason = journal.storable(reason[:2000])
    delay = min(max((now() - draft.status_at) / 2, timedelta(seconds=5)), timedelta(minutes=10))
    draft.release(HELD, now() + delay)
