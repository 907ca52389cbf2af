"""JSON that is too large to parse blindly on a loop that others share.

Parsing costs time and memory by the value and not by the byte: 48 MB of empty lists takes seconds and a gigabyte.
"""

from typing import Any

from a2a_platform.protocol import json

MAX_VALUES = 1_000_000


def parse(document: bytes | str) -> Any:
    """As `json.parse`, but raises LimitExceeded, without parsing, for more than about MAX_VALUES values and keys."""
    if len(document) > MAX_VALUES and _has_too_many(document.encode() if isinstance(document, str) else document):
        raise json.LimitExceeded(f"The JSON holds more than {MAX_VALUES:,} values. Send that much as a file.")
    return json.parse(document)


def _has_too_many(document: bytes) -> bool:
    if _marks(document) <= MAX_VALUES:
        return False
    # Marks within strings do not count. Without the escaped quotes, every other piece lies outside them.
    pieces = document.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 2 * MAX_VALUES)
    return len(pieces) > 2 * MAX_VALUES or _marks(b"".join(pieces[::2])) > MAX_VALUES


def _marks(document: bytes) -> int:
    """One of these stands before every value and key but the outermost."""
    return len(document) - len(document.translate(None, b",:[{"))
