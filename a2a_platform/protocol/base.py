"""ProtoJSON's rules for Pydantic models: read every legal form, write only the canonical one."""

import base64
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from a2a_platform.protocol.errors import InvalidParams


class WireModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _null_means_unset(cls, value: Any) -> Any:
        if type(value) is dict and None in value.values():
            # A part's `data` is a protobuf Value, the one type for which null is content.
            return {name: item for name, item in value.items() if item is not None or name == "data"}
        return value

    @classmethod
    def from_wire(cls, value: Any) -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            raise InvalidParams.of(error) from None

    def to_wire(self) -> dict[str, Any]:
        wire: dict[str, Any] = self.__pydantic_serializer__.to_python(self, mode="json", exclude_defaults=True)
        return wire


class WireEnum(StrEnum):
    """Members are declared in the order of their protobuf numbers, which ProtoJSON also accepts."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if type(value) is int and 0 <= value < len(cls):
            return list(cls)[value]
        return None


def _refuse_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a valid integer")
    return value


_URL_SAFE = str.maketrans("-_", "+/")


def _decode_base64(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return base64.b64decode(value.translate(_URL_SAFE) + "=" * (-len(value) % 4), validate=True)
    except ValueError:
        raise ValueError("Input should be base64") from None


def _read_timestamp(value: Any) -> datetime:
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("Input should be a timestamp such as 2025-10-28T10:30:00Z") from None


def format_timestamp(moment: datetime) -> str:
    """`moment` is in UTC."""
    return moment.isoformat(timespec="milliseconds")[:23] + "Z"


Count = Annotated[int, BeforeValidator(_refuse_bool), Field(ge=0, lt=2**31)]
Base64 = Annotated[bytes, BeforeValidator(_decode_base64)]
Timestamp = Annotated[datetime, BeforeValidator(_read_timestamp), PlainSerializer(format_timestamp, when_used="json")]
Struct = dict[str, Any]
# Stops at the first wrong item, or a long list of them would cost an error object each.
Strings = Annotated[list[str], Field(fail_fast=True)]
