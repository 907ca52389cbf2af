"""Storing configs. A config is added while its task's row is held, so that no event can slip past it."""

from dataclasses import fields
from typing import Any

from django.db.models import Case, F, Max, When
from django.db.models.functions import Abs

from a2a_platform.db import sql
from a2a_platform.protocol.errors import InvalidParams
from a2a_platform.protocol.ids import derived_id
from a2a_platform.protocol.requests import TaskPushNotificationConfig
from a2a_platform.protocol.types import INTERRUPTED
from a2a_platform.tenants import vault
from tasks.endpoints.access import Access
from tasks.lifecycle.draft import Draft
from tasks.models import Event
from tasks.push import registration
from tasks.push.models import PushConfig
from tasks.push.registration import Prepared

MAX_PER_TASK = 10

_INLINE = "configuration.taskPushNotificationConfig"
_GIVEN = [field.name for field in fields(Prepared)]
_INSERT = sql.insert("configs", PushConfig, [*_GIVEN, "task_id", "head", "cursor"])


async def prepare(access: Access, config: TaskPushNotificationConfig) -> Prepared:
    """For a config that comes with a message."""
    return await registration.check(access.caller, config, access.version, f"{_INLINE}.")


def attach_new(configs: list[tuple[Prepared, str, int]]) -> None:
    """In the transaction that creates these tasks, each given by its id and head, with `has_push` set."""
    sql.fetch(_INSERT, configs=[_row(*config, cursor=0) for config in configs])


def attach(prepared: Prepared, draft: Draft) -> None:
    """With a later message, or a repeated one. Without an id, the same URL is the same config."""
    _store(prepared, draft, inline=True)


def put(prepared: Prepared, draft: Draft) -> None:
    """Add the config, or replace the one with its id, which also starts a stopped one again."""
    _store(prepared, draft, inline=False)


def _given(prepared: Prepared, task_id: str) -> dict[str, Any]:
    name = prepared.name or derived_id(task_id, prepared.url)
    return {column: getattr(prepared, column) for column in _GIVEN} | {"name": name}


def _row(prepared: Prepared, task_id: str, head: int, cursor: int) -> dict[str, Any]:
    return _given(prepared, task_id) | {
        "secrets": prepared.secrets and vault.seal(prepared.secrets),
        "task_id": task_id,
        "head": head,
        "cursor": cursor,
    }


def _store(prepared: Prepared, draft: Draft, *, inline: bool) -> None:
    siblings = PushConfig.objects.filter(task_id=draft.id)
    given = _given(prepared, draft.id)
    same = siblings.filter(name=given["name"])
    old = same.defer("secrets").first()
    if old and old.stopped and not inline:
        same.delete()
        old = None
    if old:
        _replace(old, given)
    elif siblings.count() >= MAX_PER_TASK:
        raise InvalidParams(_INLINE if inline else "id", f"A task can have at most {MAX_PER_TASK} push configs")
    else:
        sql.fetch(_INSERT, configs=[_row(prepared, draft.id, draft.head, _start(draft, inline=inline))])
    # This also makes the funnel write the task's row. A run's commit that was already under way, and so cannot see
    # the new config, then finds its version stale and starts over.
    draft.has_push = True
    draft.size += len(prepared.url)


def _start(draft: Draft, *, inline: bool) -> int:
    """The cursor of a new config: just before the task's ending or its open question, or else at the present."""
    saved = draft.head - len(draft.pending.events)
    if draft.pending.events:
        return saved
    if draft.finished:
        return saved - 1
    # Whoever sends a message has seen the question.
    if draft.state in INTERRUPTED and not inline:
        asked: int = Event.objects.filter(task_id=draft.id, kind=draft.state).aggregate(seq=Max("seq"))["seq"]
        return asked - 1
    return saved


def _replace(old: PushConfig, given: dict[str, Any]) -> None:
    """It keeps its place in the log. New details deserve a try at once, but must not overtake a call in flight."""
    try:
        if all(getattr(old, name) == value for name, value in given.items()):
            return
    except vault.Unreadable:
        pass
    if (old.version, old.states_only) != (given["version"], given["states_only"]):
        given |= {"piece": 0}
    due = Case(When(lease=0, then=0.0), default=F("due"))
    PushConfig.objects.filter(pk=old.pk).update(**given, lease=-Abs("lease"), due=due, since=None, failures=0)
