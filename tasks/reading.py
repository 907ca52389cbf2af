"""Tasks as they stand, or stood at some event."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from a2a_platform.db import batch, sql
from a2a_platform.db.batch import Batcher
from a2a_platform.protocol import json
from a2a_platform.protocol.ids import is_id
from a2a_platform.protocol.types import TERMINAL
from tasks.lifecycle import log
from tasks.lifecycle.log import Snapshot

_MAX_BYTES = 32 * 1024 * 1024
# A batch reads tasks up to this size together, and larger ones one at a time.
_BATCHED_BYTES = 256 * 1024
_ALL = 2**31 - 1

_ARTIFACTS = sql.joined("SELECT body AS item FROM tasks_artifact WHERE task_id = task.id ORDER BY position", ",")
# JSON text has no raw tab or newline.
_EVENTS = sql.joined(
    f"""SELECT seq || '\t' || kind || '\t' || body || '\t' || inbound AS item FROM tasks_event
    WHERE task_id = task.id AND seq <= %(until)s AND (%(artifacts)s OR kind <> '{log.ARTIFACT}') ORDER BY seq""",
    "\n",
)
_ENDED = ", ".join(f"'{state}'" for state in sorted(TERMINAL))
_SELECT = f"""
    SELECT CAST(id AS TEXT), agent_id, owner, client_id, announced, head,
        context_id, created_at, state, status, message, history,
        CASE WHEN state NOT IN ({_ENDED}) THEN {_EVENTS} WHEN %(artifacts)s THEN {_ARTIFACTS} END
    FROM tasks_task AS task WHERE id {sql.among("ids")} AND inline_size <= %(most)s
"""


class Wanted(NamedTuple):
    id: str
    as_of: int | None = None


@dataclass(slots=True)
class Stored:
    """A snapshot, with whose task it is and how far its log goes."""

    agent_id: int
    owner: str
    client_id: int | None
    announced: bool
    head: int
    snapshot: Snapshot


def read_many(wanted: list[Wanted], *, artifacts: bool = True, most: int = _ALL) -> list[Stored | None]:
    """Blocking. It does not check who is asking. A task of over `most` bytes counts as missing."""
    ids = [item.id for item in wanted if is_id(item.id)]
    until = max((item.as_of or _ALL for item in wanted), default=0)
    rows = {row[0]: row for row in sql.fetch(_SELECT, ids=ids, artifacts=artifacts, most=most, until=until)}
    return [_stored(rows[item.id], item.as_of, artifacts) if item.id in rows else None for item in wanted]


def _stored(row: tuple[Any, ...], as_of: int | None, artifacts: bool) -> Stored:
    task_id, agent_id, owner, client_id, announced, head = row[:6]
    context_id, created_at, state, status, message, history, contents = row[6:]
    seq = min(as_of or head, head)
    if seq == head and state in TERMINAL:
        messages = [message, *history.split("\n")] if history else [message]
        snapshot = Snapshot(task_id, context_id, head, state, status, messages, {}, contents or "")
    else:
        snapshot = Snapshot.at_creation(task_id, context_id, sql.moment(created_at), message)
        snapshot.apply(log.read(task_id, 1, seq, artifacts=artifacts) if state in TERMINAL else _events(contents, seq))
        snapshot.seq = seq
    return Stored(agent_id, owner, client_id, bool(announced), head, snapshot)


def _events(lines: str | None, until: int) -> list[log.Event]:
    fields = (line.split("\t") for line in (lines.split("\n") if lines else ()))
    return [log.Event(int(seq), kind, body, inbound) for seq, kind, body, inbound in fields if int(seq) <= until]


def as_wire(task_ids: list[str]) -> list[dict[str, Any]]:
    """Blocking. For handlers, which get references to stored files and not links that would expire in the journal."""
    found = [stored.snapshot for stored in read_many([Wanted(task_id) for task_id in task_ids]) if stored]
    return [json.loads(snapshot.render(None, snapshot.artifacts_json())) for snapshot in found]


_read_small: Batcher[Wanted, Stored | None] = Batcher.hot(partial(read_many, most=_BATCHED_BYTES))
_read_large: Batcher[Wanted, Stored | None] = Batcher.hot(read_many)


async def read(wanted: Wanted) -> Stored | None:
    return await _read_small(wanted) or await _read_large(wanted, batch.MAX_BYTES)


def within_budget(tasks: Iterable[tuple[str, int]]) -> list[str]:
    """The leading ids of (id, inline size) that are safe to hold in memory together; at least one."""
    ids, total = list[str](), 0
    for task_id, size in tasks:
        total += size
        if ids and total > _MAX_BYTES:
            break
        ids.append(task_id)
    return ids
