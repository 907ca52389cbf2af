"""SendMessage and SendStreamingMessage: a message starts a task, answers one, or repeats one that did."""

import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from a2a_platform.protocol import json
from a2a_platform.protocol.errors import A2AError, InvalidParams, TaskNotFound
from a2a_platform.protocol.ids import derived_id, is_id, new_id
from a2a_platform.protocol.requests import SendMessageConfiguration, SendMessageRequest
from a2a_platform.protocol.types import TERMINAL, Role, TaskState
from tasks import intake, reading, rendering
from tasks.endpoints import subscribing
from tasks.endpoints.access import Access
from tasks.lifecycle import funnel, journal
from tasks.lifecycle.draft import Draft
from tasks.lifecycle.log import Snapshot
from tasks.models.task import MAX_CONTEXT_ID_LENGTH
from tasks.push import configs
from tasks.streams import follow, hub
from tasks.streams.follow import Frame
from tasks.streams.hub import Watch
from tasks.usage import admission

_DEFAULTS = SendMessageConfiguration()
_CONTEXT_ID = re.compile(rf"[^\x00-\x1f]{{0,{MAX_CONTEXT_ID_LENGTH}}}")


async def send(access: Access, request: SendMessageRequest) -> str:
    options = request.configuration or _DEFAULTS
    with hub.Watching() as watching:
        watch, snapshot = await _Sending(access, request, watching, follows=not options.return_immediately).accept()
        if not options.return_immediately:
            await follow.outcome(watch, snapshot, access.keep_alive)
    if snapshot.state in TERMINAL and not watch.announced:
        return f'{{"message":{rendering.reply(snapshot)}}}'
    return f'{{"task":{rendering.task(snapshot, options.history_length)}}}'


async def stream(access: Access, request: SendMessageRequest) -> AsyncIterator[list[Frame]]:
    history_length = (request.configuration or _DEFAULTS).history_length
    resume = subscribing.last_event_id(access)
    with hub.Watching() as watching:
        watch, snapshot = await _Sending(access, request, watching, follows=True, resume=resume).accept()
        if await follow.is_bare_reply(watch, snapshot):
            yield [Frame(None, f'{{"message":{rendering.reply(snapshot)}}}', last=True)]
            return
        # Only a repeated send can find the task already at rest.
        rests = snapshot.seq == watch.head and snapshot.state in (*TERMINAL, TaskState.INPUT_REQUIRED)
        following = follow.frames(watch, *follow.opening(snapshot, history_length, last=rests))
        del snapshot
        async for frames in following:
            yield frames


def check_context_id(field: str, context_id: str) -> None:
    if not _CONTEXT_ID.fullmatch(context_id):
        raise InvalidParams(field, f"Use up to {MAX_CONTEXT_ID_LENGTH} characters, and no control character")


@dataclass(slots=True)
class _Sending:
    access: Access
    request: SendMessageRequest
    watching: hub.Watching
    # Whether the caller stays for what happens next.
    follows: bool
    resume: int | None = None
    push: Any = None

    async def accept(self) -> tuple[Watch, Snapshot]:
        """Returns the task as the message left it."""
        access, message = self.access, self.request.message
        if message.role != Role.USER:
            raise InvalidParams("message.role", "A client's message has the role ROLE_USER")
        check_context_id("message.contextId", message.context_id)
        asked = access.headers.get("a2a-extensions") or access.headers.get("x-a2a-extensions", "")
        access.extensions = access.agent.activate([uri.strip() for uri in asked.split(",")])
        if config := (self.request.configuration or _DEFAULTS).task_push_notification_config:
            await access.require("push")
            self.push = await configs.prepare(access, config)
        if not message.task_id:
            return await self._start()
        intake.check_media(access.agent, message, answers=True)
        return await self._join(message.task_id, self._answer)

    async def _start(self) -> tuple[Watch, Snapshot]:
        agent, caller, message = self.access.agent, self.access.caller, self.request.message
        if not caller.owner and message.context_id and not is_id(message.context_id.lower()):
            raise InvalidParams("message.contextId", "Without credentials, a context id of your own must be a UUID")
        fingerprint = derived_id(str(agent.id), caller.owner, json.dumps(message.to_wire())) if caller.owner else None
        try:
            task = self._new_task()
            admitted = await admission.admit(caller, len(task.message))
        except A2AError:
            # A pause or a full quota refuses new tasks, and a repeat is not one.
            if earlier := fingerprint and await funnel.find_repeated(fingerprint):
                return await self._join(earlier, self._repeat)
            raise
        draft, task.fingerprint = task.draft, fingerprint
        watch = self.watching.task(draft.id)
        with admitted:
            task_id = await funnel.create(task, len(task.message))
        if task_id != draft.id:
            return await self._join(task_id, self._repeat)
        watch.learn(1, draft.announced)
        return watch, Snapshot.at_creation(draft.id, draft.context_id, draft.created_at, task.message)

    def _new_task(self) -> funnel.NewTask:
        access, caller, message = self.access, self.access.caller, self.request.message
        given = {
            "caller": {"client_id": caller.client_id or "", "name": caller.name, "user": caller.subject},
            "metadata": self.request.metadata,
            "accepted_output_modes": (self.request.configuration or _DEFAULTS).accepted_output_modes,
            "extensions": access.extensions,
            "traceparent": access.headers.get("traceparent", "")[:55],
        }
        task = intake.new_task(
            access.agent,
            new_id(),
            message.context_id or new_id(),
            message,
            {name: value for name, value in given.items() if value},
            owner=caller.owner,
            client_id=caller.client_pk,
        )
        task.push, task.draft.has_push = self.push, bool(self.push)
        task.draft.announced = bool(self.push) or not self.follows
        task.draft.listeners = hub.CHANNEL if self.follows else ""
        return task

    def _repeat(self, draft: Draft) -> int | None:
        if self.push or not self.follows:
            draft.announce()
        self._attach(draft)
        return self.resume

    def _answer(self, draft: Draft) -> int | None:
        message = self.request.message
        self.access.check(draft)
        if message.context_id and message.context_id != draft.context_id:
            raise InvalidParams("message.contextId", "This is not the task's context")
        question = journal.question_for(draft, message)
        self._attach(draft)
        if question is None:
            return self.resume
        journal.answer(draft, question, message)
        return draft.head

    def _attach(self, draft: Draft) -> None:
        if self.push and draft.announced:
            configs.attach(self.push, draft)
            draft.has_push = True
        if self.follows:
            draft.listen(hub.CHANNEL)

    async def _join(self, task_id: str, change: funnel.Change[int | None]) -> tuple[Watch, Snapshot]:
        """`change` returns the event as of which to show the task, if not its newest."""
        watch = self.watching.task(task_id)
        as_of = await funnel.change(task_id, change, hot=not self.push)
        stored = await reading.read(reading.Wanted(task_id, as_of))
        if stored is None:
            raise TaskNotFound
        watch.learn(stored.head, stored.announced)
        return watch, stored.snapshot
