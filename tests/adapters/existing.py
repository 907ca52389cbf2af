"""Agents written for the official SDK and for LangGraph. Not in tests/handlers, since their imports take seconds."""

import asyncio
import operator
from pathlib import Path
from typing import Annotated, TypedDict

from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.tasks import TaskUpdater
from a2a.types import Part, TaskArtifactUpdateEvent, TaskState
from google.protobuf.json_format import ParseDict
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from a2a_platform.sdk import agent
from a2a_platform.sdk.adapters.langgraph import run_graph


def note(folder, line):
    with Path(folder, "notes").open("a") as notes:
        print(line, file=notes)


async def until_opened(folder):
    while not Path(folder, "open").exists():
        await asyncio.sleep(0.01)


class Clerk(AgentExecutor):
    """Does what the first word says."""

    async def execute(self, context, event_queue):
        first = context.current_task.history[0] if context.current_task else context.message
        verb, _, rest = first.parts[0].text.partition(" ")
        if verb == "reply":
            await event_queue.enqueue_event(new_text_message(f"Hello, {rest}"))
            return
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await getattr(self, verb)(context, task, rest, lambda text: task.new_agent_message([Part(text=text)]))

    async def cancel(self, context, event_queue):
        note(context.current_task.history[0].parts[0].text.split()[1], "cancelled")
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()

    async def stream(self, context, task, rest, saying):
        await task.start_work(saying("Writing"))
        words = rest.split()
        for n, word in enumerate(words, 1):
            await task.add_artifact([Part(text=word)], "story", "Story", append=n > 1, last_chunk=n == len(words))
        files = [Part(raw=b"\x00\xff", filename="a.bin", media_type="x/y"), Part(url="https://example.com/a")]
        await task.add_artifact([*files, ParseDict({"data": {"n": [1, 2.5]}}, Part())], "mixed", metadata={"k": "v"})
        await task.complete(saying("Done"))

    async def finish(self, context, task, rest, saying):
        await task.complete(saying("Nothing to show"))

    async def interview(self, context, task, rest, saying):
        so_far = context.current_task
        if so_far is None:
            await task.add_artifact([Part(text="draft")], "form")
            await task.requires_input(saying("Name?"))
        elif len(so_far.history) == 1:
            await task.start_work(saying("Noted"))
            await task.requires_input(saying("Age?"))
        else:
            seen = [TaskState.Name(so_far.status.state), so_far.artifacts[0].parts[0].text]
            seen += [message.parts[0].text for message in (*so_far.history, so_far.status.message, context.message)]
            await task.add_artifact([Part(text=" | ".join(seen))], "form", append=True, last_chunk=True)
            await task.complete()

    async def annotate(self, context, task, rest, saying):
        if context.current_task:
            await task.update_status(TaskState.TASK_STATE_COMPLETED, metadata={"stage": "done", "message": {"a": 1}})
            return
        await task.update_status(TaskState.TASK_STATE_WORKING, metadata={"stage": "first", "model": "m"})
        chunk = {"taskId": context.task_id, "contextId": context.context_id, "metadata": {"tokens": 3}}
        chunk["artifact"] = {"artifactId": "a", "parts": [{"text": "x"}]}
        await task.event_queue.enqueue_event(ParseDict(chunk, TaskArtifactUpdateEvent()))
        await task.update_status(TaskState.TASK_STATE_INPUT_REQUIRED, saying("Well?"), metadata={"stage": "asking"})

    async def end(self, context, task, rest, saying):
        await getattr(task, rest)(saying("Because"))

    async def crash(self, context, task, rest, saying):
        raise ValueError("a secret detail")

    async def work(self, context, task, folder, saying):
        await task.start_work()
        await task.add_artifact([Part(text="report")])
        note(folder, "paid")
        await until_opened(folder)
        await task.complete()

    async def wait(self, context, task, folder, saying):
        await task.requires_input(saying("Well?"))

    async def authorize(self, context, task, folder, saying):
        await task.requires_auth(saying("Sign in elsewhere"))
        await until_opened(folder)
        await task.start_work(saying("Signed in"))
        await task.complete()

    async def login(self, context, task, rest, saying):
        if not context.current_task:
            await task.requires_auth(saying("Token?"))
        elif context.current_task.status.state == TaskState.TASK_STATE_AUTH_REQUIRED:
            await task.requires_input(saying(f"{len(context.get_user_input())} characters. Go on?"))
        else:
            await task.complete(saying(" | ".join(message.parts[0].text for message in context.current_task.history)))

    async def context(self, context, task, rest, saying):
        await task.complete(saying(context.context_id))


class Order(TypedDict):
    folder: str
    done: Annotated[list, operator.add]


def node(name):
    async def work(state):
        note(state["folder"], name)
        if name == "pack":
            await until_opened(state["folder"])
        return {"done": [name]}

    return name, work


def approve(state):
    return {"done": [interrupt("Ship it?")]}


_nodes = [node("pick"), node("pack"), approve, node("ship")]
_graph = StateGraph(Order).add_sequence(_nodes).add_edge(START, "pick").compile()


@agent
async def orders(run):
    return " ".join((await run_graph(run, _graph, {"folder": run.message.text, "done": []}))["done"])
