"""Drafts to and from the database, many to a statement."""

from dataclasses import fields
from operator import attrgetter
from typing import Any

from a2a_platform.db import sql
from a2a_platform.protocol import json
from a2a_platform.protocol.types import TaskState
from tasks import models
from tasks.lifecycle import log
from tasks.lifecycle.draft import READY, Draft, now

_NAMES = [field.name for field in fields(Draft) if field.name not in ("pending", "saved_events")]
_CHANGING = ["status_at", *_NAMES[_NAMES.index("parent_key") :]]
changing_values = attrgetter(*_CHANGING)

COLUMNS = ", ".join(f"CAST({name} AS TEXT)" if name in ("id", "parent_id") else name for name in _NAMES)
WIDTH = len(_NAMES)

_LONG = ("message", "request", "history", "body", "inbound", "value")

# Most columns start alike in every task, and are quicker written into the statement than sent for each.
_AT_FIRST = {
    **dict.fromkeys(["question", "worker", "last_commit", "held_reason", "history"], "''"),
    **dict.fromkeys(["version", "wakes", "strikes", "log_size", "input_tokens", "output_tokens"], "0"),
    **dict.fromkeys(["has_cleanup", "has_children", "owes_family"], "false"),
    **dict.fromkeys(["status_at", "wake_at"], "new.created_at"),
    "inline_size": "new.size",
    "head": "1",
    "state": f"'{TaskState.SUBMITTED}'",
    "run_state": f"'{READY}'",
}
_GIVEN = [name for name in _NAMES if name not in _AT_FIRST]
_given_values = attrgetter(*_GIVEN)
_INSERT = (
    sql.insert(
        "tasks", models.Task, [*_GIVEN, "fingerprint", "message", "request", "status"], "true", _LONG, **_AT_FIRST
    )
    + " ON CONFLICT DO NOTHING RETURNING CAST(id AS TEXT)"
)
_READ = f"SELECT {COLUMNS} FROM tasks_task WHERE id {sql.among('ids')}"
_LOCK = f"{_READ} ORDER BY tasks_task.id {sql.FOR_UPDATE}"
_UPDATE = f"""
    UPDATE tasks_task SET {", ".join(f"{name} = new.{name}" for name in _CHANGING if name != "version")},
        version = new.version + 1,
        status = coalesce(new.status, tasks_task.status), history = coalesce(new.history, tasks_task.history)
    FROM {sql.rows("tasks", models.Task, ["id", "status", "history", *_CHANGING], _LONG)}
    WHERE tasks_task.id {sql.among("ids")} AND tasks_task.id = new.id AND tasks_task.version = new.version
    RETURNING tasks_task.id
"""
# IS TRUE makes it a hashed lookup, where a join might be a loop within a loop.
_WON = "(new.task_id IN (SELECT id FROM won)) IS TRUE"
_AT = "%(at)s"
ENTRY_COLUMNS = [field.attname for field in models.JournalEntry._meta.concrete_fields]
_BESIDE = {
    "events": sql.insert("events", models.Event, ["task_id", *log.Event._fields, "inbound_id"], _WON, _LONG, at=_AT),
    "entries": sql.insert("entries", models.JournalEntry, ENTRY_COLUMNS, _WON, _LONG)
    + ' ON CONFLICT (task_id, "key") DO UPDATE SET '
    + ", ".join(f'"{name}" = excluded."{name}"' for name in ENTRY_COLUMNS if name not in ("task_id", "key")),
    "artifacts": sql.insert("artifacts", models.Artifact, ["task_id", "position", "body"], _WON, _LONG),
    "lines": sql.insert("lines", models.LogLine, ["task_id", "level", "text"], _WON, at=_AT),
    # Webhook calls are owed wherever a config's cursor is behind its head.
    "pushes": f"""
        UPDATE push_pushconfig SET head = new.seq FROM {sql.rows("pushes", models.Event, ["task_id", "seq"])}
        WHERE push_pushconfig.task_id {sql.among("ids")} AND push_pushconfig.task_id = new.task_id
        AND {_WON} AND push_pushconfig.id IN (
            SELECT id FROM push_pushconfig WHERE task_id {sql.among("ids")} ORDER BY id {sql.FOR_UPDATE}
        )
    """,
}

