"""One task as its tenant sees it. Everything that its caller or its agent wrote leaves through the Redactor."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from django.db.models import Case, F, TextField, When
from django.db.models.functions import Length
from pydantic_core import from_json

from a2a_platform.protocol import json
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.ids import is_id
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role, Tenant
from tasks import reading, rendering
from tasks.lifecycle import log
from tasks.models import Event, JournalEntry, LogLine, Task
from tasks.oversight import search
from tasks.oversight.redaction import Redactor

MAX_VALUE_CHARACTERS = 32 * 1024
PREVIEW_CHARACTERS = 200


def find(actor: Actor, tenant: Tenant, task_id: str) -> Task:
    """As in `search.Page`. Raises Task.DoesNotExist, for another tenant's task too."""
    actor.require(tenant, Role.VIEWER)
    task = search.summaries().filter(id=task_id).first() if is_id(task_id) else None
    if task is None or task.tenant_id != tenant.pk or task.agent.deleted_at:
        raise Task.DoesNotExist
    return search.redacted([task])[0]


def preview(task: Any) -> str:
    """The start of the text in a task's `opening`."""
    parts = []
    with suppress(ValueError):
        parts = from_json(task.opening, allow_partial="trailing-strings").get("parts", [])
    return " ".join(part["text"] for part in parts if "text" in part)[:PREVIEW_CHARACTERS]


class Detail:
    """Of a task from `find`. Each list is oldest first."""

    def __init__(self, task: Task) -> None:
        self.task = task

    @cached_property
    def _hide(self) -> Redactor:
        return Redactor.of(self.task.agent_id, self.task.id)

    def wire(self) -> Struct:
        """The A2A Task, with its history and artifacts."""
        (stored,) = reading.read_many([reading.Wanted(self.task.id)])
        if stored is None:
            raise Task.DoesNotExist
        shown: Struct = self._hide(json.loads(rendering.task(stored.snapshot)))
        return shown

    def journal(self, skip: int = 0, size: int = 200) -> list[Struct]:
        """Times are seconds since 1970. `omitted` says why an entry's value is not there."""
        entries = JournalEntry.objects.filter(task=self.task.id).order_by("started", "key")
        small = Case(When(length__lte=MAX_VALUE_CHARACTERS, then=F("value")), output_field=TextField())
        plain = ("key", "parent", "kind", "name", "state", "started", "ended", "due", "attempts")
        rows = entries.alias(length=Length("value")).values(*plain, "file", small=small)[skip : skip + size]
        shown = []
        for row in rows:
            file, value = row.pop("file"), row.pop("small")
            secret = row["kind"] == "auth" and row["state"] == "done"
            omitted = "credential" if secret else "large" if file or value is None else ""
            value = None if omitted else self._hide(json.loads(value))
            shown.append({**row, "name": self._hide(row["name"]), "value": value, "omitted": omitted})
        return shown

    def events(self, after: int = 0, size: int = 200) -> list[Struct]:
        """Up to `size`, or about 1 MiB. `event` is a StreamResponse, and `message` the caller's that caused it."""
        task = self.task
        found = log.read_page(task.id, after, min(task.head, after + size))
        rows = Event.objects.filter(task=task.id, seq__gt=after, seq__lte=after + size)
        times = dict(rows.values_list("seq", "at")) | {1: task.created_at}
        if after == 0:
            # The task's own row is the only record of its first event.
            first = log.Snapshot.at_creation(task.id, task.context_id, task.created_at, task.message)
            found.insert(0, log.Event(1, first.state, first.status, task.message))
        ids = log.address(task.id, task.context_id)
        return [
            {
                "seq": event.seq,
                "at": times[event.seq],
                "event": self._hide(json.loads(rendering.event(event, ids))),
                "message": self._hide(json.loads(event.inbound or "null")),
            }
            for event in found
        ]

    def logs(self, after: int = 0, size: int = 200) -> list[Struct]:
        """`after` is a line's `id`."""
        lines = LogLine.objects.filter(task=self.task.id, id__gt=after).order_by("id")
        return [{**line, "text": self._hide(line["text"])} for line in lines.values("id", "at", "level", "text")[:size]]
