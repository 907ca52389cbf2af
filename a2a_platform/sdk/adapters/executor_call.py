"""One call of an executor's `execute`, with its events relayed to the run."""

import asyncio
import contextvars
import threading
from typing import Any, NamedTuple

from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import Event, EventQueue
from a2a.server.tasks.task_manager import append_artifact_to_task
from a2a.types import a2a_pb2 as pb
from google.protobuf.json_format import MessageToDict

from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.ids import new_id
from a2a_platform.protocol.types import INTERRUPTED, TERMINAL, Message, Part, Role, TaskState
from a2a_platform.sdk.errors import StepInterrupted
from a2a_platform.sdk.run import Run
from a2a_platform.sdk.steps import current_step

_QUEUE_LENGTH = 256
# An executor that asks normally returns at once. After this long, the caller is asked while it runs on.
_RETURN_SECONDS = 0.5

# The loop holds its tasks weakly, and an executor may tidy up after its task has ended.
_executing: set[asyncio.Task[None]] = set()

Executor = AgentExecutor | type[AgentExecutor]
_instances: dict[type[AgentExecutor], AgentExecutor] = {}
_constructing = threading.Lock()


class Progress(NamedTuple):
    """Where a call stands. The Task and the Message are in protobuf's encoding, and empty if there is none."""

    task: bytes = b""
    reply: bytes = b""
    running: bool = False
    # That of the event with the task's status, where the status is a question or an ending and has yet to be relayed.
    metadata: Struct | None = None


class _Returned(NamedTuple):
    error: BaseException | None


async def instance_of(executor: Executor) -> AgentExecutor:
    """As on the official server, one instance serves a process, and is made off the loop: it may load a model."""
    if not isinstance(executor, type):
        return executor

    def construct() -> None:
        with _constructing:
            if executor not in _instances:
                _instances[executor] = executor()

    if executor not in _instances:
        await asyncio.to_thread(construct)
    return _instances[executor]


def state_of(status: pb.TaskStatus) -> TaskState:
    return TaskState(pb.TaskState.Name(status.state))


def read_message(message: pb.Message) -> Message | None:
    if not message.parts:
        return None
    return Message.model_validate({"messageId": new_id(), "role": Role.AGENT} | MessageToDict(message))


class Events(EventQueue):
    def __init__(self, closed: bool = False) -> None:
        self._closed = closed
        self.queue: asyncio.Queue[Event | _Returned] = asyncio.Queue(_QUEUE_LENGTH)

    async def enqueue_event(self, event: Event | _Returned) -> None:
        if not self._closed:
            await self.queue.put(event)
            # An executor that computes between events never awaits anything else.
            await asyncio.sleep(0)

    def discard(self) -> None:
        self._closed = True
        while not self.queue.empty():
            self.queue.get_nowait()


