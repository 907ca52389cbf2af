"""An official-SDK AgentExecutor as a handler.

Each call of `execute` is relayed by a step that runs at most once, because nothing tells us which of its side effects
have happened. Between calls the task is parked, and the journal holds the Task that the next call is given.
"""

import asyncio
import inspect
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from a2a.auth.user import User
from a2a.server.agent_execution import RequestContext
from a2a.server.context import ServerCallContext
from a2a.types import a2a_pb2 as pb
from google.protobuf.json_format import MessageToDict, ParseDict

from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.ids import derived_id
from a2a_platform.protocol.types import INTERRUPTED, Message, TaskState
from a2a_platform.sdk.adapters.executor_call import (
    Call,
    Events,
    Executor,
    Progress,
    instance_of,
    read_message,
    state_of,
)
from a2a_platform.sdk.content import Reply
from a2a_platform.sdk.definition import Agent, agent
from a2a_platform.sdk.errors import Canceled, Completed, Failed, Rejected, StepInterrupted
from a2a_platform.sdk.host import Identity
from a2a_platform.sdk.run import Run

_ENDINGS: dict[TaskState, Any] = {TaskState.FAILED: Failed, TaskState.REJECTED: Rejected, TaskState.CANCELED: Canceled}
_CUT_OFF = "The agent was stopped in mid-work, and may have done part of it. It was not run again."


def from_executor(
    executor: Executor,
    *,
    card: pb.AgentCard | None = None,
    name: str = "",
    restartable: bool = False,
) -> Agent:
    """With `restartable`, a call of `execute` that a crash cut off is made again, instead of failing the task."""
    kind = executor if isinstance(executor, type) else type(executor)

    async def handler(run: Run) -> Reply | None:
        try:
            return await _Conversation(run, executor, restartable).hold()
        except StepInterrupted:
            raise Failed(_CUT_OFF) from None

    handler.__name__ = name or kind.__name__
    title = handler.__name__ if not handler.__name__.islower() else ""
    defined: Agent = agent(handler, name=title, description=inspect.cleandoc(kind.__doc__ or ""))
    return defined if card is None else replace(defined, card=defined.card | MessageToDict(card))


@dataclass
class _Caller(User):
    identity: Identity

    @property
    def is_authenticated(self) -> bool:
        return bool(self.identity.client_id)

    @property
    def user_name(self) -> str:
        """Executors keep callers apart by this, and two clients may each have an end user of the same name."""
        return ":".join(filter(None, (self.identity.client_id, self.identity.user)))


class _Conversation:
    def __init__(self, run: Run, executor: Executor, restartable: bool) -> None:
        self._run = run
        self._executor = executor
        self._restartable = restartable
        self._context_id = self._private(run.context_id)
        self._task: pb.Task | None = None
        self._questions = 0
        self._metadata: Struct | None = None
        # Each message, and whether it may be kept in the task's history: a credential may not.
        self._inbox = deque([(run.message, True)])

    async def hold(self) -> Reply | None:
        self._run.on_cancel(self.cancel)
        while True:
            progress = await self._turn(*self._inbox.popleft())
            if progress.reply:
                return Reply(read_message(pb.Message.FromString(progress.reply)))
            if self._task is None:
                raise RuntimeError("The executor returned without publishing a Task or a Message.")
            state = state_of(self._task.status)
            if state not in INTERRUPTED:
                raise _ENDINGS.get(state, Completed)(read_message(self._task.status.message), metadata=self._metadata)
            if not self._inbox:
                await self._ask()

    async def cancel(self) -> None:
        run = self._run
        task = self._task or pb.Task(
            id=run.task_id,
            context_id=self._context_id,
            status=pb.TaskStatus(state=pb.TASK_STATE_WORKING),
            history=[self._written(run.message)],
        )
        executor = await instance_of(self._executor)
        # The task has ended already, so what the executor publishes changes nothing.
        await executor.cancel(self._context(pb.CancelTaskRequest(id=run.task_id), task), Events(closed=True))

    async def _turn(self, message: Message, public: bool) -> Progress:
        run = self._run
        request = pb.SendMessageRequest(message=self._written(message), metadata=run.metadata or None)
        request.configuration.accepted_output_modes.extend(run.accepted_output_modes)
        context = self._context(request, self._task)
        if run.message.reference_task_ids:
            for related in await run.referenced_tasks():
                related.context_id = self._private(related.context_id)
                context.attach_related_task(ParseDict(related.to_wire(), pb.Task()))
        call = Call(run, self._executor, context, public, self._restartable)
        try:
            progress = await self._relay(call.start)
            while progress.running:
                progress = await self._ask_meanwhile(call)
            return progress
        finally:
            call.close()

    async def _ask_meanwhile(self, call: Call) -> Progress:
        """The executor has asked and not returned, as it does while it waits for authorization out of band."""
        question = asyncio.create_task(self._ask())
        try:
            await asyncio.sleep(0)
            progress = await self._relay(call.listen)
            if not progress.running:
                await question
                return progress
        finally:
            question.cancel()
        await asyncio.wait([question])
        return await self._relay(call.resume)

    async def _relay(self, part: Callable[[], Awaitable[Progress]]) -> Progress:
        progress = Progress(*await self._run.step("execute", _plain, part, at_most_once=not self._restartable))
        if progress.task:
            self._task = pb.Task.FromString(progress.task)
        self._metadata = progress.metadata
        return progress

    async def _ask(self) -> None:
        assert self._task
        self._questions += 1
        public = state_of(self._task.status) == TaskState.INPUT_REQUIRED
        wait = self._run.ask if public else self._run.require_auth
        question = read_message(self._task.status.message)
        answer = await wait(question, name=f"question {self._questions}", metadata=self._metadata)
        self._inbox.append((answer, public))

    def _written(self, message: Message) -> pb.Message:
        return ParseDict(message.to_wire() | {"taskId": self._run.task_id, "contextId": self._context_id}, pb.Message())

    def _private(self, context_id: str) -> str:
        """Executors keep their own memory by context id, and two callers may choose the same one."""
        run = self._run
        return derived_id(str(run.tenant_id), run.agent, run.caller.client_id, repr(run.caller.user), context_id)

    def _context(self, request: pb.SendMessageRequest | pb.CancelTaskRequest, task: pb.Task | None) -> RequestContext:
        run = self._run
        call = ServerCallContext(user=_Caller(run.caller), tenant=run.tenant, requested_extensions=set(run.extensions))
        return RequestContext(call, request, run.task_id, self._context_id, task)


async def _plain(part: Callable[[], Awaitable[Progress]]) -> list[Any]:
    """Parked tasks outlive releases, so the journal names none of our classes."""
    return list(await part())