_REMEMBERED_EVENTS = 64
_REMEMBERED_BYTES = 64 * 1024


def to_draft(row: tuple[Any, ...]) -> Draft:
    draft = Draft(*row[:WIDTH])
    draft.created_at, draft.status_at = sql.moment(draft.created_at), sql.moment(draft.status_at)
    draft.wake_at, draft.deadline_at = sql.moment(draft.wake_at), sql.moment(draft.deadline_at)
    draft.saved_events = [] if draft.head == 1 else None
    return draft


def insert(tasks: list[tuple[Draft, dict[str, Any]]]) -> set[str]:
    """Each draft comes with its fingerprint, message and request. Returns the ids of those that were new."""
    rows = [
        dict(
            zip(_GIVEN, _given_values(draft), strict=True),
            status=log.status_json(draft.state, draft.created_at),
            **large,
        )
        for draft, large in tasks
    ]
    # Racing repeats wait on each other's fingerprints, so every node takes them in one order.
    rows.sort(key=lambda row: row["fingerprint"] or "")
    return {row[0] for row in sql.fetch(_INSERT, tasks=rows, large=_take_large([draft for draft, _ in tasks], rows))}


def _take_large(drafts: list[Draft], *tables: list[dict[str, Any]]) -> sql.Large:
    large = sql.Large()
    if any(draft.size >= large.FROM_LENGTH for draft in drafts):
        for rows in tables:
            long = [name for name in _LONG if name in rows[0]]
            for row in rows:
                large.take(row, long)
    return large


def read(ids: list[str], *, lock: bool) -> dict[str, Draft]:
    return {row[0]: to_draft(row) for row in sql.fetch(_LOCK if lock else _READ, ids=ids)}


def save(drafts: list[Draft]) -> set[str]:
    """Write those whose rows have not changed since they were read, and return their ids."""
    tasks = []
    beside: dict[str, list[dict[str, Any]]] = {name: [] for name in _BESIDE}
    for draft in sorted(drafts, key=attrgetter("id")):
        pending, task_id = draft.pending, draft.id
        row = dict(zip(_CHANGING, changing_values(draft), strict=True), id=task_id, status=pending.status, history=None)
        tasks.append(row)
        beside["events"] += [
            {
                "task_id": task_id,
                "seq": seq,
                "kind": kind,
                "body": body,
                "inbound": inbound,
                "inbound_id": pending.inbound_ids.get(seq),
            }
            for seq, kind, body, inbound in pending.events
        ]
        # Copies, since their long texts are taken out below and a save that fails is repeated.
        beside["entries"] += map(dict, pending.entries.values())
        for level, text in pending.log_lines:
            beside["lines"].append({"task_id": task_id, "level": level, "text": text})
        if draft.has_push and pending.events:
            beside["pushes"].append({"task_id": task_id, "seq": draft.head})
        if pending.ended:
            whole = _fold(draft)
            row["status"], row["history"] = whole.status, "\n".join(whole.history)
            for position, artifact in enumerate(whole.artifacts.values()):
                beside["artifacts"].append({"task_id": task_id, "position": position, "body": json.dumps(artifact)})
    beside = {name: rows for name, rows in beside.items() if rows}
    statements = [*(_BESIDE[name] for name in beside), "SELECT CAST(id AS TEXT) FROM won"]
    large, ids = _take_large(drafts, tasks, *beside.values()), [row["id"] for row in tasks]
    won = sql.guarded(_UPDATE, statements, tasks=tasks, at=sql.stored_moment(now()), ids=ids, large=large, **beside)
    return {row[0] for row in won}


def _fold(draft: Draft) -> log.Snapshot:
    saved = draft.saved_events
    if saved is None:
        saved = log.read(draft.id, 1, draft.head - len(draft.pending.events))
    whole = log.Snapshot(draft.id, draft.context_id, 1, "", "", [])
    whole.apply(saved)
    whole.apply(draft.pending.events)
    return whole


def mark_saved(draft: Draft) -> None:
    """Make the draft what its row now is, ready for more changes."""
    draft.version += 1
    if draft.saved_events is not None:
        few = draft.head < _REMEMBERED_EVENTS and draft.inline_size < _REMEMBERED_BYTES
        draft.saved_events = draft.saved_events + draft.pending.events if few else None
    draft.pending = type(draft.pending)()
