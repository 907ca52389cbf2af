"""Everything that a sandbox may ask of its task's host, checked before the host sees it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from a2a_platform.protocol import bulk
from a2a_platform.protocol.errors import violations
from a2a_platform.sdk.host import End, Hold, Op, Park, Refused

LAST_WORDS = (End, Park, Hold)

_MAX_OPS = 20_000

Text = Annotated[str, Field(strict=True, max_length=1000)]


class _Write(BaseModel):
    request: Literal["file.write"]
    handle: Text


class _Read(BaseModel):
    request: Literal["file.read"]
    reference: Text
    offset: Annotated[int, Field(strict=True, ge=0, lt=2**62)]


class _Other(BaseModel):
    """The host checks the arguments of these itself."""

    request: Literal[
        "memory.get", "memory.set", "memory.delete", "secret", "turns", "artifact", "call", "file.open", "file.close"
    ]


class _Tasks(BaseModel):
    request: Literal["tasks"]
    ids: Annotated[list[Text], Field(fail_fast=True)]


_REQUEST: TypeAdapter[Any] = TypeAdapter(Annotated[_Write | _Read | _Tasks | _Other, Field(discriminator="request")])
_OPS: TypeAdapter[list[Op]] = TypeAdapter(Annotated[list[Op], Field(min_length=1, max_length=_MAX_OPS, fail_fast=True)])


def read_ops(body: bytes) -> list[Op]:
    ops: list[Op] = _checked(_OPS, body)[1]
    if any(isinstance(op, LAST_WORDS) for op in ops[:-1]):
        raise Refused("Nothing may follow a run's last word.")
    return ops


def read_request(body: bytes) -> tuple[str, dict[str, Any]]:
    arguments = _checked(_REQUEST, body)[0]
    return arguments.pop("request"), arguments


def _checked(adapter: TypeAdapter[Any], body: bytes) -> tuple[Any, Any]:
    try:
        value = bulk.parse(body)
        return value, adapter.validate_python(value)
    except ValidationError as error:
        problem = ": ".join(next(iter(violations(error))))
    except ValueError as error:
        problem = str(error)
    raise Refused(f"The agent sent something that is not valid. {problem[:300]}")
