"""A2A 1.0's messages, tasks and events."""

import base64
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, model_serializer, model_validator

from a2a_platform.protocol.base import Base64, Strings, Struct, Timestamp, WireEnum, WireModel

MAX_PARTS = 1000


class Role(WireEnum):
    UNSPECIFIED = "ROLE_UNSPECIFIED"
    USER = "ROLE_USER"
    AGENT = "ROLE_AGENT"


class TaskState(WireEnum):
    UNSPECIFIED = "TASK_STATE_UNSPECIFIED"
    SUBMITTED = "TASK_STATE_SUBMITTED"
    WORKING = "TASK_STATE_WORKING"
    COMPLETED = "TASK_STATE_COMPLETED"
    FAILED = "TASK_STATE_FAILED"
    CANCELED = "TASK_STATE_CANCELED"
    INPUT_REQUIRED = "TASK_STATE_INPUT_REQUIRED"
    REJECTED = "TASK_STATE_REJECTED"
    AUTH_REQUIRED = "TASK_STATE_AUTH_REQUIRED"


TERMINAL = frozenset({TaskState.COMPLETED, TaskState.FAILED, TaskState.CANCELED, TaskState.REJECTED})
INTERRUPTED = frozenset({TaskState.INPUT_REQUIRED, TaskState.AUTH_REQUIRED})


class Part(WireModel):
    """Exactly one of `text`, `raw`, `url` and `data`; `kind` says which."""

    text: str | None = None
    raw: Base64 | None = None
    url: str | None = None
    data: Any = None
    metadata: Struct | None = None
    filename: str = ""
    media_type: str = ""

    @model_validator(mode="after")
    def _one_content(self) -> Self:
        others = (self.text is not None) + (self.raw is not None) + (self.url is not None)
        # Serializers that write every unset field as null send `"data": null` beside the real content.
        has_data = self.data is not None or (not others and "data" in self.model_fields_set)
        if others + has_data != 1:
            raise ValueError("A part needs exactly one of text, raw, url and data")
        return self

    @property
    def kind(self) -> Literal["text", "raw", "url", "data"]:
        if self.text is not None:
            return "text"
        if self.raw is not None:
            return "raw"
        return "data" if self.url is None else "url"

    @model_serializer
    def _content_even_if_empty(self) -> dict[str, Any]:
        kind = self.kind
        wire: dict[str, Any] = {kind: getattr(self, kind) if self.raw is None else base64.b64encode(self.raw).decode()}
        if self.metadata is not None:
            wire["metadata"] = self.metadata
        if self.filename:
            wire["filename"] = self.filename
        if self.media_type:
            wire["mediaType"] = self.media_type
        return wire


def _text_of(parts: list[Part], separator: str) -> str:
    return separator.join(part.text for part in parts if part.text is not None)


def _data_of(parts: list[Part]) -> Any:
    return next((part.data for part in parts if part.kind == "data"), None)


class Message(WireModel):
    message_id: Annotated[str, Field(min_length=1)]
    context_id: str = ""
    task_id: str = ""
    role: Role
    parts: Annotated[list[Part], Field(min_length=1, max_length=MAX_PARTS, fail_fast=True)]
    metadata: Struct | None = None
    extensions: Strings = Field(default_factory=list)
    reference_task_ids: Strings = Field(default_factory=list)

    @property
    def text(self) -> str:
        """The text parts, one per line; empty if there are none."""
        return _text_of(self.parts, "\n")

    @property
    def data(self) -> Any:
        """The first data part's value, or None."""
        return _data_of(self.parts)


class Artifact(WireModel):
    artifact_id: Annotated[str, Field(min_length=1)]
    name: str = ""
    description: str = ""
    parts: Annotated[list[Part], Field(min_length=1)]
    metadata: Struct | None = None
    extensions: Strings = Field(default_factory=list)

    @property
    def text(self) -> str:
        """The text parts run together, since chunks split text anywhere."""
        return _text_of(self.parts, "")

    @property
    def data(self) -> Any:
        """The first data part's value, or None."""
        return _data_of(self.parts)


class TaskStatus(WireModel):
    state: TaskState
    message: Message | None = None
    timestamp: Timestamp | None = None


class Task(WireModel):
    id: str
    context_id: str = ""
    status: TaskStatus
    artifacts: list[Artifact] = []
    history: list[Message] = []
    metadata: Struct | None = None

    @property
    def text(self) -> str:
        """The task's answer as text: its artifacts' or, failing that, its status message's."""
        texts = [text for artifact in self.artifacts if (text := artifact.text)]
        return "\n".join(texts) or (self.status.message.text if self.status.message else "")


class TaskStatusUpdateEvent(WireModel):
    task_id: str
    context_id: str
    status: TaskStatus
    metadata: Struct | None = None


class TaskArtifactUpdateEvent(WireModel):
    task_id: str
    context_id: str
    artifact: Artifact
    append: StrictBool = False
    last_chunk: StrictBool = False
    metadata: Struct | None = None


class StreamResponse(WireModel):
    task: Task | None = None
    message: Message | None = None
    status_update: TaskStatusUpdateEvent | None = None
    artifact_update: TaskArtifactUpdateEvent | None = None


def merge_artifact(artifacts: dict[str, Struct], update: Struct) -> None:
    """Apply an artifact update to artifacts by id, all in wire form. A first chunk marked `append` starts one."""
    chunk = update["artifact"]
    known = artifacts.get(chunk["artifactId"]) if update.get("append") else None
    if known is None:
        artifacts[chunk["artifactId"]] = {**chunk, "parts": list(chunk["parts"])}
        return
    for name, value in chunk.items():
        if name == "parts":
            known["parts"].extend(value)
        elif name == "metadata":
            known[name] = {**known.get(name, {}), **value}
        else:
            known[name] = value
