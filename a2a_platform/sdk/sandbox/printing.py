"""What a handler prints goes to its task's log."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TextIO

from a2a_platform.sdk import Run

_MAX_LINE = 8192

# The run, and the line that it has begun at each level.
_printer: ContextVar[tuple[Run, dict[int, str]] | None] = ContextVar("a2a_printer", default=None)


class _Stream:
    def __init__(self, real: TextIO, level: int) -> None:
        self._real = real
        self._level = level

    def write(self, text: str) -> int:
        printer = _printer.get()
        if printer is None:
            return self._real.write(text)
        run, begun = printer
        unsent = begun.pop(self._level, "") + text
        if unsent.endswith("\n") or len(unsent) > _MAX_LINE:
            _log(run, self._level, unsent)
        else:
            begun[self._level] = unsent
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


def _log(run: Run, level: int, text: str) -> None:
    if text := text.rstrip():
        run.log.log(level, text[:_MAX_LINE].encode(errors="replace").decode())


def install() -> None:
    sys.stdout = _Stream(sys.stdout, logging.INFO)
    sys.stderr = _Stream(sys.stderr, logging.WARNING)


@contextmanager
def to_log_of(run: Run) -> Iterator[None]:
    begun: dict[int, str] = {}
    _printer.set((run, begun))
    try:
        yield
    finally:
        while begun:
            _log(run, *begun.popitem())
