"""`Run`: a handler's whole view of its task.

The methods that journal something are plain functions that return a coroutine, because their place in the journal
is fixed when they are called.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from functools import cached_property, partial
from typing import Any

from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.types import Message, Part, Task
from a2a_platform.sdk import outputs, steps, waits
from a2a_platform.sdk.content import to_data, to_message, to_metadata, to_parts
from a2a_platform.sdk.errors import Misuse
from a2a_platform.sdk.host import FILE_SCHEME, Record, Status, Usage
from a2a_platform.sdk.logs import TaskLog
from a2a_platform.sdk.state import RunState
from a2a_platform.sdk.waits import Duration


class Run:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._loop = asyncio.get_running_loop()
        invocation = state.invocation
        self.task_id = invocation.task_id
        self.context_id = invocation.context_id
        #: The message that started the task.
        self.message = invocation.message
        self.caller = invocation.caller
        #: The request's metadata; the message has its own.
        self.metadata = invocation.metadata
        self.accepted_output_modes = invocation.accepted_output_modes
        #: The URIs of the extensions that the caller activated.
        self.extensions = invocation.extensions
        self.tenant = invocation.tenant
        self.tenant_id = invocation.tenant_id
        self.agent = invocation.agent
        #: The agent's configuration as it was when the task started.
        self.config = invocation.config
        self.memory = Memory(state)

    def step(
        self,
        name: str,
        function: Callable[..., Any],
        /,
        *args: Any,
        retries: int = 0,
        backoff: Duration = 1,
        timeout: Duration | None = None,
        at_most_once: bool = False,
        **kwargs: Any,
    ) -> Coroutine[Any, Any, Any]:
        """Call `function` once and journal its result. A plain function runs in a thread."""
        if not isinstance(name, str) or not callable(function):
            raise TypeError('Pass a name and the function itself: run.step("name", function, *arguments).')
        if at_most_once and retries:
            raise Misuse("A step cannot be both retried and at most once.")
        limit = None if timeout is None else waits.seconds(timeout)
        policy = steps.Policy(retries, waits.seconds(backoff), limit, at_most_once)
        place = self._state.journal.place("step", name)
        return steps.perform(self._state, place, partial(function, *args, **kwargs), policy)

    def status(self, content: Any, *, metadata: Struct | None = None) -> Coroutine[Any, Any, None]:
        """Tell the caller how the work is going. While a question is open, this is dropped."""
        message = to_message(content)
        place = outputs.place_of(self._state, "status", message.parts if message else None)
        return outputs.status(self._state, place, Status(message, to_metadata(metadata)))

    def artifact(
        self,
        content: Any,
        *,
        id: str = "",
        append: bool = False,
        last: bool = True,
        event_metadata: Struct | None = None,
        **labels: Any,
    ) -> Coroutine[Any, Any, str]:
        """Add an artifact, and return its id. A Path or an async iterator of bytes is stored as a file.

        The labels are `name`, `description`, `media_type`, `filename`, `metadata` and `extensions`.
        """
        fields = _labels(**labels)
        parts = None if outputs.is_file(content) else to_parts(content, fields["media_type"], fields["filename"])
        place = outputs.place_of(self._state, f"artifact {id or fields['name']}", parts)
        return outputs.artifact(
            self._state, place, parts or content, {"id": id, **fields}, append, last, to_metadata(event_metadata)
        )

    def stream(self, name: str = "", **labels: Any) -> outputs.Stream:
        """One artifact in chunks: `async with run.stream() as out: await out.write(…)`. Labels as for `artifact`."""
        place = self._state.journal.place("output", f"stream {name}")
        return outputs.Stream(self._state, place, _labels(name=name, **labels))

    def ask(
        self,
        question: Any,
        *,
        name: str = "",
        timeout: Duration | None = None,
        schema: Struct | None = None,
        metadata: Struct | None = None,
    ) -> Coroutine[Any, Any, Message]:
        """Wait in INPUT_REQUIRED for an answer, asking again until it fits `schema`. May raise TimeoutError."""
        place = waits.place_of(self._state, "ask", name)
        return waits.ask(self._state, place, question, timeout, schema, to_metadata(metadata))

    def require_auth(
        self, prompt: Any, *, name: str = "", timeout: Duration | None = None, metadata: Struct | None = None
    ) -> Coroutine[Any, Any, Message]:
        """Wait in AUTH_REQUIRED for a message or, where `prompt` is a function of a URL, for a POST to that URL."""
        place = waits.place_of(self._state, "auth", name)
        return waits.require_auth(self._state, place, prompt, timeout, to_metadata(metadata))

    def sleep(self, duration: Duration, *, name: str = "") -> Coroutine[Any, Any, None]:
        return waits.sleep(self._state, waits.place_of(self._state, "sleep", name), duration)

    def wait_for(
        self, start: Callable[[str], Any], *, name: str = "", timeout: Duration | None = None
    ) -> Coroutine[Any, Any, Message]:
        """Run `start(url)` as a step, then wait for a POST to that URL and return its body as a message."""
        return waits.wait_for(self._state, waits.place_of(self._state, "callback", name), start, timeout)

    def call(self, agent: str, content: Any, *, name: str = "") -> Coroutine[Any, Any, Task]:
        """Run another of the tenant's agents as a child task, and return it completed. May raise CallFailed."""
        return waits.call(self._state, waits.place_of(self._state, "call", name or agent), agent, content)

    def on_cancel(self, function: Callable[..., Any], /, *args: Any, retries: int = 0, **kwargs: Any) -> None:
        """Run `function` as a step if the task is cancelled. The last one registered runs first."""
        state = self._state
        if state.journal.scope().step:
            raise Misuse("on_cancel cannot be called inside a step, since a replay skips the step.")
        place = state.journal.place("cleanup", getattr(function, "__name__", ""), exclusive=False)
        state.check(place.scope)
        if not state.journal.find(place) and not state.invocation.cancelled:
            state.put(place.scope, Record(place.entry("done", state.host.now(), ended=state.host.now())))
        work = partial(function, *args, **kwargs)

        async def clean_up() -> None:
            step = place.then("run", "step")
            step.scope = state.journal.scope()
            await steps.perform(state, step, work, steps.Policy(retries))

        state.cleanups.append(clean_up)

    def turns(self, limit: int = 50) -> Coroutine[Any, Any, list[Task]]:
        """This context's earlier tasks, oldest first. One answered by a `Reply` has it as its status message."""
        return _tasks(_read(self._state, "turns", {"limit": limit}))

    def referenced_tasks(self) -> Coroutine[Any, Any, list[Task]]:
        """The tasks that the message refers to, as far as they are the caller's own."""
        return _tasks(_read(self._state, "tasks", {"ids": self.message.reference_task_ids}))

    async def secret(self, name: str) -> str:
        """One of the agent's secrets. It is read afresh and never journalled."""
        with self._state.fetching():
            value: str | None = await self._state.host.request("secret", {"name": name})
        if value is None:
            raise KeyError(f"This agent has no secret named {name!r}.")
        return value

    async def read(self, part: Part) -> AsyncIterator[bytes]:
        """The bytes of a raw part, or of a stored file from a child or an earlier task, piece by piece."""
        if part.raw is not None:
            yield part.raw
            return
        if not (part.url or "").startswith(FILE_SCHEME):
            raise ValueError("run.read takes a raw part, or a file that the platform stored.")
        offset = 0
        while True:
            with self._state.fetching():
                piece = await self._state.host.read_file(part.url or "", offset)
            if not piece:
                return
            offset += len(piece)
            yield piece

    def count_tokens(self, input_tokens: int, output_tokens: int) -> Coroutine[Any, Any, None]:
        """Add to the task's usage of a model."""
        place = outputs.place_of(self._state, "usage")

        async def count() -> None:
            if not outputs.is_replayed(self._state, place):
                await outputs.emit(self._state, place, Usage(input_tokens, output_tokens))

        return count()

    @cached_property
    def log(self) -> logging.Logger:
        """Its lines are stored with the task, for the tenant's eyes. Those that a replay repeats are dropped."""
        logger = logging.Logger(self.task_id)
        logger.addHandler(TaskLog(self._state, self._loop))
        return logger


