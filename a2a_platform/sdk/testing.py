"""Run a handler in memory, with a fake clock and scripted answers. Needs no server, database or Django."""

import asyncio
import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from a2a_platform.protocol import json
from a2a_platform.protocol.ids import derived_id, new_id
from a2a_platform.protocol.types import Artifact, Message, Role, Task, TaskState, TaskStatus, merge_artifact
from a2a_platform.sdk import host as ops
from a2a_platform.sdk.content import to_message
from a2a_platform.sdk.definition import Handler
from a2a_platform.sdk.execution import execute
from a2a_platform.sdk.host import FILE_SCHEME, QUESTIONS, Entry, Identity, Invocation, Op, Refused, Signal

#: Among `answers` or `callbacks`: let this wait time out.
NO_ANSWER = object()
#: Among `answers` or `callbacks`: cancel the task at this wait.
CANCEL = object()

_EPOCH = 1_800_000_000.0


@dataclass
class Result:
    """How the task stands once it has ended, or has run out of scripted answers."""

    state: TaskState = TaskState.WORKING
    message: Message | None = None
    artifacts: list[Artifact] = field(default_factory=list)
    statuses: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)
    memory: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    #: Seconds on the fake clock.
    elapsed: float = 0
    #: Why the task is held, if replay did not match the journal.
    held: str = ""

    @property
    def task(self) -> Task:
        return Task(id="test", status=TaskStatus(state=self.state, message=self.message), artifacts=self.artifacts)

    @property
    def text(self) -> str:
        return self.task.text


@dataclass
class Scenario:
    """What the world around the handler does. `answers` serve `ask` and `require_auth`; `callbacks`, `wait_for`."""

    answers: Iterable[Any] = ()
    callbacks: Iterable[Any] = ()
    agents: Mapping[str, Handler] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict)
    memory: Mapping[str, Any] = field(default_factory=dict)
    turns: list[Task] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    caller: Identity = field(default_factory=Identity)
    task_id: str = field(default_factory=new_id)
    context_id: str = field(default_factory=new_id)


async def run_agent(handler: Handler, message: Any = "", **scenario: Any) -> Result:
    """Run to the end, replaying after each wait as the platform does. Keyword arguments are Scenario's fields."""
    return await MemoryHost(Scenario(**scenario)).run(handler, message)


async def run_with_crashes(handler: Handler, message: Any = "", **scenario: Any) -> Result:
    """As `run_agent`, then once more for each journal entry with a crash just after it. All must end alike."""
    world = Scenario(**scenario)
    world.answers, world.callbacks = list(world.answers), list(world.callbacks)
    clean = MemoryHost(world)
    expected = await clean.run(handler, message)
    for crash_at in range(1, clean.recorded + 1):
        crashing = MemoryHost(world, crash_at)
        got = await crashing.run(handler, message)
        if _essence(got) != _essence(expected):
            raise AssertionError(
                f"After a crash at {crashing.crashed_after}, the task ended as {_essence(got)}, "
                f"and without it as {_essence(expected)}."
            )
    return expected


def _essence(result: Result) -> dict[str, Any]:
    """What must not depend on a crash. How a stream was cut into chunks may."""
    artifacts = [
        (
            artifact.name,
            artifact.text,
            b"".join(part.raw or result.files.get(part.url or "", b"") for part in artifact.parts),
            [part.data for part in artifact.parts if part.kind == "data"],
        )
        for artifact in result.artifacts
    ]
    ending = (result.state.name, result.message.text if result.message else "", result.held)
    return {"ending": ending, "artifacts": artifacts, "questions": result.questions, "memory": result.memory}


