"""What a message must be for an agent to take it, and the task that it then starts."""

import mimetypes
from datetime import timedelta
from typing import Any

from a2a_platform.protocol import json
from a2a_platform.protocol.errors import ContentTypeNotSupported, UnsupportedOperation
from a2a_platform.protocol.types import Message, Part
from agents.directory import LiveAgent
from tasks.lifecycle.draft import Draft, now
from tasks.lifecycle.funnel import NewTask

_USUAL = {"text": "text/plain", "data": "application/json"}


def _media_type(part: Part) -> str:
    return (
        part.media_type or _USUAL.get(part.kind) or mimetypes.guess_type(part.filename)[0] or "application/octet-stream"
    )


def check_media(agent: LiveAgent, message: Message, *, answers: bool = False) -> None:
    """A question may ask for text or data, whatever the agent takes as a first message."""
    for index, part in enumerate(message.parts):
        media_type = _media_type(part)
        if not (agent.accepts(media_type) or (answers and media_type in _USUAL.values())):
            raise ContentTypeNotSupported(f"message.parts[{index}]: this agent does not take {media_type[:100]}.")


def new_task(
    agent: LiveAgent,
    task_id: str,
    context_id: str,
    message: Message,
    request: dict[str, Any],
    *,
    owner: str,
    client_id: int | None,
) -> NewTask:
    """`request` holds those fields of `sdk.host.Invocation` that the sender decides, and its `traceparent`."""
    if agent.paused:
        raise UnsupportedOperation("This agent is paused, and starts no new tasks.")
    check_media(agent, message)
    at = now()
    draft = Draft(task_id, agent.tenant_id, agent.id, agent.revision_id, client_id, owner, context_id, at, at)
    draft.wake_at = at
    if agent.deadline_seconds:
        draft.deadline_at = at + timedelta(seconds=agent.deadline_seconds)
    return NewTask(
        draft, draft.stamp(message), json.dumps({**request, "tenant": agent.tenant_slug, "agent": agent.slug})
    )