class Memory:
    """A little JSON by key, shared by the tasks of one context."""

    def __init__(self, state: RunState) -> None:
        self._state = state

    def get(self, key: str, default: Any = None) -> Coroutine[Any, Any, Any]:
        reading = _read(self._state, "memory.get", {"key": key})

        async def value() -> Any:
            return next(iter(await reading), default)

        return value()

    def set(self, key: str, value: Any) -> Coroutine[Any, Any, None]:
        return _read(self._state, "memory.set", {"key": key, "value": to_data(value)})

    def delete(self, key: str) -> Coroutine[Any, Any, None]:
        return _read(self._state, "memory.delete", {"key": key})


def _read(state: RunState, request: str, arguments: dict[str, Any]) -> Coroutine[Any, Any, Any]:
    """A request whose answer is journalled, since the world may have moved on by the time of a replay."""
    place = state.journal.place("read", f"{request} {arguments.get('key', '')}".strip(), exclusive=False)
    policy = steps.Policy(harmless=request == "memory.get", repeatable=request.startswith("memory."))
    return steps.perform(state, place, partial(state.host.request, request, arguments), policy)


async def _tasks(reading: Coroutine[Any, Any, Any]) -> list[Task]:
    return [Task.model_validate(task) for task in await reading]


def _labels(
    name: str = "",
    description: str = "",
    media_type: str = "",
    filename: str = "",
    metadata: dict[str, Any] | None = None,
    extensions: list[str] | None = None,
) -> dict[str, Any]:
    return {
        "name": name,
        "description": description,
        "media_type": media_type,
        "filename": filename,
        "metadata": to_metadata(metadata),
        "extensions": extensions,
    }
