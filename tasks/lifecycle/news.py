"""Who hears of a commit: the web processes that follow a task, the worker that holds it, and the services."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from a2a_platform.telemetry import metrics
from tasks import doorbell, hints
from tasks.lifecycle.draft import READY, Draft

# Past this, a commit's hints give only the head numbers, and listeners read the events from the log.
_MAX_HINT_BYTES = 1024 * 1024


@dataclass(slots=True)
class News:
    by_channel: defaultdict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    services: set[str] = field(default_factory=set)
    endings: Counter[str] = field(default_factory=Counter)

    def spread(self) -> None:
        hints.send(self.by_channel)
        for state, count in self.endings.items():
            metrics.tasks_ended.labels(state.removeprefix("TASK_STATE_").lower()).inc(count)
        for service in self.services:
            doorbell.ring(service)


def of(drafts: list[Draft]) -> News:
    news, room = News(), _MAX_HINT_BYTES
    for draft in drafts:
        pending = draft.pending
        if draft.listeners and (pending.events or pending.announced):
            size = sum(event.size for event in pending.events)
            events = pending.events if size <= room else []
            room -= size if events else 0
            for channel in draft.listeners.split():
                news.by_channel[channel].append((draft.id, draft.head, bool(draft.announced), events))
        if pending.ended:
            news.endings[draft.state] += 1
        if pending.poke:
            news.by_channel[worker_channel(pending.poke)].append((draft.id, draft.fence, draft.wakes))
        if draft.run_state == READY:
            news.services.add("tasks")
        if draft.owes_family:
            news.services.add("family")
        if draft.has_push:
            news.services.add("push")
    return news


def created(with_push: bool) -> None:
    doorbell.ring("tasks")
    if with_push:
        doorbell.ring("push")


def worker_channel(worker_id: str) -> str:
    return f"worker.{worker_id}"
