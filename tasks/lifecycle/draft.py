"""A task's row in memory, with what is to be written beside it, and the transitions that it can make."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from a2a_platform.protocol import json
from a2a_platform.protocol.types import INTERRUPTED, TERMINAL, Message, TaskState
from tasks.lifecycle.log import ARTIFACT, Event, status_json, with_metadata

# Plain strings: an enum member's lookup shows in the profile of the hottest path.
READY, LEASED, PARKED, HELD, DONE = "ready", "leased", "parked", "held", "done"

_MAX_LISTENERS = 32


def now() -> datetime:
    """In whole milliseconds, as on the wire, so that a time that a caller has seen works exactly as a filter."""
    moment = datetime.now(UTC)
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


@dataclass(slots=True)
class Pending:
    """What the next save writes and rings for."""

    events: list[Event] = field(default_factory=list)
    inbound_ids: dict[int, str] = field(default_factory=dict)
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)
    log_lines: list[tuple[str, str]] = field(default_factory=list)
    status: str | None = None
    ended: bool = False
    announced: bool = False
    # The worker that should look at this task again, because it was woken or taken away.
    poke: str = ""


@dataclass(slots=True)
class Draft:
    """The fields are the columns of `models.Task`, less its large ones."""

    id: str
    tenant_id: int
    agent_id: int
    revision_id: int
    client_id: int | None
    owner: str
    context_id: str
    created_at: datetime
    status_at: datetime
    parent_id: str | None = None
    depth: int = 0
    parent_key: str = ""
    state: str = TaskState.SUBMITTED
    head: int = 1
    announced: bool = False
    question: str = ""
    run_state: str = READY
    worker: str = ""
    fence: int = 0
    version: int = 0
    last_commit: str = ""
    wakes: int = 0
    strikes: int = 0
    wake_at: datetime | None = None
    deadline_at: datetime | None = None
    held_reason: str = ""
    listeners: str = ""
    has_push: bool = False
    has_cleanup: bool = False
    has_children: bool = False
    owes_family: bool = False
    size: int = 0
    inline_size: int = 0
    log_size: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    pending: Pending = field(default_factory=Pending)
    # All saved events, where they are known and few, which spares the ending a read.
    saved_events: list[Event] | None = None

    @property
    def finished(self) -> bool:
        return self.state in TERMINAL

    def stamp(self, message: Message | None) -> str:
        """The message as it is stored: JSON, with this task's ids."""
        if message is None:
            return ""
        return json.dumps({**message.to_wire(), "contextId": self.context_id, "taskId": self.id})

    def _append(self, kind: str, body: str, inbound: str = "") -> None:
        self.head += 1
        self.pending.events.append(Event(self.head, kind, body, inbound))
        self.inline_size += len(body) + len(inbound)
        self.size += len(body) + len(inbound)

    def set_status(
        self, state: str, message: Message | None = None, inbound: str = "", metadata: dict[str, Any] | None = None
    ) -> None:
        # Never backwards, whatever the nodes' clocks say, or a list's order would contradict the log's.
        self.state, self.status_at = state, max(now(), self.status_at)
        self.pending.status = status_json(state, self.status_at, self.stamp(message))
        if metadata:
            self.pending.status = with_metadata(self.pending.status, metadata)
        self._append(state, self.pending.status, inbound)
        if self.parent_key and state in INTERRUPTED:
            self.owes_family = True

    def add_artifact(self, update: str) -> None:
        self._append(ARTIFACT, update)

    def announce(self) -> None:
        """A task that has ended unannounced was answered by a bare Message, and stays out of sight."""
        if not (self.announced or self.finished):
            self.announced = self.pending.announced = True

    def listen(self, channel: str) -> None:
        """The oldest listener gives way if there are too many; its process then finds new events by polling."""
        channels = self.listeners.split()
        if channel not in channels and not self.finished:
            self.listeners = " ".join([*channels, channel][-_MAX_LISTENERS:])

    def end(self, state: str, message: Message | None = None, metadata: dict[str, Any] | None = None) -> None:
        """The first ending wins."""
        if self.finished:
            return
        self.set_status(state, message, "", metadata)
        self.pending.ended = True
        self.question, self.deadline_at, self.held_reason = "", None, ""
        self.owes_family = bool(self.parent_key) or self.has_children
        self.release(READY if state == TaskState.CANCELED and self.has_cleanup else DONE)

    def stop(self, state: str, message: Message | None = None) -> None:
        """End it from outside its run, which is told to stop."""
        if not self.finished:
            self.pending.poke = self.worker
            self.announce()
            self.end(state, message)

    def release(self, run_state: str, wake_at: datetime | None = None) -> None:
        self.fence += 1
        self.run_state, self.worker = run_state, ""
        self.wake_at = now() if run_state == READY else wake_at

    def wake(self) -> None:
        self.wakes += 1
        self.pending.poke = self.worker
        if self.run_state in (PARKED, HELD):
            self.release(READY)
