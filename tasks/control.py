"""What a tenant can do to its tasks. Blocking; the caller has checked who is asking."""

from collections.abc import Iterable
from dataclasses import replace

from django.db import transaction
from django.db.models import QuerySet

from a2a_platform.protocol import json
from a2a_platform.protocol.errors import UnsupportedOperation
from a2a_platform.protocol.ids import new_id
from a2a_platform.protocol.types import Message, TaskState
from a2a_platform.sdk.host import WAITS, Entry
from a2a_platform.sdk.journal import following
from a2a_platform.sdk.waits import WAIT_PARTS
from agents import directory
from agents.models import Agent
from tasks import family, intake
from tasks.files import storage
from tasks.lifecycle import funnel, journal, log
from tasks.lifecycle.draft import Draft
from tasks.models import Context, StoredFile, Task
from tasks.usage import meter

_AT_ONCE = 500


def cancel(task_ids: Iterable[str]) -> None:
    """Those that have already ended stay as they are."""
    ids = list(task_ids)
    for first in range(0, len(ids), _AT_ONCE):
        funnel.locked_many([(name, lambda draft: draft.stop(TaskState.CANCELED)) for name in ids[first:][:_AT_ONCE]])


def rerun(task: Task) -> str:
    """Start a failed task again as a new one, on the agent's current revision, and return the new id.

    It keeps the finished steps and settled waits, so it goes on from what failed, and the artifacts made so far.
    """
    if task.state != TaskState.FAILED:
        raise UnsupportedOperation("Only a failed task can be run again.")
    agent = next(iter(directory.live(Agent.objects.filter(id=task.agent_id))), None)
    if agent is None:
        raise UnsupportedOperation("The task's agent is being deleted.")
    message, request = Message.model_validate(json.loads(task.message)), json.loads(task.request)
    new = intake.new_task(
        agent, new_id(), task.context_id, message, request, owner=task.owner, client_id=task.client_id
    )
    # A run reads the journal only if the task has changed hands before.
    new.draft = replace(new.draft, announced=True, fence=1)
    (entries,) = journal.read_all([task.id])
    kept = _worth_keeping(entries)
    updates = [event.body for event in log.read(task.id, 1, task.head) if event.kind == log.ARTIFACT]

    def inherit(draft: Draft) -> None:
        for entry in kept:
            journal.write(draft, entry, json.dumps(entry.value))
            draft.has_cleanup |= entry.kind == "cleanup"
        for update in updates:
            draft.add_artifact(update)

    with transaction.atomic():
        funnel.create_many([new])
        funnel.locked(new.draft.id, inherit)
        # Both tasks refer to the files now, and the newer one will be kept longer.
        StoredFile.objects.filter(task_id=task.id).update(task_id=new.draft.id)
    return new.draft.id


def _worth_keeping(entries: list[Entry]) -> list[Entry]:
    """What went wrong gets a new chance, unless the handler coped with it and went on to a later wait."""
    children = [entry.value for entry in entries if entry.kind == "call" and entry.state == "done"]
    completed = {child["id"] for child in children if child["status"]["state"] == TaskState.COMPLETED}

    def succeeded(entry: Entry) -> bool:
        if entry.kind == "call":
            return entry.state == "done" and entry.value["id"] in completed
        return entry.state == ("expired" if entry.kind == "sleep" else "done")

    def with_their_parts(keys: set[str]) -> set[str]:
        return keys | {following(key, label) for key in keys for label in WAIT_PARTS}

    wrong = with_their_parts({entry.key for entry in entries if not succeeded(entry)})
    coped = max((entry.started for entry in entries if entry.kind in WAITS and entry.key not in wrong), default=0)
    again = with_their_parts(
        {entry.key for entry in entries if not succeeded(entry) and not (entry.ended and entry.ended <= coped)}
    )
    return [entry for entry in entries if entry.key not in again]


def purge(tasks: QuerySet[Task]) -> int:
    """Delete tasks with all that is kept beside them, and return how many. A run that holds one is stopped."""
    count = 0
    while rows := list(tasks.order_by().values_list("id", "agent_id", "owner", "context_id")[:_AT_ONCE]):
        ids = [row[0] for row in rows]
        storage.delete(StoredFile.objects.filter(task_id__in=ids))
        with transaction.atomic():
            # Locked first, or a commit could add rows between the deletion of the task's records and its own.
            list(Task.objects.filter(id__in=ids).order_by("id").select_for_update().values_list("id"))
            family.forget(ids)
            meter.settle(ids)
            Task.objects.filter(id__in=ids).only("id").delete()
        for context in Context.objects.filter(id__in={Context.key(*row[1:]) for row in rows}).defer("memory"):
            scope = {"agent_id": context.agent_id, "owner": context.owner, "context_id": context.context_id}
            if not Task.objects.filter(**scope).exists():
                context.delete()
        count += len(ids)
    return count
