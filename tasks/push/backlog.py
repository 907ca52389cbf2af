"""The calls that a config is owed, made from its task's log."""

import time
from functools import partial

from a2a_platform.db import sql
from a2a_platform.protocol import json, v03
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.types import TaskState
from tasks import reading
from tasks.files import links
from tasks.lifecycle import log
from tasks.push import bodies, outsize, store
from tasks.push.bodies import Call, Logged
from tasks.push.retries import WINDOW_SECONDS

_DAY = 24 * 3600


class Backlog:
    """Follows its config's cursor, and holds a page of the events between that and the horizon."""

    def __init__(self, config: store.Leased) -> None:
        self._config = config
        self._events: list[Logged] = []
        self._sizes: list[int] = []
        self._read_until = 0
        self._pieces: list[Call] = []

    @property
    def size(self) -> int:
        return sum(self._sizes)

    async def next_call(self) -> Call | None:
        """None if nothing up to the horizon is for this config."""
        config = self._config
        if config.piece and self._pieces:
            return self._pieces[config.piece]
        done = sum(number <= config.cursor for number, _ in self._events)
        del self._events[:done], self._sizes[:done]
        # A merge must never stop short just because the page did, or a retry could merge differently.
        if self._read_until < config.horizon and self.size <= bodies.MAX_BYTES:
            await self._read()
        if not self._events:
            return None
        expires = max(config.since + WINDOW_SECONDS + _DAY, int(time.time()) + _DAY // 2)
        origin = outsize.Origin(config.task_id, self._events[0].number, config.version == "0.3", expires)
        encode = partial(_encode, expires=expires)
        fit = partial(outsize.fitted, encode=encode, origin=origin)
        if origin.whole:
            return await self._whole_task(origin.number, fit)
        self._pieces = bodies.leading(self._events, encode, fit)
        return self._pieces[config.piece]

    def cursor_after(self, call: Call) -> int:
        """Steps over the events at the end of the page that were left out, to save a turn."""
        exhausted = call.last == self._events[-1].number
        return self._read_until if exhausted else call.last

    async def _read(self) -> None:
        config = self._config
        page = []
        if config.horizon > 1:
            only_states = config.states_only or config.version == "0.3"
            page = await store.read_page(store.Range(config.task_id, config.cursor, config.horizon, only_states))
        ids = log.address(config.task_id, config.context_id)
        self._events = [Logged(event.seq, json.loads(event.response(ids))) for event in page]
        self._sizes = [len(event.body.encode()) for event in page]
        self._read_until = page[-1].seq if self.size >= store.PAGE_BYTES else config.horizon
        if config.cursor == 0:
            # The caller has its own first message, which can be far larger than a call.
            status = json.loads(log.status_json(TaskState.SUBMITTED, sql.moment(config.created_at)))
            task = {"id": config.task_id, "contextId": config.context_id, "status": status}
            self._events.insert(0, Logged(1, {"task": task}))
            self._sizes.insert(0, 0)

    async def _whole_task(self, number: int, encode: bodies.Encode) -> Call | None:
        """A2A 0.3 has no events in its webhooks: each call is the task as it then stood."""
        stored = await reading.read(reading.Wanted(self._config.task_id, number))
        if stored is None:
            return None
        snapshot = stored.snapshot
        artifacts = "[]" if self._config.states_only else snapshot.artifacts_json()
        task = json.loads(snapshot.render(0, "" if artifacts == "[]" else artifacts))
        return Call(number, number, encode(task), snapshot.state)


def _encode(body: Struct, expires: int) -> bytes:
    """A StreamResponse, or a bare Task for 0.3, with links in place of its references to stored files."""
    body = links.signed_within(body, expires)
    return json.dumps(v03.write_task(body) if "id" in body else body).encode()