class Call:
    """`start`, `listen` and `resume` each run as a step."""

    def __init__(self, run: Run, executor: Executor, context: RequestContext, public: bool, restartable: bool) -> None:
        self._run = run
        self._executor = executor
        self._context = context
        self._restartable = restartable
        self._events = Events()
        self._job: asyncio.Task[None] | None = None
        self._unread: Event | None = None
        self._asking = False
        self._ended = False
        self._metadata: Struct = {}
        # The ids of the artifacts that this call adds, in order, and what the executor calls each.
        self._ids: list[str] = []
        self._renamed: dict[str, str] = {}
        self._is_task = context.current_task is not None
        self._task = pb.Task(id=run.task_id, context_id=context.context_id)
        if context.current_task is not None:
            self._task.CopyFrom(context.current_task)
        self._shelve_status_message()
        if public and context.message:
            self._task.history.append(context.message)

    async def start(self) -> Progress:
        self._ids = current_step().progress or []
        self._job = asyncio.create_task(self._execute(), context=contextvars.Context())
        _executing.add(self._job)
        self._job.add_done_callback(_executing.discard)
        return await self._relay(listening=False)

    async def listen(self) -> Progress:
        """While a question is open: until the executor changes the task's status, or returns."""
        return await self._relay(listening=True)

    async def resume(self) -> Progress:
        return await self._relay(listening=False)

    def close(self) -> None:
        self._events.discard()
        if self._job and not self._ended:
            self._job.cancel()

    async def _execute(self) -> None:
        error = None
        try:
            await (await instance_of(self._executor)).execute(self._context, self._events)
        except BaseException as raised:
            # SystemExit included, which would stop the loop that other tasks share.
            error = raised
        await self._events.enqueue_event(_Returned(error))

    async def _relay(self, listening: bool) -> Progress:
        if self._job is None:
            raise StepInterrupted("The process in which the executor was waiting has gone.")
        while True:
            event = await self._next(_RETURN_SECONDS if self._asking and not listening else None)
            if event is None or (listening and isinstance(event, pb.TaskStatusUpdateEvent)):
                self._unread = event
                return Progress(self._task.SerializeToString(), running=True, metadata=self._take_metadata())
            if isinstance(event, _Returned):
                if event.error:
                    raise RuntimeError("The executor raised an exception.") from event.error
                return self._outcome()
            if isinstance(event, pb.Message):
                if self._is_task:
                    raise RuntimeError("The executor published a Message after a Task. Use a status update.")
                self._ended = current_step().is_last = True
                return Progress(reply=event.SerializeToString())
            await self._apply(event)
            if state_of(self._task.status) in TERMINAL:
                self._ended = current_step().is_last = True
                return self._outcome()

    async def _next(self, patience: float | None) -> Event | _Returned | None:
        if self._unread is not None:
            event, self._unread = self._unread, None
            return event
        try:
            async with asyncio.timeout(patience):
                return await self._events.queue.get()
        except TimeoutError:
            return None

    def _outcome(self) -> Progress:
        if not self._is_task:
            return Progress()
        state = state_of(self._task.status)
        if state in INTERRUPTED:
            return Progress(self._task.SerializeToString(), metadata=self._take_metadata())
        # No later call needs the rest, and the message of a status that is not final has been relayed.
        status = self._task.status if state in TERMINAL else pb.TaskStatus(state=pb.TASK_STATE_COMPLETED)
        return Progress(pb.Task(status=status).SerializeToString(), metadata=self._take_metadata())

    def _take_metadata(self) -> Struct | None:
        metadata, self._metadata = self._metadata, {}
        return metadata or None

    async def _apply(self, event: pb.Task | pb.TaskStatusUpdateEvent | pb.TaskArtifactUpdateEvent) -> None:
        is_first, self._is_task = not self._is_task, True
        if isinstance(event, pb.TaskArtifactUpdateEvent):
            await self._add_artifact(event)
        elif isinstance(event, pb.TaskStatusUpdateEvent):
            await self._set_status(event)
        elif is_first:
            # The official server, too, ignores a Task once there is one.
            for artifact in event.artifacts:
                await self._add_artifact(pb.TaskArtifactUpdateEvent(artifact=artifact, last_chunk=True))
            await self._set_status(event)

    async def _set_status(self, event: pb.Task | pb.TaskStatusUpdateEvent) -> None:
        status = event.status
        if event.metadata.fields:
            self._task.metadata.MergeFrom(event.metadata)
            self._metadata |= MessageToDict(event.metadata)
        self._shelve_status_message()
        self._task.status.CopyFrom(status)
        state = state_of(status)
        self._asking = state in INTERRUPTED
        if not self._asking and state not in TERMINAL and (status.message.parts or self._metadata):
            await self._run.status(read_message(status.message), metadata=self._take_metadata())

    def _shelve_status_message(self) -> None:
        if self._task.status.HasField("message"):
            self._task.history.append(self._task.status.message)
            self._task.status.ClearField("message")

    async def _add_artifact(self, event: pb.TaskArtifactUpdateEvent) -> None:
        if self._restartable:
            await self._rename(event.artifact)
        append_artifact_to_task(self._task, event)
        labels: dict[str, Any] = MessageToDict(event.artifact)
        # Executors often close a stream with an update that has no parts, which A2A does not allow.
        parts = [Part.model_validate(part) for part in labels.pop("parts", [{"text": ""}])]
        artifact_id = labels.pop("artifactId", "")
        about = MessageToDict(event.metadata) if event.metadata.fields else None
        await self._run.artifact(
            parts, id=artifact_id, append=event.append, last=event.last_chunk, event_metadata=about, **labels
        )

    async def _rename(self, artifact: pb.Artifact) -> None:
        """Executors make up ids, so a second attempt takes the first one's, in order, to replace its artifacts."""
        own = artifact.artifact_id
        if own not in self._renamed:
            if any(known.artifact_id == own for known in self._task.artifacts):
                return
            if len(self._renamed) == len(self._ids):
                self._ids.append(own)
                await current_step().save(self._ids)
            self._renamed[own] = self._ids[len(self._renamed)]
        artifact.artifact_id = self._renamed[own]
