"""A handler's values as parts and messages."""

from typing import Any

from pydantic_core import to_jsonable_python

from a2a_platform.protocol import json
from a2a_platform.protocol.ids import new_id
from a2a_platform.protocol.types import Message, Part, Role


def to_parts(content: Any, media_type: str = "", filename: str = "") -> list[Part]:
    """Text, bytes, a part, a list of parts, or else JSON data, which is copied so that later changes do not show."""
    if isinstance(content, str):
        return [Part(text=content, media_type=media_type, filename=filename)]
    if isinstance(content, bytes | bytearray):
        return [Part(raw=bytes(content), media_type=media_type, filename=filename)]
    if isinstance(content, Part):
        return [content]
    if isinstance(content, list | tuple) and any(isinstance(item, Part) for item in content):
        return [part for item in content for part in to_parts(item)]
    return [Part(data=to_data(content), media_type=media_type, filename=filename)]


def to_data(value: Any) -> Any:
    data = to_jsonable_python(value, bytes_mode="base64")
    json.check(data)
    return data


def to_metadata(value: dict[str, Any] | None) -> dict[str, Any] | None:
    return None if value is None else to_data(dict(value))


def to_message(content: Any, role: Role = Role.AGENT) -> Message | None:
    if content is None or isinstance(content, Message):
        return content
    return Message(message_id=new_id(), role=role, parts=to_parts(content))


def weight(parts: list[Part]) -> int:
    """Roughly how many bytes the parts hold."""
    return sum(len(json.dumps(part.data) if part.kind == "data" else getattr(part, part.kind)) for part in parts)


class Reply:
    """Return one to answer with a Message in place of a Task."""

    def __init__(self, content: Any) -> None:
        self.message = to_message(to_parts(None) if content is None else content)
