"""The one way in which a task changes: as a Draft, saved if its row is still as it was read, and then announced.

A worker remembers the rows that it holds and saves them without reading (`save`). Everyone else, and a worker whose
memory turns out stale, reads first (`change`, or `locked` from blocking code).
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from a2a_platform.db import sql
from a2a_platform.db.batch import Batcher
from a2a_platform.protocol.errors import A2AError, TaskNotFound
from a2a_platform.protocol.ids import is_id
from tasks.lifecycle import news, store
from tasks.lifecycle.draft import Draft, Pending, now

T = TypeVar("T")
# It may use the ORM, may be run again, and raises an A2AError only before it has changed anything.
Change = Callable[[Draft], T]

REPEAT_WINDOW = timedelta(hours=24)
_STALE: Any = object()

_SAME = f"fingerprint {sql.among('fingerprints')} AND fingerprint IS NOT NULL"
_FORGET = f"UPDATE tasks_task SET fingerprint = NULL WHERE {_SAME} AND (created_at < %(since)s) IS TRUE"
_RECENT = f"""
    SELECT CAST(fingerprint AS TEXT), CAST(id AS TEXT) FROM tasks_task
    WHERE {_SAME} AND (created_at >= %(since)s) IS TRUE
"""


@dataclass(slots=True)
class NewTask:
    draft: Draft
    message: str
    request: str
    fingerprint: str | None = None
    # An inline push config, as `tasks.push.configs.prepare` gives it.
    push: Any = None


def create_many(tasks: list[NewTask]) -> list[str]:
    """Returns each task's id, which is another's if that has the same fingerprint."""
    with sql.atomic() if any(task.push for task in tasks) else nullcontext():
        created = _insert(tasks)
        ids = [task.draft.id if task.draft.id in created else _repeated(task, created) for task in tasks]
        if pushes := [(task.push, task.draft.id, 1) for task in tasks if task.push and task.draft.id in created]:
            from tasks.push.configs import attach_new

            attach_new(pushes)
    sql.on_commit(partial(news.created, any(task.draft.has_push for task in tasks)))
    return ids


def _insert(tasks: list[NewTask]) -> set[str]:
    for task in tasks:
        task.draft.size = task.draft.inline_size = len(task.message) + len(task.request)
    return store.insert(
        [(t.draft, {"message": t.message, "request": t.request, "fingerprint": t.fingerprint}) for t in tasks]
    )


def _repeated(task: NewTask, created: set[str]) -> str:
    if task.fingerprint is None:
        return task.draft.id
    sql.fetch(_FORGET, fingerprints=[task.fingerprint], since=sql.stored_moment(now() - REPEAT_WINDOW))
    created |= _insert([task])
    return _find_repeated([task.fingerprint])[0] or task.draft.id


def _find_repeated(fingerprints: list[str]) -> list[str | None]:
    found = dict(sql.fetch(_RECENT, fingerprints=fingerprints, since=sql.stored_moment(now() - REPEAT_WINDOW)))
    return [found.get(fingerprint) for fingerprint in fingerprints]


def _make(changes: list[tuple[str, Change[Any]]], *, lock: bool) -> tuple[list[Any], set[str]]:
    """Each change's result or the A2AError that it raised, and the tasks that changed before they could be saved."""
    results = []
    drafts = store.read([task_id for task_id, _ in changes if is_id(task_id)], lock=lock)
    before = {task_id: store.changing_values(draft) for task_id, draft in drafts.items()}
    for task_id, change in changes:
        try:
            if task_id not in drafts:
                raise TaskNotFound
            results.append(change(drafts[task_id]))
        except A2AError as refusal:
            results.append(refusal)
    changed = [d for d in drafts.values() if d.pending != Pending() or store.changing_values(d) != before[d.id]]
    return results, {draft.id for draft, won in zip(changed, _save(changed) if changed else (), strict=True) if not won}


def locked_many(changes: list[tuple[str, Change[Any]]]) -> list[Any]:
    """Each change's result, or the A2AError that it raised."""
    with sql.atomic():
        results, stale = _make(changes, lock=True)
        if stale:
            # A change has itself changed another task of this batch. They succeed apart, once the batch is halved.
            raise RuntimeError("A task changed under its lock.")
    return results


def _unlocked_many(changes: list[tuple[str, Change[Any]]]) -> list[Any]:
    results, stale = _make(changes, lock=False)
    return [_STALE if task_id in stale else result for (task_id, _), result in zip(changes, results, strict=True)]


def locked(task_id: str, change: Change[T]) -> T:
    """Blocking. Raises TaskNotFound, or what the change raises."""
    (result,) = locked_many([(task_id, change)])
    if isinstance(result, A2AError):
        raise result
    return result


def _save(drafts: list[Draft]) -> list[bool]:
    won = store.save(drafts)
    saved = [draft for draft in drafts if draft.id in won]
    sql.on_commit(news.of(saved).spread)
    for draft in saved:
        store.mark_saved(draft)
    return [draft.id in won for draft in drafts]


def _save_distinct(drafts: list[Draft]) -> list[bool]:
    """A run that lost its task and the run that gained it can meet in one batch; the later fence is the live one."""
    newest = {draft.id: draft for draft in sorted(drafts, key=lambda draft: draft.version)}
    won = dict(zip(newest, _save(list(newest.values())), strict=True))
    return [newest[draft.id] is draft and won[draft.id] for draft in drafts]


create: Batcher[NewTask, str] = Batcher.hot(create_many)
find_repeated: Batcher[str, str | None] = Batcher.hot(_find_repeated)
save: Batcher[Draft, bool] = Batcher.hot(_save_distinct)
_change: Batcher[tuple[str, Change[Any]], Any] = Batcher.in_thread(locked_many)
_try_change: Batcher[tuple[str, Change[Any]], Any] = Batcher.hot(_unlocked_many)


async def change(task_id: str, change: Change[T], size: int = 0, *, hot: bool = False) -> T:
    """As `locked`, sharing a transaction with the changes that arrive beside it.

    A `hot` change uses no ORM and writes only to its draft. It is first tried without a lock, which is quicker.
    """
    result: T = await _try_change((task_id, change), size) if hot else _STALE
    return await _change((task_id, change), size) if result is _STALE else result
