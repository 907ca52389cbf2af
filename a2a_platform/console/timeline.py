"""One task's story: its messages, states, steps, artifacts, logs, children and webhook calls, in order of time."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from django.db.models.functions import Left
from pydantic_core import from_json

from a2a_platform.console import charts, wording
from a2a_platform.protocol import json
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.types import TaskState
from a2a_platform.sdk.host import QUESTIONS, WAITS
from tasks.files import links
from tasks.lifecycle.log import ARTIFACT
from tasks.models import RunState
from tasks.oversight import search
from tasks.oversight.detail import Detail

# Of each kind of thing, the newest this many are shown.
MOST = 150

_SYMBOLS = {"message": "chat", "artifact": "file", "step": "tasks", "log": "code", "child": "agent", "webhook": "bolt"}
_LOG_TONES = {"WARNING": "warn", "ERROR": "bad", "CRITICAL": "bad"}


@dataclass
class Moment:
    at: datetime
    kind: str
    tone: str
    facts: Any

    @property
    def symbol(self) -> str:
        if self.kind == "status":
            return {"good": "check", "bad": "close", "warn": "clock"}.get(self.tone, "dot")
        return _SYMBOLS[self.kind]


class Timeline(Detail):
    """The chunks of a stream are never read one by one: each artifact is shown whole, where it began."""

    cut_short = False

    def _newest(self, rows: Any) -> list[Any]:
        """`rows` are newest first, and the result is oldest first."""
        found = list(rows[: MOST + 1])
        self.cut_short |= len(found) > MOST
        return found[:MOST][::-1]

    @cached_property
    def moments(self) -> list[Moment]:
        found = [*self._conversation(), *self._artifacts(), *self._logs()]
        told = (step for step in self.steps if step["told"])
        found += [Moment(_at(step["ended"] or step["started"]), "step", step["tone"], step) for step in told]
        children = search.summaries().filter(parent=self.task.id).order_by("-created_at")
        found += [Moment(child.created_at, "child", "accent", child) for child in self._newest(children)]
        for attempt in self._newest(self.task.webhook_attempts.order_by("-pk")):
            found.append(Moment(attempt.at, "webhook", wording.BADGES[attempt.outcome][1], attempt))
        # What commits together with a change of state led to it.
        return sorted(found, key=lambda moment: (moment.at, moment.kind == "status"))

    @cached_property
    def steps(self) -> list[Struct]:
        """With each one's place on a bar that spans the task."""
        count = self.task.journal.count()
        self.cut_short |= count > MOST
        steps = [entry for entry in self.journal(max(count - MOST, 0), MOST) if entry["kind"] in (*WAITS, "step")]
        start = self.task.created_at.timestamp()
        now = self.task.status_at.timestamp() if self.task.run_state == RunState.DONE else time.time()
        span = max([now, *(step["ended"] or 0 for step in steps)]) - start
        for step in steps:
            if step["state"] == "expired":
                step["state"] = "done" if step["kind"] == "sleep" else "timed out"
            elif not step["ended"] and self.task.run_state == RunState.DONE:
                step["state"] = "abandoned"
            # A question and its answer are among the messages already.
            step["told"] = step["kind"] not in QUESTIONS or step["state"] == "timed out"
            length = (step["ended"] or now) - step["started"]
            # However short, it must be seen.
            width = max(length, span / 100)
            step |= {
                "length": length,
                "tone": wording.BADGES[step["state"]][1],
                "title": wording.WAITS.get(step["kind"]),
            }
            step |= {
                "x": charts.percent(min(step["started"] - start, span - width), span),
                "width": charts.percent(width, span),
            }
        return steps

    @cached_property
    def waits(self) -> list[Struct]:
        if self.task.run_state == RunState.DONE:
            return []
        rows = self.task.journal.filter(state="waiting").order_by("started").values("kind", "name", "due")[:10]
        return [{**row, "name": self._hide(row["name"]), "title": wording.WAITS.get(row["kind"])} for row in rows]

    def _told(self, stored: str) -> Struct:
        """A message or a status, with links in place of its files' references."""
        return self._hide(links.signed_within(json.loads(stored)))

    def _conversation(self) -> list[Moment]:
        task = self.task
        found = [Moment(task.created_at, "message", "accent", self._told(task.message))]
        statuses = task.events.exclude(kind=ARTIFACT).order_by("-seq").values_list("at", "kind", "body", "inbound")
        before = None
        for at, state, body, inbound in self._newest(statuses):
            if inbound:
                found.append(Moment(at, "message", "accent", self._told(inbound)))
            status = self._told(body)
            if before is None and state == TaskState.WORKING and "message" not in status and self.steps:
                # It commits with the first step's result, but the work began when that step did.
                at = max(min(at, _at(self.steps[0]["started"])), task.created_at)
            if state != before or "message" in status:
                found.append(Moment(at, "status", wording.STATES[state][1], status))
            before = state
        return found

    def _artifacts(self) -> list[Moment]:
        openings = self.task.events.filter(kind=ARTIFACT).exclude(body__contains='"append":true').order_by("-seq")
        began = {
            from_json(start, allow_partial=True).get("artifact", {}).get("artifactId"): at
            for at, start in self._newest(openings.values_list("at", Left("body", 400)))
        }
        artifacts = self._newest(self.wire().get("artifacts", [])[::-1])
        return [Moment(began.get(one["artifactId"], self.task.status_at), "artifact", "odd", one) for one in artifacts]

    def _logs(self) -> list[Moment]:
        ids = self._newest(self.task.log_lines.order_by("-id").values_list("id", flat=True))
        lines = self.logs(ids[0] - 1, MOST) if ids else []
        for line in lines:
            first, *rest = line["text"].strip().split("\n")
            line["headline"] = rest[-1] if rest and first.startswith("Traceback") else first
        return [Moment(line["at"], "log", _LOG_TONES.get(line["level"], "neutral"), line) for line in lines]


def _at(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
