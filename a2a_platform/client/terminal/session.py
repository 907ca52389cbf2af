"""One task at a terminal, from its first message to its end."""

import asyncio
import sys
from contextlib import aclosing
from pathlib import Path

from a2a_platform.client import Client, Follower, Patience, Update
from a2a_platform.client.terminal import files
from a2a_platform.client.terminal.display import Display, write
from a2a_platform.protocol import json
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.ids import new_id
from a2a_platform.protocol.types import (
    INTERRUPTED,
    Artifact,
    Message,
    Part,
    Role,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatus,
    merge_artifact,
)

# Exit statuses. 2 is for a mistake in the arguments.
COMPLETED, FAILED, WAITING = 0, 1, 3

# A person would rather hear of a wrong address at once, and can interrupt a long outage.
_PATIENCE = Patience(to_start=0, to_continue=600, pause=5)


class Session:
    def __init__(self, client: Client, folder: Path, extensions: list[str], *, as_json: bool) -> None:
        self._client = client
        self._folder = folder
        self._as_json = as_json
        self._follower = Follower(client, _PATIENCE, extensions)
        self._artifacts: dict[str, Struct] = {}
        self.display = Display()
        self.position = self._follower.position

    async def begin(self, parts: list[Part]) -> None:
        if parts:
            if self.position.task_id:
                await self._follower.look()
            self._say(parts)

    def _say(self, parts: list[Part]) -> None:
        self._follower.say({"message": Message(message_id=new_id(), role=Role.USER, parts=parts).to_wire()})

    def converse(self, runner: asyncio.Runner) -> int:
        """Questions are asked outside the event loop, where Ctrl-C interrupts the reading of a line."""
        while True:
            outcome = runner.run(self._turn())
            state = TaskState(outcome["status"]["state"]) if "status" in outcome else TaskState.COMPLETED
            if state not in INTERRUPTED or (answer := self._prompt(state)) is None:
                break
            if answer or state == TaskState.INPUT_REQUIRED:
                self._say([Part(text=answer)])
            else:
                self.position.outcome = None
        self.display.end_line()
        runner.run(self._finish(outcome))
        return COMPLETED if state == TaskState.COMPLETED else WAITING if state in INTERRUPTED else FAILED

    async def cancel(self) -> None:
        await self._client.call("CancelTask", {"id": self.position.task_id})

    async def _turn(self) -> Struct:
        troubled = False
        while not self.position.outcome:
            await asyncio.sleep(self.position.pause)
            async with aclosing(self._follower.exchange()) as updates:
                async for update in updates:
                    troubled = False
                    self._take(update)
            if self._follower.trouble and not troubled:
                self.display.note(f"Reconnecting: {self._follower.trouble}")
            troubled = bool(self._follower.trouble)
        return self.position.outcome

    def _take(self, update: Update) -> None:
        if isinstance(update, TaskArtifactUpdateEvent):
            merge_artifact(self._artifacts, update.to_wire())
        if not self._as_json:
            self.display.show(update)
        elif isinstance(update, TaskStatus):
            ids = {"taskId": self.position.task_id, "contextId": self.position.context_id}
            _print_json({"statusUpdate": {**ids, "status": update.to_wire()}})
        else:
            name = {Task: "task", Message: "message", TaskArtifactUpdateEvent: "artifactUpdate"}[type(update)]
            _print_json({name: update.to_wire()})

    def _prompt(self, state: TaskState) -> str | None:
        if sys.stdin.isatty():
            write(sys.stderr, "> " if state == TaskState.INPUT_REQUIRED else "(Enter looks again) > ")
        line = sys.stdin.readline()
        return line.rstrip("\r\n") if line else None

    async def _finish(self, outcome: Struct) -> None:
        said = outcome.get("message") or outcome["status"].get("message")
        if self._as_json and "status" in outcome:
            ids = {"id": self.position.task_id, "contextId": self.position.context_id}
            _print_json({"task": {**ids, **outcome, "artifacts": list(self._artifacts.values())}})
        for artifact in map(Artifact.model_validate, self._artifacts.values()):
            await files.save(artifact.parts, artifact.name, self._folder, self._client, self.display.note)
        for part in Message.model_validate(said).parts if said else ():
            await files.save([part], "", self._folder, self._client, self.display.note)


def _print_json(event: Struct) -> None:
    write(sys.stdout, json.dumps(event) + "\n")
