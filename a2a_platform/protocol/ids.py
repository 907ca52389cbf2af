"""Identifiers that the platform makes."""

import hashlib
import os
import re
import time

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def _uuid(digits: str, version: str) -> str:
    variant = "89ab"[int(digits[16], 16) & 3]
    return f"{digits[:8]}-{digits[8:12]}-{version}{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:32]}"


_drawn: list[str] = []
os.register_at_fork(after_in_child=_drawn.clear)


def _random_digits() -> str:
    """Drawn many at a time, since each system call hands the interpreter to another thread."""
    while True:
        try:
            return _drawn.pop()
        except IndexError:
            _drawn.extend(os.urandom(2560).hex(" ", 10).split())


def new_id() -> str:
    """A version 7 UUID: ordered by time, which keeps indexes compact, with 74 random bits."""
    return _uuid(f"{time.time_ns() // 1_000_000:012x}{_random_digits()}", "7")


def derived_id(*names: str) -> str:
    """The same UUID for the same names. Only the last may hold a newline."""
    return _uuid(hashlib.sha256("\n".join(names).encode()).hexdigest(), "8")


def is_id(text: str) -> bool:
    return _UUID.fullmatch(text) is not None
