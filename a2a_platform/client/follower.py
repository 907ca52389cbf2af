"""Follows one task across broken streams, polls and restarts, and passes each thing on once.

A follower works in exchanges: one request and whatever comes of it. Between two, all that it knows is its
`Position`, which is plain JSON, so its user may wait in any way or carry on in another process.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass

from a2a_platform.client import marks
from a2a_platform.client.client import Client
from a2a_platform.client.errors import AgentError, ClientError, Denied, Unavailable
from a2a_platform.client.events import Event, objects, read_event, read_task
from a2a_platform.client.position import Position
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.types import (
    TERMINAL,
    Artifact,
    Message,
    Part,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatus,
)

# A Task comes first and once, without its content. A Message stands in place of a task.
Update = Task | Message | TaskStatus | TaskArtifactUpdateEvent
Updates = AsyncGenerator[Update, None]

# How many of a snapshot's last parts might come again as events.
_OVERLAP = 16
_CLOSING_SECONDS = 0.02


@dataclass(frozen=True)
class Patience:
    """In seconds: how long an agent may be unavailable before and after it has the task, and the longest pause."""

    to_start: float = 30
    to_continue: float = 3600
    pause: float = 60


class Follower:
    def __init__(self, client: Client, patience: Patience, extensions: Sequence[str] = ()) -> None:
        self.position = Position()
        #: Why the last exchange was cut short, if it was.
        self.trouble: Unavailable | None = None
        self._client = client
        self._patience = patience
        self._extensions = extensions
        self._request: Struct = {}
        # Not in the position: a restored one may be behind what was passed on, and only a fresh snapshot is safe then.
        self._event_id = ""

    def say(self, request: Struct) -> None:
        """Have the next exchange send this SendMessageRequest: the first message, or the answer to a question."""
        position = self.position
        ids = {"taskId": position.task_id, "contextId": position.context_id}
        self._request = {
            **request,
            "message": request["message"] | {name: value for name, value in ids.items() if value},
        }
        position.begin_turn()

    async def exchange(self) -> Updates:
        """Repeat this, pausing for `position.pause` between, until `position.outcome` is set."""
        position, news, self.trouble = self.position, False, None
        try:
            await self._client.connect()
            async with aclosing(self._send() if position.unsent else self._catch_up()) as updates:
                async for update in updates:
                    news, position.failing_since = True, 0
                    yield update
        except Unavailable as error:
            self.trouble = error
            position.failing_since = position.failing_since or time.time()
            failing = time.time() - position.failing_since
            allowed = self._patience.to_continue if position.task_id else self._patience.to_start
            if failing + error.retry_after >= allowed:
                raise
            position.pause = max(error.retry_after, min(max(failing / 2, 0.25), self._patience.pause))
        else:
            position.pace(news, self._patience.pause)

    async def look(self) -> None:
        """Learn how a task stands, before answering one that this follower has not followed."""
        task = await self._get()
        self.position.context_id = self.position.context_id or task.context_id
        self.position.note(task.status)

    async def still_asks(self) -> bool:
        """Whether the task waits as it did. Authorization, for one, may reach an agent by another way."""
        with suppress(Unavailable):
            return self.position.shows((await self._get()).status)
        return True

    async def cancel(self) -> bool:
        """Cancel the task, even if the answer that would have named it never came. False if none was found."""
        await self._client.connect()
        if task_id := self.position.task_id or await self._find_task():
            # It may have ended first.
            with suppress(AgentError):
                await self._client.call("CancelTask", {"id": task_id})
        return bool(task_id)

    async def _send(self) -> Updates:
        position, request = self.position, self._request
        if position.unsure and (task := await self._task_with_message()):
            for update in self._apply(task):
                yield update
            return
        method = "SendStreamingMessage"
        if not self._client.card.capabilities.streaming:
            method = "SendMessage"
            request = {**request, "configuration": {**request.get("configuration", {}), "returnImmediately": True}}
        try:
            async with aclosing(self._client.results(method, request, extensions=self._extensions)) as events:
                async for self._event_id, event in events:
                    for update in self._apply(read_event(event)):
                        yield update
                    if position.outcome:
                        await _let_close(events)
                        return
            if position.unsent:
                raise Unavailable("The agent closed the stream without a word.")
        except Unavailable:
            position.unsure |= position.unsent
            raise
        except AgentError:
            # The task knows best: it may have failed, or have stopped waiting for this answer.
            if not position.task_id:
                raise
            refused, task = position.unsent, await self._get()
            if refused and position.is_unmoved(task.status):
                raise
            for update in self._apply(task):
                yield update

    async def _catch_up(self) -> Updates:
        position = self.position
        # A 0.3 subscription begins with no snapshot, so nothing says what was missed.
        if self._client.card.capabilities.streaming and self._client.binding != "0.3":
            try:
                async with aclosing(self._subscribe()) as updates:
                    async for update in updates:
                        yield update
            except (Unavailable, Denied):
                raise
            except ClientError:
                pass  # Most likely the task has ended, which the next request will show.
        if not position.outcome:
            for update in self._apply(await self._get()):
                yield update

    async def _subscribe(self) -> Updates:
        """Stops wherever the stream cannot be trusted."""
        position = self.position
        tails: dict[str, list[Part]] | None = None
        events = self._client.results("SubscribeToTask", {"id": position.task_id}, after=self._event_id)
        async with aclosing(events):
            async for event_id, event in events:
                item = read_event(event)
                if isinstance(item, Task):
                    tails = {artifact.artifact_id: artifact.parts[-_OVERLAP:] for artifact in item.artifacts}
                elif tails is None or (not event_id and _may_repeat(item, tails)):
                    return
                self._event_id = event_id
                for update in self._apply(item):
                    yield update
                if position.outcome:
                    return

    async def _get(self) -> Task:
        self._event_id = ""
        return read_task(await self._client.call("GetTask", {"id": self.position.task_id, "historyLength": 0}))

    async def _task_with_message(self) -> Task | None:
        """The task, if an earlier attempt did deliver the message. Few agents notice a repeated message id."""
        position = self.position
        if not (task_id := position.task_id or await self._find_task()):
            return None
        wire = await self._client.call("GetTask", {"id": task_id})
        task, self._event_id = read_task(wire), ""
        return None if position.is_stale(task.status) and not self._has_message(wire) else task

    async def _find_task(self) -> str:
        if self._client.binding == "0.3":
            return ""
        context_id = self._request["message"].get("contextId")
        try:
            tasks = (await self._client.call("ListTasks", {"contextId": context_id} if context_id else {})).get("tasks")
        except Unavailable:
            raise
        except ClientError:
            return ""
        return next((str(task.get("id", "")) for task in objects(tasks) if self._has_message(task)), "")

    def _has_message(self, task: Struct) -> bool:
        message_id = self._request["message"]["messageId"]
        return any(message.get("messageId") == message_id for message in objects(task.get("history")))

    def _apply(self, item: Event) -> Iterator[Update]:
        """What is new in an event. The position moves with each update, so it is right wherever its reader stops."""
        position = self.position
        position.unsent = False
        if isinstance(item, Message):
            position.context_id = position.context_id or item.context_id
            position.outcome = {"message": item.to_wire()}
            yield item
            return
        if not position.task_id:
            position.task_id = item.id if isinstance(item, Task) else item.task_id
            position.context_id = item.context_id
            yield Task(id=position.task_id, context_id=item.context_id, status=TaskStatus(state=TaskState.SUBMITTED))
        if isinstance(item, TaskArtifactUpdateEvent):
            yield self._chunk(item.artifact, item.append, item.last_chunk)
        elif isinstance(item, Task):
            for artifact in item.artifacts:
                yield from self._difference(artifact, item.status.state in TERMINAL)
            if not position.is_stale(item.status) and position.note(item.status):
                yield item.status
        elif position.note(item.status):
            yield item.status
        position.unsure = False

    def _difference(self, artifact: Artifact, last: bool) -> Iterator[Update]:
        mark = self.position.marks.get(artifact.artifact_id)
        rest = None if mark is None else marks.beyond(mark, artifact.parts)
        if rest is None or (rest and self.position.unsure):
            yield self._chunk(artifact, False, last)
        elif rest:
            yield self._chunk(artifact.model_copy(update={"parts": rest}), True, last)

    def _chunk(self, artifact: Artifact, append: bool, last: bool) -> TaskArtifactUpdateEvent:
        position = self.position
        mark = position.marks.get(artifact.artifact_id) if append else None
        position.marks[artifact.artifact_id] = marks.advanced(mark or marks.START, artifact.parts)
        return TaskArtifactUpdateEvent(
            task_id=position.task_id,
            context_id=position.context_id,
            artifact=artifact,
            append=mark is not None,
            last_chunk=last,
        )


async def _let_close(events: AsyncGenerator[object, None]) -> None:
    """A stream that is read to its end leaves its connection for the next task, which saves a TLS handshake."""
    with suppress(TimeoutError, ClientError):
        async with asyncio.timeout(_CLOSING_SECONDS):
            await anext(events, None)


def _may_repeat(event: Event, tails: dict[str, list[Part]]) -> bool:
    """The official server's first chunks may be ones that its snapshot held. Only a new snapshot can tell."""
    if not isinstance(event, TaskArtifactUpdateEvent):
        return False
    return event.artifact.parts[-1] in tails.pop(event.artifact.artifact_id, ())
