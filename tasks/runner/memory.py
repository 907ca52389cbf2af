"""Context memory. Reads that arrive together share one statement, and changes one transaction."""

from dataclasses import dataclass
from typing import Any

from a2a_platform.db import sql
from a2a_platform.db.batch import Batcher
from a2a_platform.protocol import json
from a2a_platform.sdk.host import Refused
from tasks.lifecycle.draft import Draft, now
from tasks.models import Context

MAX_BYTES = 256 * 1024
# What each call weighs in a batch, whose memories are all held at once.
_WEIGHT = MAX_BYTES // 4

_READ = f"SELECT CAST(id AS TEXT), memory FROM tasks_context WHERE id {sql.among('ids')}"
_FENCES = f"""
    SELECT CAST(id AS TEXT), fence FROM tasks_task WHERE id {sql.among("ids")} ORDER BY tasks_task.id {sql.FOR_UPDATE}
"""
# Makes or locks each row, and gives its memory where it had one.
_OPEN = (
    sql.insert("rows", Context, ["id", "agent_id", "owner", "context_id", "memory"], updated_at="%(at)s")
    + " ON CONFLICT (id) DO UPDATE SET updated_at = excluded.updated_at RETURNING CAST(id AS TEXT), memory"
)
_WRITE = f"""
    UPDATE tasks_context SET memory = new.memory FROM {sql.rows("rows", Context, ["id", "memory"])}
    WHERE tasks_context.id {sql.among("ids")} AND tasks_context.id = new.id
"""


@dataclass(slots=True)
class _Change:
    task: Draft
    fence: int
    key: str
    # Empty for a deletion.
    value: list[Any]

    def applied_to(self, stored: str) -> str:
        memory = json.loads(stored)
        if self.value:
            memory[self.key] = self.value[0]
        else:
            memory.pop(self.key, None)
        return json.dumps(memory)


async def get(task: Draft, key: str) -> list[Any]:
    memory = json.loads(await _read(_context_of(task), _WEIGHT))
    return [memory[key]] if key in memory else []


async def put(task: Draft, fence: int, key: str, value: list[Any]) -> bool:
    """False if the task has changed hands, in which case nothing was written. Raises Refused."""
    return await _change(_Change(task, fence, key, value), _WEIGHT)


def _context_of(task: Draft) -> str:
    return Context.key(task.agent_id, task.owner, task.context_id)


def _read_many(ids: list[str]) -> list[str]:
    found: dict[str, str] = dict(sql.fetch(_READ, ids=ids))
    return [found.get(context, "{}") for context in ids]


@sql.atomic()
def _change_many(changes: list[_Change]) -> list[bool | Exception]:
    fences: dict[str, int] = dict(sql.fetch(_FENCES, ids=[change.task.id for change in changes]))
    live = [(_context_of(change.task), change) for change in changes if fences.get(change.task.id) == change.fence]
    # A context's first change goes in with its row, and most contexts have only that one.
    rows = {context: _first_row(context, change) for context, change in reversed(live)}
    at = sql.stored_moment(now())
    stored: dict[str, str] = dict(sql.fetch(_OPEN, rows=[rows[context] for context in sorted(rows)], at=at))
    memories, results = dict(stored), dict[int, bool | Exception]()
    for context, change in live:
        memory = change.applied_to(memories[context])
        if len(memory) > MAX_BYTES:
            results[id(change)] = Refused(f"A context's memory holds up to {MAX_BYTES >> 10} KiB.")
        else:
            memories[context], results[id(change)] = memory, True
    if changed := [{"id": context, "memory": new} for context, new in memories.items() if new != stored[context]]:
        sql.fetch(_WRITE, rows=changed, ids=[row["id"] for row in changed])
    return [results.get(id(change), False) for change in changes]


def _first_row(context: str, change: _Change) -> dict[str, Any]:
    task, memory = change.task, change.applied_to("{}")
    scope = {"agent_id": task.agent_id, "owner": task.owner, "context_id": task.context_id}
    return {"id": context, **scope, "memory": memory if len(memory) <= MAX_BYTES else "{}"}


_read: Batcher[str, str] = Batcher.hot(_read_many)
_change: Batcher[_Change, bool] = Batcher.hot(_change_many)
