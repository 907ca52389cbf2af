"""An agent's events as types, forgiving what agents commonly get wrong."""

from typing import Any

from a2a_platform.client.errors import ClientError, own_errors
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.types import Message, StreamResponse, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent

Event = Task | Message | TaskStatusUpdateEvent | TaskArtifactUpdateEvent


def objects(value: Any) -> list[Struct]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def read_event(event: Struct) -> Event:
    """The one thing in a StreamResponse."""
    with own_errors():
        response = StreamResponse.from_wire({name: _mended(item) for name, item in event.items()})
    if content := response.artifact_update or response.status_update or response.task or response.message:
        return content
    raise ClientError("The agent's answer holds no task, message or update.")


def read_task(task: Struct) -> Task:
    with own_errors():
        return Task.from_wire(_mended(task))


def _mended(item: Any) -> Any:
    """A closing chunk often has no parts. History is left out, since nothing is done with it."""
    if not isinstance(item, dict):
        return item
    status = item.get("status")
    said = status.get("message") if isinstance(status, dict) else None
    for holder in objects([item.get("artifact"), said, *objects(item.get("artifacts"))]):
        holder["parts"] = holder.get("parts") or [{"text": ""}]
    return {**item, "history": None} if "history" in item else item
