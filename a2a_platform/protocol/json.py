"""JSON as the platform reads and writes it: exact integers, no NaN, bounded nesting."""

import math
from typing import Any

from pydantic_core import from_json, to_json

MAX_BODY_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 64


class LimitExceeded(ValueError):
    """Well-formed JSON that is past a stated limit."""


def parse(document: bytes | str) -> Any:
    """Read JSON from outside. Raises ValueError, or LimitExceeded for one that is too deep."""
    try:
        value = from_json(document, allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise _too_deep() from None
        raise
    check(value)
    return value


def check(value: Any) -> None:
    """Refuse a JSON value that nests too deeply, or holds a number that JSON cannot carry."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        below: list[Any] = []
        nests = False
        for item in level:
            kind = type(item)
            if kind is dict:
                below.extend(item.values())
                nests = True
            elif kind is list:
                below.extend(item)
                nests = True
            elif kind is float and not math.isfinite(item):
                raise LimitExceeded("A number is not finite, or is too large for JSON.")
        if not nests:
            return
        level = below
    raise _too_deep()


def _too_deep() -> LimitExceeded:
    return LimitExceeded(f"The JSON is nested more than {MAX_DEPTH} levels deep.")


def loads(document: bytes | str) -> Any:
    """Read JSON that the platform wrote."""
    return from_json(document)


def dumps(value: Any) -> str:
    """Compact JSON on one line. NUL is escaped, so PostgreSQL's `text` accepts the result."""
    return to_json(value).decode()