class MemoryHost:
    def __init__(self, scenario: Scenario, crash_at: int = 0) -> None:
        self._scenario = scenario
        self._scripts = {"answers": iter(scenario.answers), "callbacks": iter(scenario.callbacks)}
        self._crash_at = crash_at
        self._journal: dict[str, Entry] = {}
        self._artifacts: dict[str, Any] = {}
        self._listener: Callable[[Signal], None] = lambda _: None
        self._handles = count()
        self._parked_on: list[str] | None = None
        self.result = Result(memory=copy.deepcopy(dict(scenario.memory)))
        self.recorded = 0
        self.crashed_after = ""

    async def run(self, handler: Handler, content: Any) -> Result:
        message = to_message(content, Role.USER)
        assert message, "A task starts with a message."
        world = self._scenario
        while True:
            self._parked_on = None
            invocation = Invocation(
                world.task_id,
                world.context_id,
                message.model_copy(deep=True),
                caller=world.caller,
                metadata=world.metadata,
                config=world.config,
                callback_base="http://localhost/callbacks",
                journal=copy.deepcopy(list(self._journal.values())),
                cancelled=self.result.state == TaskState.CANCELED,
            )
            self._running = asyncio.create_task(execute(handler, invocation, self))
            await asyncio.wait([self._running])
            if self._running.cancelled():
                continue
            self._running.result()
            if self._parked_on is None or not self._settle_one(self._parked_on):
                self.result.artifacts = [Artifact.model_validate(item) for item in self._artifacts.values()]
                return self.result

    def _settle_one(self, keys: list[str]) -> bool:
        """Let the next thing happen: a scripted answer, or else the earliest timer. False if nothing can."""
        waiting = [self._journal[key] for key in keys]
        if not waiting or any(entry.state != "waiting" for entry in waiting):
            return True
        for entry in waiting:
            script = self._scripts["callbacks" if entry.kind == "callback" else "answers"]
            answer = NO_ANSWER if entry.kind in ("sleep", "call") else next(script, NO_ANSWER)
            if answer is CANCEL:
                self.result.state, self.result.message = TaskState.CANCELED, None
                return any(entry.kind == "cleanup" for entry in self._journal.values())
            if answer is not NO_ANSWER and (message := to_message(answer, Role.USER)):
                self._settle(entry.key, "done", message.to_wire())
                return True
        timers = [(entry.due, entry.key) for entry in waiting if entry.due is not None]
        if timers:
            self._expire(min(timers)[1])
        return bool(timers)

    def _expire(self, key: str) -> None:
        entry = self._journal[key]
        if entry.state == "waiting" and entry.due is not None:
            self.result.elapsed = max(self.result.elapsed, entry.due - _EPOCH)
            self._settle(key, "expired")

    def _settle(self, key: str, state: Any, value: Any = None) -> None:
        entry = self._journal[key] = replace(self._journal[key], state=state, value=value, ended=self.now())
        if entry.kind in QUESTIONS:
            self.result.state, self.result.message = TaskState.WORKING, None
        self._listener(Signal([copy.deepcopy(entry)]))

    def listen(self, listener: Callable[[Signal], None]) -> None:
        self._listener = listener
        self._hurry()

    def _hurry(self) -> None:
        """A run sits out a short wait without parking, so it is settled from here."""
        for entry in self._journal.values():
            if entry.state == "waiting" and entry.due is not None and entry.due < self.now() + 1:
                asyncio.get_running_loop().call_soon(self._settle_one, [entry.key])

    async def commit(self, batch: list[Op]) -> None:
        crash = False
        for op in batch:
            self._apply(op)
            if isinstance(op, ops.Record):
                self.recorded += 1
                if self.recorded == self._crash_at:
                    self.crashed_after, crash = f"{op.entry.kind} {op.entry.name!r}", True
                    break
        if crash:
            self._running.cancel()
            await asyncio.Future()
        self._hurry()

    def _apply(self, op: Op) -> None:
        result = self.result
        match op:
            case ops.Record(entry, question):
                self._journal[entry.key] = replace(entry, value=json.loads(json.dumps(entry.value)))
                if entry.kind in QUESTIONS and entry.state == "waiting":
                    result.state, result.message = QUESTIONS[entry.kind], question
                    result.questions.append(question.text if question else "")
                elif entry.kind in QUESTIONS:
                    result.state, result.message = TaskState.WORKING, None
            case ops.Status(message) if message and result.state == TaskState.WORKING:
                result.statuses.append(message.text)
            case ops.Output(artifact, append):
                merge_artifact(self._artifacts, {"artifact": artifact.to_wire(), "append": append})
            case ops.Log(_, text):
                result.logs.append(text)
            case ops.End(state, message):
                result.state, result.message = state, message
            case ops.Park(waits):
                self._parked_on = waits
            case ops.Hold(reason):
                result.held = reason

    async def request(self, name: str, arguments: dict[str, Any]) -> Any:
        memory, key = self.result.memory, arguments.get("key", "")
        match name:
            case "memory.get":
                return [memory[key]] if key in memory else []
            case "memory.set":
                memory[key] = arguments["value"]
            case "memory.delete":
                memory.pop(key, None)
            case "secret":
                return self._scenario.secrets.get(arguments["name"])
            case "turns":
                return [task.to_wire() for task in self._scenario.turns[-arguments["limit"] :]]
            case "tasks":
                return [task.to_wire() for task in self._scenario.turns if task.id in arguments["ids"]]
            case "artifact":
                return copy.deepcopy(self._artifacts.get(arguments["id"]))
            case "call":
                await self._call(key, arguments["agent"], Message.model_validate(arguments["message"]))
            case "file.open":
                return f"{FILE_SCHEME}{next(self._handles)}"
            case "file.close":
                return arguments["handle"]
        return None

    async def _call(self, key: str, agent: str, message: Message) -> None:
        """The child takes its answers from the same script, since its questions would reach the same caller."""
        if message.task_id:
            return
        if agent not in self._scenario.agents:
            raise Refused(f"There is no agent {agent!r}.")
        child = MemoryHost(replace(self._scenario, memory={}, task_id=derived_id(self._scenario.task_id, key)))
        child._scripts = self._scripts
        result = await child.run(self._scenario.agents[agent], message)
        self.result.questions += result.questions
        self.result.elapsed += result.elapsed
        self._settle(key, "done", result.task.to_wire())

    async def write_file(self, handle: str, chunk: bytes) -> None:
        self.result.files[handle] = self.result.files.get(handle, b"") + chunk

    async def read_file(self, reference: str, offset: int) -> bytes:
        return self.result.files[reference][offset:]

    def now(self) -> float:
        return _EPOCH + self.result.elapsed

    async def pause(self, seconds: float) -> None:
        self.result.elapsed += seconds
