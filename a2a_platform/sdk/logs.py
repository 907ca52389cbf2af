"""A task's log, without the lines that a replay repeats."""

import asyncio
import logging
from contextvars import copy_context
from typing import Any

from a2a_platform.sdk.host import Log
from a2a_platform.sdk.state import RunState

# Past what a host keeps of a task's log, so a line that is dropped for want of room would have been dropped there.
_MAX_BYTES = 1280 * 1024
_LINE_BYTES = 80


class TaskLog(logging.Handler):
    """Whether a line is a repeat shows only afterwards: it is one if the journal answers for what the run does next."""

    def __init__(self, state: RunState, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__()
        self._state = state
        self._loop = loop
        self._doubtful: list[Log] = []
        self._doubtful_bytes = self._stored_bytes = 0

    def emit(self, record: logging.LogRecord) -> None:
        levels: Any = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
        line = Log(levels[min(max(record.levelno // 10, 1), 5) - 1], self.format(record))
        if asyncio._get_running_loop() is self._loop:
            self._take(line)
        else:
            self._loop.call_soon_threadsafe(self._take, line, context=copy_context())

    def _take(self, line: Log) -> None:
        state, journal = self._state, self._state.journal
        scope = journal.scope()
        if (state.stopped and not scope.cleaning) or (state.invocation.cancelled and not scope.step):
            return
        if scope.step or not journal.unreached:
            self._store(line)
        elif self._doubtful_bytes < _MAX_BYTES:
            self._doubtful.append(line)
            self._doubtful_bytes += len(line.text) + _LINE_BYTES
            journal.on_next = self._settle

    def _settle(self, replayed: bool) -> None:
        lines, self._doubtful, self._doubtful_bytes = self._doubtful, [], 0
        for line in () if replayed else lines:
            self._store(line)

    def _store(self, line: Log) -> None:
        outbox = self._state.outbox
        if self._stored_bytes < _MAX_BYTES or not outbox.full:
            self._stored_bytes += len(line.text) + _LINE_BYTES
            outbox.put(line, len(line.text))
