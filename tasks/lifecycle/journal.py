"""The journal's rows, and how a wait is settled from outside its run."""

from dataclasses import replace
from typing import Any

from a2a_platform.db import hot, sql
from a2a_platform.protocol import json
from a2a_platform.protocol.errors import UnsupportedOperation
from a2a_platform.protocol.ids import derived_id
from a2a_platform.protocol.types import Message, TaskState
from a2a_platform.sdk.host import Entry
from a2a_platform.tenants import vault
from tasks.files import storage
from tasks.lifecycle.draft import Draft, now

_SELECT = """
    SELECT CAST(task_id AS TEXT), sealed, CAST(file AS TEXT), value, check_value,
        "key", parent, kind, name, state, started, ended, due, attempts
    FROM tasks_journalentry WHERE task_id
"""
# A stored message opens with its id, so the first one need not be read whole.
_HAD = """
    SELECT 1 FROM tasks_event WHERE inbound_id = %(inbound)s
    UNION ALL SELECT 1 FROM tasks_task WHERE id = %(task)s AND substr(message, 1, %(length)s) = %(opening)s
"""


def storable(text: str) -> str:
    """For text that only people read: PostgreSQL refuses NUL, and UTF-8 half a surrogate pair."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


def write(draft: Draft, entry: Entry, value: str, file: str | None = None) -> None:
    """`value` is the entry's as JSON, unless it went to `file`."""
    secret = entry.kind == "auth" and entry.state == "done"
    draft.size += len(value)
    draft.pending.entries[entry.key] = {
        "task_id": draft.id,
        "key": entry.key,
        "parent": entry.parent,
        "kind": entry.kind,
        "name": storable(entry.name),
        "state": entry.state,
        "started": entry.started,
        "ended": entry.ended,
        "due": entry.due,
        "attempts": entry.attempts,
        "check_value": entry.check,
        "value": "" if secret else value,
        "sealed": vault.seal(value) if secret else None,
        "file": file,
    }


def _to_entry(row: tuple[Any, ...]) -> Entry:
    _, sealed, file, value, check, *plain = row
    document = vault.unseal(sealed) if sealed else hot.blocking(storage.read_whole, file) if file else value
    return Entry(*plain, json.loads(document), check)  # type: ignore[call-arg]


def read_all(task_ids: list[str]) -> list[list[Entry]]:
    found: dict[str, list[Entry]] = {task_id: [] for task_id in task_ids}
    for row in sql.fetch(f"{_SELECT} {sql.among('ids')}", ids=task_ids):
        found[row[0]].append(_to_entry(row))
    return [found[task_id] for task_id in task_ids]


def read(task_id: str, key: str) -> Entry | None:
    rows = sql.fetch(f'{_SELECT} = %(task)s AND "key" = %(key)s', task=task_id, key=key)
    return _to_entry(rows[0]) if rows else None


def read_settled(task_id: str, keys: list[str]) -> list[Entry]:
    query = f"""{_SELECT} = %(task)s AND "key" {sql.among("keys", "text")} AND state <> 'waiting'"""
    return list(map(_to_entry, sql.fetch(query, task=task_id, keys=keys)))


def open_wait(draft: Draft, key: str) -> Entry | None:
    """The wait, if nothing has settled it, in this transaction either."""
    entry = None if draft.finished or key in draft.pending.entries else read(draft.id, key)
    return entry if entry and entry.state == "waiting" else None


def settle(draft: Draft, entry: Entry, state: Any, value: str = "null", inbound: str = "") -> None:
    """An answer commits together with WORKING."""
    write(draft, replace(entry, state=state, ended=now().timestamp()), value)
    if draft.question == entry.key:
        draft.question = ""
        draft.set_status(TaskState.WORKING, inbound=inbound)
    draft.wake()


def question_for(draft: Draft, message: Message) -> Entry | None:
    """The question that a caller's message answers. None if the task has had this message before."""
    inbound_id = derived_id(draft.id, message.message_id)
    opening = json.dumps({"messageId": message.message_id})[:-1]
    # In this order, or a repeat that races its original could find neither the question open nor itself in the log.
    entry = open_wait(draft, draft.question) if draft.question else None
    had = sql.fetch(_HAD, task=draft.id, inbound=inbound_id, opening=opening, length=len(opening))
    if had or inbound_id in draft.pending.inbound_ids.values():
        return None
    if draft.finished:
        raise UnsupportedOperation("The task has ended. Start a new task in its context.")
    if entry is None:
        raise UnsupportedOperation("The task is working. Wait for its question, or start a new task in its context.")
    return entry


def answer(draft: Draft, question: Entry, message: Message) -> None:
    stamped = draft.stamp(message)
    # A credential never appears in the history.
    settle(draft, question, "done", stamped, "" if question.kind == "auth" else stamped)
    draft.pending.inbound_ids[draft.head] = derived_id(draft.id, message.message_id)
