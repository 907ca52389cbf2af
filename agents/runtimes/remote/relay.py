"""The handler. Each exchange with the remote agent is a step whose result is the follower's position, so a replay
arrives at the remote task without touching it, and the run parks between polls and while a question is open.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from itertools import count

from a2a_platform import outbound
from a2a_platform.client import AgentError, Client, ClientError, Follower, Unavailable, Update
from a2a_platform.client.follower import Updates
from a2a_platform.protocol import errors
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.ids import derived_id
from a2a_platform.protocol.types import INTERRUPTED, TERMINAL, TaskArtifactUpdateEvent, TaskStatus
from a2a_platform.sdk import (
    Canceled,
    Completed,
    Failed,
    Message,
    Part,
    Rejected,
    Reply,
    Run,
    Task,
    TaskState,
    current_step,
)
from agents.runtimes.remote import messages
from agents.runtimes.remote.config import Config

# The errors that are about the caller's message, and so are the caller's to read.
_CALLERS_FAULT = {errors.InvalidParams.code, errors.ContentTypeNotSupported.code, errors.ExtensionSupportRequired.code}
_ENDINGS = {ending.state: ending for ending in (Completed, Failed, Rejected, Canceled)}
_REMEMBERED_TASKS = 50
_MAX_ARTIFACT_ID = 100
# A task that was started a moment before the cancel may take a moment to be listed.
_LISTING_SECONDS = 1.5


async def relay(run: Run, config: Config, client: Client) -> Reply:
    conversation = Relay(run, config, client)
    try:
        return await conversation.carry_out()
    finally:
        await conversation.hang_up()


class Relay:
    def __init__(self, run: Run, config: Config, client: Client) -> None:
        self._run = run
        self._config = config
        self._follower = Follower(client, config.patience, run.extensions)
        self._position = self._follower.position
        self._request: Struct = {}
        self._question: Struct | None = None
        self._turn = 0
        self._updates: Updates | None = None
        # Under the URL, because another agent would know nothing of this one's contexts.
        self._memory_key = f"remote {derived_id(config.url)}"
        self._remote_ids: dict[str, str] = {}

    async def carry_out(self) -> Reply:
        run, position = self._run, self._position
        known = await run.memory.get(self._memory_key, {})
        run.on_cancel(self._cancel_remote_task, retries=10)
        position.context_id, self._remote_ids = known.get("contextId", ""), known.get("tasks", {})
        self._say(run.message)
        while position.unsent:
            await self._exchange()
        await (self._remember() if position.outcome else self._exchange(self._advance_and_remember))
        while True:
            while not position.outcome:
                await self._exchange()
            if "message" in position.outcome:
                return Reply(messages.own_message(Message.model_validate(position.outcome["message"])))
            status = TaskStatus.model_validate(position.outcome["status"])
            if status.state in TERMINAL:
                raise _ENDINGS[status.state](messages.own_message(status.message) or "")
            self._turn += 1
            if answer := await self._ask(status):
                self._say(answer)
            else:
                position.move_on()

    async def hang_up(self) -> None:
        updates, self._updates = self._updates, None
        if updates:
            await updates.aclose()

    def _say(self, message: Message) -> None:
        self._question = self._position.outcome
        self._request = messages.request(self._run, message, self._turn, self._remote_ids)
        self._follower.say(self._request)

    async def _remember(self) -> None:
        position = self._position
        tasks = {**self._remote_ids, self._run.task_id: position.task_id} if position.task_id else self._remote_ids
        recent = dict(list(tasks.items())[-_REMEMBERED_TASKS:])
        await self._run.memory.set(self._memory_key, {"contextId": position.context_id, "tasks": recent})

    async def _advance_and_remember(self) -> Struct:
        remembering = asyncio.create_task(self._remember())
        try:
            # It would otherwise wait for the commit of whatever has arrived already.
            await asyncio.sleep(0)
            return await self._advance()
        finally:
            await remembering

    async def _exchange(self, work: Callable[[], Awaitable[Struct]] | None = None) -> None:
        position = self._position
        if position.pause:
            await self._run.sleep(position.pause, name="poll")
        vars(position).update(await self._run.step("send" if position.unsent else "follow", work or self._advance))

    async def _advance(self) -> Struct:
        """Ends early once the remote task has a name, so that the journal has it; the next step reads on."""
        position, step = self._position, current_step()
        if position.unsent and not self._turn:
            # Nearly always the task's first run, which spares it a commit.
            position.unsure |= step.resumed
        elif position.unsent or position.marks:
            position.unsure |= bool(step.progress)
            await step.save(True)
        if position.unsent:
            await messages.inline_files(self._run, self._request["message"]["parts"])
        position.pause = 0
        self._updates = self._updates or self._follower.exchange()
        try:
            async for update in self._updates:
                if isinstance(update, Task):
                    return asdict(position)
                await self._pass_on(update)
            if trouble := self._follower.trouble:
                if _is_final(trouble):
                    raise trouble
                self._run.log.warning("The remote agent is unavailable, and will be tried again: %s", trouble)
        except ClientError as error:
            self._give_up(error)
        await self.hang_up()
        step.is_last = bool(position.status) and position.status[0] in TERMINAL
        return asdict(position)

    async def _pass_on(self, update: Update) -> None:
        if isinstance(update, TaskArtifactUpdateEvent):
            artifact, name = update.artifact, update.artifact.artifact_id
            await self._run.artifact(
                messages.own_parts(artifact.parts),
                id=name if len(name) <= _MAX_ARTIFACT_ID and name.isprintable() else derived_id(name),
                append=update.append,
                last=update.last_chunk,
                name=artifact.name,
                description=artifact.description,
                metadata=artifact.metadata,
                extensions=artifact.extensions,
            )
        elif isinstance(update, TaskStatus) and update.message and update.state not in TERMINAL | INTERRUPTED:
            await self._run.status(messages.own_message(update.message))

    def _give_up(self, error: ClientError) -> None:
        """The details are for the tenant: a caller is not told where the agent is."""
        position = self._position
        self._run.log.error("The remote agent failed: %s", error)
        if isinstance(error, AgentError) and error.code in _CALLERS_FAULT and position.unsent:
            if not self._question:
                raise Rejected(str(error))
            status = TaskStatus.model_validate(self._question["status"])
            parts = [Part(text=f"That answer was refused: {error}"), *(status.message.parts if status.message else [])]
            again = Message(message_id="again", role=self._run.message.role, parts=parts[:1000])
            position.unsent, position.outcome = (
                False,
                {"status": {"state": status.state.value, "message": again.to_wire()}},
            )
        elif isinstance(error, Unavailable):
            raise Failed("The remote agent could not be reached.")
        else:
            raise Failed("The remote agent failed.")

    async def _ask(self, status: TaskStatus) -> Message | None:
        """The caller's answer, or None if the remote task went on without one."""
        question = messages.own_message(status.message)
        if status.state == TaskState.INPUT_REQUIRED:
            return await self._run.ask(question, name="question")
        # The watcher starts first, so that a replay has passed all its waits by the time the answer is looked at.
        watching = asyncio.create_task(self._watch())
        answering = asyncio.create_task(self._run.require_auth(question, name=f"authorization {self._turn}"))
        try:
            await asyncio.wait((watching, answering), return_when=asyncio.FIRST_COMPLETED)
        finally:
            watching.cancel()
            answering.cancel()
        answer, _ = await asyncio.gather(answering, watching, return_exceptions=True)
        return answer if isinstance(answer, Message) else None

    async def _watch(self) -> None:
        """Authorization often reaches an agent directly, and the task then goes on with no message from us."""
        name = f"watch {self._turn}"
        for polls in count():
            await self._run.sleep(min(1.3 ** min(polls, 100), self._config.poll_seconds), name=name)
            if not await self._run.step(name, self._follower.still_asks):
                return

    async def _cancel_remote_task(self) -> None:
        if self._request and not await self._follower.cancel():
            await asyncio.sleep(_LISTING_SECONDS)
            await self._follower.cancel()


def _is_final(error: BaseException | None) -> bool:
    """The guard's refusals reach us as failures of the connection, but trying again would not help."""
    while error and not isinstance(error, outbound.Forbidden | outbound.TooLarge):
        error = error.__cause__
    return error is not None
