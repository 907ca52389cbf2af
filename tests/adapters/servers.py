"""Servers on loopback: a scripted model provider and a real MCP server."""

import asyncio
import json
import socket
import threading
from collections import defaultdict, deque
from contextlib import contextmanager
from dataclasses import dataclass, field

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from tests.harness import eventually


@contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(app, interface="asgi3", log_config=None, ws="none", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: server.started)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@dataclass
class Say:
    """One streamed reply: pieces of text, and then calls as (name, arguments)."""

    pieces: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    too_long: bool = False
    breaks_off: bool = False
    # The reply stalls after its text until this is set.
    gate: threading.Event | None = None


def say(*pieces, **options):
    return Say(list(pieces), **options)


def call(name, **arguments):
    return Say(calls=[(name, arguments)])


def error(status, kind="api_error", message="Sorry.", **headers):
    body = {"type": "error", "error": {"type": kind, "code": kind, "message": message}}
    return JSONResponse(body, status, {name.replace("_", "-"): value for name, value in headers.items()})


class Script:
    """What one agent's provider will reply, and what it was sent."""

    def __init__(self):
        self.replies, self.requests, self.headers = deque(), [], []

    def plan(self, *replies):
        self.replies.extend(replies)

    @property
    def last(self):
        """The newest message of the newest request, as JSON."""
        return json.dumps(self.requests[-1]["messages"][-1], ensure_ascii=False)


class ScriptedProvider:
    """Speaks OpenAI's Chat Completions and Anthropic's Messages. Every reply uses 10 tokens in and 5 out."""

    def __init__(self):
        self.scripts = defaultdict(Script)
        paths = ("/{script}/v1/chat/completions", "/{script}/v1/messages")
        routes = [Route(path, self._reply, methods=["POST"]) for path in paths]
        self.app = Starlette(routes=[*routes, Route("/cat.png", Response(b"cat", media_type="image/png"))])

    async def _reply(self, request):
        script = self.scripts[request.path_params["script"]]
        script.requests.append(await request.json())
        script.query = request.url.query
        script.headers.append(dict(request.headers))
        reply = script.replies.popleft() if script.replies else error(400, message="The script has run out.")
        if isinstance(reply, Response):
            return reply
        dialect = _anthropic if request.url.path.endswith("messages") else _openai
        return StreamingResponse(_played(reply, *dialect(reply, len(script.requests))), media_type="text/event-stream")


async def _played(reply, text, rest):
    for event in text:
        yield event
    while reply.gate and not reply.gate.is_set():
        await asyncio.sleep(0.01)
    if not reply.breaks_off:
        yield "".join(rest)


def _written(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _openai(reply, number):
    def chunk(delta=None, finish=None, **fields):
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
        body = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": choices, **fields}
        return f"data: {json.dumps(body)}\n\n"

    calls = [
        {"index": n, "id": f"c{number}{n}", "type": "function", "function": {"name": name, "arguments": _written(args)}}
        for n, (name, args) in enumerate(reply.calls)
    ]
    return [chunk({"role": "assistant"}), *(chunk({"content": piece}) for piece in reply.pieces)], [
        *(chunk({"tool_calls": [one]}) for one in calls),
        chunk({}, "length" if reply.too_long else "tool_calls" if calls else "stop"),
        chunk(usage={"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}),
        "data: [DONE]\n\n",
    ]


def _anthropic(reply, number):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    def block(index, start, deltas):
        yield event("content_block_start", index=index, content_block=start)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield event("content_block_stop", index=index)

    usage = {"input_tokens": 10, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    text, rest = [event("message_start", message=message)], []
    if reply.pieces:
        text += block(0, {"type": "text", "text": ""}, [{"type": "text_delta", "text": p} for p in reply.pieces])
    for n, (name, args) in enumerate(reply.calls, bool(reply.pieces)):
        start = {"type": "tool_use", "id": f"c{number}{n}", "name": name, "input": {}}
        rest += block(n, start, [{"type": "input_json_delta", "partial_json": _written(args)}])
    reason = "max_tokens" if reply.too_long else "tool_use" if reply.calls else "end_turn"
    ending = event("message_delta", delta={"stop_reason": reason, "stop_sequence": None}, usage={"output_tokens": 5})
    return text, [*rest, ending, event("message_stop")]


class Shop:
    """An MCP server that wants the token `shop-token`, and records its tools' calls."""

    def __init__(self):
        self.calls = []
        self.open = threading.Event()
        server = MCPServer("shop")

        @server.tool(annotations=ToolAnnotations(read_only_hint=True))
        async def price(item: str) -> str:
            """What an item costs."""
            self.calls.append(f"price {item}")
            if item == "unicorn":
                raise ToolError("No such item.")
            return f"{item} costs 3"

        @server.tool()
        async def buy(item: str) -> str:
            """Buy an item."""
            self.calls.append(f"buy {item}")
            while not self.open.is_set():
                await asyncio.sleep(0.01)
            return f"bought {item}"

        self._mcp = server.streamable_http_app()

    async def app(self, scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", b"Bearer shop-token") in scope["headers"]
        await (self._mcp if allowed else Response(status_code=401))(scope, receive, send)
