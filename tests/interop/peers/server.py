"""An agent on the official Python SDK's server, 1.x or 0.3, whichever is installed: `python server.py PORT`.

It is served at /jsonrpc, /polled and, on 1.x, /rest. /seen reports what it was asked, and /release/{name} lets a
held task go on.
"""

import asyncio
import sys
from collections import defaultdict
from importlib.metadata import version

import uvicorn
from a2a import types
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route

OLD = version("a2a-sdk").startswith("0.")
KEY = "remote-key"
seen = {"messages": [], "cancelled": []}
gates = defaultdict(asyncio.Event)

if OLD:
    from a2a.server.apps import A2AStarletteApplication
    from a2a.utils import new_task
else:
    from a2a.helpers import new_task_from_user_message as new_task
    from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes


def text(words):
    return [types.Part(root=types.TextPart(text=words)) if OLD else types.Part(text=words)]


class Executor(AgentExecutor):
    async def execute(self, context, queue):
        words, message = context.get_user_input(), context.message
        seen["messages"].append(
            {
                "text": words,
                "task": context.task_id,
                "context": context.context_id,
                "references": list(message.reference_task_ids or ()),
                "headers": context.call_context.state["headers"],
            }
        )
        updater = TaskUpdater(queue, context.task_id, context.context_id)

        def say(words):
            return updater.new_agent_message(text(words))

        command, _, name = words.partition(" ")
        if command == "reply":
            reply = say(name)
            reply.task_id = None if OLD else ""
            return await queue.enqueue_event(reply)
        if context.current_task:
            # Long enough for a poll to find the answered question still in place.
            await asyncio.sleep(0.15)
            await updater.add_artifact(text(f"Hello, {words}."), artifact_id="greeting", append=True)
            return await updater.complete()
        if command == "late":
            await gates[name].wait()
            command, name = "hold", "for ever"
        await queue.enqueue_event(new_task(message))
        await updater.start_work(say("Working"))
        if command == "ask":
            await updater.add_artifact(text("Welcome. "), artifact_id="greeting")
            return await updater.requires_input(say("Your name?"), **({"final": True} if OLD else {}))
        if command == "crash":
            raise RuntimeError("The executor crashed.")
        if command in ("fail", "reject"):
            return await (updater.failed if command == "fail" else updater.reject)(say("No."))
        if command == "authorize":
            await updater.requires_auth(say("Sign in."))
            await gates[name].wait()
        for number in range(10):
            if number == 5 and command == "hold":
                await gates[name].wait()
            chunk = {"artifact_id": "numbers", "name": "numbers", "append": number > 0, "last_chunk": number == 9}
            await updater.add_artifact(text(f"{number} "), **chunk)
        await updater.complete(say("Counted."))

    async def cancel(self, context, queue):
        seen["cancelled"].append(context.task_id)
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


def agent(base, name):
    url = f"{base}/{name}/"
    fields = {
        "name": "Official",
        "description": "Counts.",
        "version": "2.0.0",
        "capabilities": types.AgentCapabilities(streaming=name != "polled"),
        "default_input_modes": ["text/plain"],
        "default_output_modes": ["text/plain"],
        "skills": [types.AgentSkill(id="count", name="Count", description="Counts to ten.", tags=["numbers"])],
    }
    if OLD:
        handler = DefaultRequestHandler(Executor(), InMemoryTaskStore())
        return Mount(f"/{name}", routes=A2AStarletteApplication(types.AgentCard(url=url, **fields), handler).routes())
    binding = "HTTP+JSON" if name == "rest" else "JSONRPC"
    interface = types.AgentInterface(url=url, protocol_binding=binding, protocol_version="1.0")
    card = types.AgentCard(supported_interfaces=[interface], **fields)
    handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), card)
    routes = create_rest_routes(handler) if name == "rest" else create_jsonrpc_routes(handler, "/")
    return Mount(f"/{name}", routes=[*create_agent_card_routes(card), *routes])


async def report(request):
    return JSONResponse(seen)


async def release(request):
    gates[request.path_params["name"]].set()
    return JSONResponse({})


def application(base):
    agents = [agent(base, name) for name in ("jsonrpc", "polled", *(() if OLD else ("rest",)))]
    app = Starlette(routes=[Route("/seen", report), Route("/release/{name}", release), *agents])

    async def guarded(scope, receive, send):
        is_open = scope["path"].startswith(("/seen", "/release")) or ".well-known" in scope["path"]
        headers, answer = Headers(scope=scope), app
        if "X-Busy" in headers:
            answer = JSONResponse({"error": "Busy."}, 429, {"Retry-After": headers["X-Busy"]})
        elif not is_open and headers.get("X-API-Key") != KEY:
            answer = JSONResponse({"error": "No key."}, 401)
        await answer(scope, receive, send)

    return guarded


if __name__ == "__main__":
    port = int(sys.argv[1])
    uvicorn.run(application(f"http://127.0.0.1:{port}"), port=port, log_level="warning", lifespan="off")
