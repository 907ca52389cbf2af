"""Results go to standard output, so that they can be piped; progress and questions go to standard error."""

import re
import sys
from io import StringIO
from typing import TextIO

from a2a_platform.client.follower import Update
from a2a_platform.protocol import json
from a2a_platform.protocol.types import (
    INTERRUPTED,
    Message,
    Part,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatus,
)

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def write(stream: TextIO, text: str) -> None:
    """An agent must not get to drive the terminal with escape sequences."""
    stream.write(_CONTROLS.sub("", text) if stream.isatty() else text)
    stream.flush()


def as_text(part: Part) -> str:
    if part.kind == "data":
        return json.dumps(part.data) + "\n"
    return part.text or ""


class Display:
    def __init__(self) -> None:
        self._open_line = False
        self._current = ""
        # By artifact: the text that was printed, with the read position where the artifact now ends.
        self._printed: dict[str, StringIO] = {}

    def show(self, update: Update) -> None:
        if isinstance(update, TaskArtifactUpdateEvent):
            self._chunk(update)
        elif isinstance(update, Message):
            self._result("message", _words(update))
        elif isinstance(update, Task):
            self.note(f"Task {update.id} in context {update.context_id}")
        else:
            self._status(update)

    def note(self, text: str) -> None:
        if sys.stdout.isatty():
            self.end_line()
        write(sys.stderr, text + "\n")

    def end_line(self) -> None:
        if self._open_line:
            write(sys.stdout, "\n")
            self._open_line = False

    def _status(self, status: TaskStatus) -> None:
        words = _words(status.message) if status.message else ""
        if status.state == TaskState.COMPLETED and not self._printed:
            self._result("message", words)
        elif words or status.state not in (TaskState.SUBMITTED, TaskState.WORKING):
            if status.state in INTERRUPTED:
                self.end_line()
            self.note(f"[{status.state.name.lower().replace('_', ' ')}] {words}".strip())

    def _chunk(self, update: TaskArtifactUpdateEvent) -> None:
        """An artifact that starts again, as after its agent crashed, is printed only from where it differs."""
        artifact = update.artifact
        if not (text := "".join(map(as_text, artifact.parts))) and artifact.artifact_id not in self._printed:
            return
        printed = self._printed.setdefault(artifact.artifact_id, StringIO(newline=""))
        start = printed.tell() if update.append else printed.seek(0)
        again = printed.read(len(text))
        if text.startswith(again):
            text = text[len(again) :]
        else:
            self.end_line()
            self.note("The agent replaced that text with this:")
            text = printed.getvalue()[:start] + text
            printed.truncate(printed.seek(0))
        printed.write(text)
        self._result(artifact.artifact_id, text)

    def _result(self, source: str, text: str) -> None:
        if text:
            if source != self._current:
                self.end_line()
            write(sys.stdout, text)
            self._current, self._open_line = source, not text.endswith("\n")


def _words(message: Message) -> str:
    return "\n".join(text.rstrip("\n") for text in map(as_text, message.parts) if text)
