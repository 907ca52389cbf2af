"""Log lines that name their tenant and task, and hold no secrets."""

import json
import logging
import re
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from a2a_platform.telemetry import traces

_subject: ContextVar[dict[str, Any]] = ContextVar("subject")

_CREDENTIALS = [
    r"\ba2a_[a-z_]+_[\w-]{43}",
    r"(?<=://)[^/\s@]+(?=@)",
    r"(?<=/files/parts/)\S+",
    r"(?<=Bearer )[\w.~+/=-]{16,}",
    r"(?<=Basic )[\w+/=]{16,}",
    r"\beyJ[\w-]+\.[\w-]+\.[\w-]*",
]


def about(**ids: Any) -> None:
    """Add `tenant`, `agent` or `task` to every later line from this asyncio task, and from those that it starts."""
    _subject.set(ids)


class WithoutTraceback(logging.Filter):
    """For libraries that write out the same traceback every second of an outage."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info:
            record.msg, record.args, record.exc_info = f"{record.getMessage()} ({record.exc_info[1]!r})", None, None
        return True


class TextFormatter(logging.Formatter):
    """`secrets` are this installation's own. Others are known by their form."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s%(subject)s: %(message)s")
        # A short one, such as the password `postgres`, is also an ordinary word.
        known = [re.escape(secret) for secret in secrets if len(secret) >= 12]
        self._secret = re.compile("|".join([*known, *_CREDENTIALS]))

    def redact(self, text: str) -> str:
        return self._secret.sub("[redacted]", text)

    def format(self, record: logging.LogRecord) -> str:
        record.subject = "".join(f" {name}={value}" for name, value in _ids(record).items())
        return self.redact(super().format(record))


class JsonFormatter(TextFormatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": self.redact(record.getMessage()),
            **_ids(record),
            **traces.headers(),
        }
        if record.exc_info:
            line["exception"] = self.redact(self.formatException(record.exc_info))
        return json.dumps(line, default=str)


def _ids(record: logging.LogRecord) -> dict[str, Any]:
    """A line about someone else's work names it with `extra`."""
    given = {name: getattr(record, name) for name in ("tenant", "agent", "task") if hasattr(record, name)}
    return given or _subject.get({})
