"""SubscribeToTask, from now or from where a broken stream left off."""

from collections.abc import AsyncIterator

from a2a_platform.protocol.errors import InvalidParams, UnsupportedOperation
from a2a_platform.protocol.requests import SubscribeToTaskRequest
from a2a_platform.protocol.types import TERMINAL
from tasks.endpoints.access import Access
from tasks.lifecycle import funnel
from tasks.lifecycle.draft import Draft
from tasks.streams import follow, hub
from tasks.streams.follow import Frame


def last_event_id(access: Access) -> int | None:
    given = access.headers.get("last-event-id", "")
    if given and not (given.isascii() and given.isdigit() and len(given) < 10):
        raise InvalidParams("Last-Event-ID", "This is the number from an event's id: line")
    return max(int(given), 1) if given else None


async def subscribe(access: Access, request: SubscribeToTaskRequest) -> AsyncIterator[list[Frame]]:
    resume = last_event_id(access)

    def listen(draft: Draft) -> None:
        access.check(draft, reads=True)
        if resume is None and draft.finished:
            raise UnsupportedOperation("The task has ended. Get it, or resume its stream with Last-Event-ID.")
        if resume and resume > draft.head:
            raise InvalidParams("Last-Event-ID", "The task has no such event")
        draft.listen(hub.CHANNEL)

    with hub.Watching() as watching:
        watch = watching.task(request.id)
        await funnel.change(request.id, listen, hot=True)
        stored = await access.read(request.id, resume)
        watch.learn(stored.head, stored.announced)
        following = follow.frames(watch, *follow.opening(stored.snapshot, last=stored.snapshot.state in TERMINAL))
        # An idle stream must not keep the task in memory.
        del stored
        async for frames in following:
            yield frames
