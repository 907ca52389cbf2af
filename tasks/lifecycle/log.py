"""Reading a task's events, and folding them into the task as it stood at any one of them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from a2a_platform.db import sql
from a2a_platform.protocol import json
from a2a_platform.protocol.base import format_timestamp
from a2a_platform.protocol.types import TaskState, merge_artifact

ARTIFACT = "artifact"


class Event(NamedTuple):
    """A row of `models.Event`, as far as readers need it."""

    seq: int
    kind: str
    body: str
    inbound: str

    @property
    def size(self) -> int:
        return len(self.body) + len(self.inbound)

    def response(self, ids: str) -> str:
        """As a StreamResponse; `ids` comes from `address`. It may still refer to stored files."""
        if self.kind == ARTIFACT:
            return f'{{"artifactUpdate":{{{ids},{self.body[1:]}}}'
        return f'{{"statusUpdate":{{{ids},"status":{_on_the_wire(self.body)}}}}}'


def address(task_id: str, context_id: str) -> str:
    return f'"taskId":"{task_id}","contextId":{json.dumps(context_id)}'


def status_json(state: str, at: datetime, message: str = "") -> str:
    said = f'"message":{message},' if message else ""
    return f'{{"state":"{state}",{said}"timestamp":"{format_timestamp(at)}"}}'


def with_metadata(status: str, metadata: dict[str, Any]) -> str:
    """A stored status carries its event's metadata as a last member, and a snapshot's carries the task's."""
    return f'{status[:-1]},"metadata":{json.dumps(metadata)}}}'


def _split(status: str) -> tuple[str, dict[str, Any]]:
    """Without metadata, it ends in its timestamp."""
    if status[-2:] != "}}":
        return status, {}
    members = json.loads(status)
    metadata = members.pop("metadata")
    return json.dumps(members), metadata


def _on_the_wire(status: str) -> str:
    """The value of a Task's or an event's `status`, and any `metadata` beside it."""
    if status[-2] != "}":
        return status
    status, metadata = _split(status)
    return f'{status},"metadata":{json.dumps(metadata)}'


_COLUMNS = "seq, kind, body, inbound"
_RANGE = "FROM tasks_event WHERE task_id = %(task)s AND seq > %(after)s AND seq <= %(until)s"
_PAGE_EVENTS = 1000
_PAGE_BYTES = 256 * 1024
# The sizes are summed without loading the bodies, so a page of large events stays small.
_PAGE = f"""
    SELECT {_COLUMNS} FROM (
        SELECT {_COLUMNS}, sum({sql.byte_length("body")} + {sql.byte_length("inbound")})
            OVER (ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before
        {_RANGE}
    ) AS events WHERE coalesce(before, 0) < {_PAGE_BYTES} ORDER BY seq
"""


def read(task_id: str, after: int, until: int, *, artifacts: bool = True) -> list[Event]:
    if until <= after:
        return []
    only = "" if artifacts else f"AND kind <> '{ARTIFACT}'"
    rows = sql.fetch(f"SELECT {_COLUMNS} {_RANGE} {only} ORDER BY seq", task=task_id, after=after, until=until)
    return list(map(Event._make, rows))


def read_page(task_id: str, after: int, until: int) -> list[Event]:
    """The next events, up to about 256 KiB of them."""
    return list(map(Event._make, sql.fetch(_PAGE, task=task_id, after=after, until=min(until, after + _PAGE_EVENTS))))


@dataclass(slots=True)
class Snapshot:
    """A task as of event `seq`. Its pieces stay JSON text, since most are never looked into."""

    id: str
    context_id: str
    seq: int
    state: str
    status: str
    history: list[str]
    artifacts: dict[str, Any] = field(default_factory=dict)
    # Stands in for `artifacts` where they were read whole, from a finished task.
    finished_artifacts: str | None = None

    @classmethod
    def at_creation(cls, task_id: str, context_id: str, created_at: datetime, message: str) -> "Snapshot":
        return cls(task_id, context_id, 1, TaskState.SUBMITTED, status_json(TaskState.SUBMITTED, created_at), [message])

    def apply(self, events: list[Event]) -> None:
        for seq, kind, body, inbound in events:
            self.seq = seq
            if kind == ARTIFACT:
                merge_artifact(self.artifacts, json.loads(body))
                continue
            # A status message joins the history once another status has taken its place.
            if message := self.status_message():
                self.history.append(message)
            if inbound:
                self.history.append(inbound)
            if self.status[-2:] == "}}":
                body, metadata = _split(body)
                body = with_metadata(body, _split(self.status)[1] | metadata)
            self.state, self.status = kind, body

    def status_message(self) -> str:
        """Cut from the text, whose layout `status_json` fixes."""
        _, found, rest = _split(self.status)[0].partition('"message":')
        return rest[: rest.rindex(',"timestamp":')] if found else ""

    def artifacts_json(self) -> str:
        if self.finished_artifacts is not None:
            return f"[{self.finished_artifacts}]"
        return json.dumps(list(self.artifacts.values()))

    def render(self, history_length: int | None = None, artifacts: str = "") -> str:
        """The Task's JSON, given its artifacts' (see `tasks.rendering`)."""
        text = f'{{"id":"{self.id}","contextId":{json.dumps(self.context_id)},"status":{_on_the_wire(self.status)}'
        if artifacts:
            text += f',"artifacts":{artifacts}'
        if history_length != 0:
            text += f',"history":[{",".join(self.history[-(history_length or 0) :])}]'
        return text + "}"
