"""Parents and their child tasks.

A child's question or ending, and a parent's ending, set `owes_family` in the same commit. Telling the other side is
a second step that any worker can take, and take again.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC
from functools import partial
from typing import Any

from a2a_platform.protocol import json
from a2a_platform.protocol.base import format_timestamp
from a2a_platform.protocol.errors import A2AError
from a2a_platform.protocol.ids import derived_id
from a2a_platform.protocol.types import INTERRUPTED, TERMINAL, Message, Role, TaskState
from a2a_platform.sdk.host import FILE_SCHEME, Refused
from agents import directory
from tasks import intake, reading
from tasks.lifecycle import funnel, journal
from tasks.lifecycle.draft import Draft
from tasks.models import StoredFile, Task
from tasks.usage import admission

MAX_DEPTH = 8
MAX_CHILDREN = 1000
_AT_ONCE = 200


async def call(
    parent: Draft,
    request: dict[str, Any],
    key: str,
    slug: str,
    message: Message,
    change: Callable[[funnel.Change[None]], Awaitable[None]],
) -> None:
    """Starts or answers a child, both of which are safe to repeat. `change` makes a change under the parent's lock."""
    if message.task_id:
        return await change(partial(_change_child, _follow if message.role == Role.AGENT else _answer, key, message))
    if parent.depth >= MAX_DEPTH:
        raise Refused(f"Calls may nest {MAX_DEPTH} deep.")
    agent = await directory.find(request["tenant"], slug)
    if agent is None:
        raise Refused(f"There is no agent {slug!r}.")
    inherited: dict[str, Any] = {name: request[name] for name in ("caller", "traceparent") if name in request}
    try:
        child = intake.new_task(
            agent,
            derived_id(parent.id, key),
            parent.context_id,
            message,
            inherited,
            owner=parent.owner,
            client_id=parent.client_id,
        )
        # Or a handler could fan out past the quotas.
        admitted = await admission.admit_for_tenant(agent.tenant_id, len(child.message))
    except A2AError as refusal:
        return await change(partial(_refuse_unless_started, key, refusal.message))
    if len(child.message) > json.MAX_BODY_BYTES:
        raise Refused(f"A message to a child may hold {json.MAX_BODY_BYTES >> 20} MiB.")
    child.draft = replace(child.draft, parent_id=parent.id, parent_key=key, depth=parent.depth + 1, announced=True)
    with admitted:
        await change(partial(_start_child, child))


def _refuse_unless_started(key: str, reason: str, parent: Draft) -> None:
    """A replay asks again for a child that may have started before its agent was paused or changed."""
    if not Task.objects.filter(id=derived_id(parent.id, key)).exists():
        raise Refused(reason)


def _start_child(child: funnel.NewTask, parent: Draft) -> None:
    if parent.finished:
        raise Refused("A task that has been cancelled cannot start another.")
    if Task.objects.filter(parent_id=parent.id).exclude(id=child.draft.id).count() >= MAX_CHILDREN:
        raise Refused(f"A task may have {MAX_CHILDREN} children.")
    parent.has_children = True
    funnel.create_many([child])


def _change_child(change: Callable[[str, Message, Draft], None], key: str, message: Message, parent: Draft) -> None:
    def checked(child: Draft) -> None:
        if child.parent_id != parent.id:
            raise Refused("That task is not this task's child.")
        if journal.open_wait(parent, key):
            change(key, message, child)

    try:
        funnel.locked(message.task_id, checked)
    except A2AError as refusal:
        raise Refused(refusal.message) from None


def _follow(key: str, seen: Message, child: Draft) -> None:
    """If the child has moved on already, the parent hears how it stands."""
    asks_anew = bool(child.question) and format_timestamp(child.status_at.astimezone(UTC)) != seen.data
    child.parent_key, child.owes_family = key, child.finished or asks_anew


def _answer(_: str, message: Message, child: Draft) -> None:
    """A question that the parent has yet to hear of is not the one that was answered."""
    if child.question and not child.owes_family and (question := journal.question_for(child, message)):
        journal.answer(child, question, message)


def forget(task_ids: list[str]) -> None:
    """For tasks that are being deleted, and so will never tell their parents or stop their children."""
    waited_for = Task.objects.filter(id__in=task_ids, parent__isnull=False).values_list("parent_id", "parent_key")
    gone = json.dumps("The child task was deleted.")
    changes = _stop_children(task_ids)
    changes += [(parent_id, partial(_tell_parent, key, gone, state="failed")) for parent_id, key in waited_for]
    if changes:
        funnel.locked_many(changes)


def _stop_children(parent_ids: list[str]) -> list[tuple[str, funnel.Change[Any]]]:
    orphans = Task.objects.filter(parent_id__in=parent_ids).exclude(state__in=TERMINAL).values_list("id", flat=True)
    return [(child_id, lambda child: child.stop(TaskState.CANCELED)) for child_id in orphans]


def catch_up() -> bool:
    """Returns whether more may be owed."""
    oldest = Task.objects.filter(owes_family=True).order_by("status_at")
    owing = list(
        oldest.values_list("id", "parent_id", "parent_key", "version", "state", "inline_size", named=True)[:_AT_ONCE]
    )
    if not owing:
        return False
    # Only a task that has a parent to tell is read, and only as many of those as are safe to hold together.
    fitting = set(reading.within_budget((row.id, row.inline_size if row.parent_id else 0) for row in owing))
    rows = {row.id: row for row in owing if row.id in fitting}
    changes: list[tuple[str, funnel.Change[Any]]] = []
    for task in reading.as_wire([row.id for row in rows.values() if row.parent_id]):
        row, state = rows[task["id"]], task["status"]["state"]
        if row.parent_id and state in TERMINAL | INTERRUPTED:
            value = json.dumps(task)
            changes.append((row.parent_id, partial(_tell_parent, row.parent_key, value)))
            if state in TERMINAL and FILE_SCHEME in value and Task.objects.filter(id=row.parent_id).exists():
                # The parent may pass these files on, and retention removes the child first.
                StoredFile.objects.filter(task_id=row.id).update(task_id=row.parent_id)
    changes += _stop_children([row.id for row in rows.values() if row.state in TERMINAL])
    changes += [(row.id, partial(_paid, row.version)) for row in rows.values()]
    funnel.locked_many(changes)
    return True


def _tell_parent(key: str, value: str, parent: Draft, state: str = "done") -> None:
    if entry := journal.open_wait(parent, key):
        journal.settle(parent, entry, state, value)


def _paid(version: int, task: Draft) -> None:
    """If the task has changed since it was looked at, it may owe something new."""
    if task.version == version and not task.pending.events:
        task.owes_family = False
