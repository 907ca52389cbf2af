"""What a model may call: MCP tools, the tenant's agents, and the caller."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from pydantic_ai.messages import ToolCallPart, ToolReturnPart
from pydantic_ai.tools import ToolDefinition

from a2a_platform.protocol import json
from a2a_platform.sdk import CallFailed, Failed, Message, Part, Run, StepInterrupted
from agents.runtimes.llm import mcp_servers
from agents.runtimes.llm.config import Config, McpServer
from agents.runtimes.llm.prompt import answer_of, as_text

MAX_CALLS_AT_ONCE = 32
MAX_RESULT_CHARACTERS = 100_000

_YES = frozenset({"yes", "y", "ok", "approve", "approved", "true"})
_UNKNOWN = "It may or may not have taken effect. Do not call it again without checking."

Outcome = Literal["success", "failed", "denied"]
Result = tuple[str, Outcome]


@dataclass(frozen=True)
class _Tool:
    definition: ToolDefinition
    # Takes the call's name in the journal, and its arguments.
    use: Callable[[str, dict[str, Any]], Awaitable[Result]]
    approval: bool = False
    asks: bool = False


def returned(call: ToolCallPart, text: str, outcome: Outcome) -> ToolReturnPart:
    return ToolReturnPart(call.tool_name, text, call.tool_call_id, outcome=outcome)


def arguments_of(call: ToolCallPart) -> dict[str, Any] | None:
    """None unless the model wrote a JSON object."""
    try:
        arguments = json.parse(call.args if isinstance(call.args, str) and call.args else json.dumps(call.args or {}))
    except ValueError:
        return None
    return arguments if isinstance(arguments, dict) else None


class Toolbox:
    def __init__(self, run: Run, config: Config, tenant: str, reserved: str) -> None:
        self._run = run
        self._config = config
        self._tenant = tenant
        self._reserved = reserved
        self._tools: dict[str, _Tool] = {}

    async def open(self) -> list[ToolDefinition]:
        if self._config.ask_caller:
            about = "Ask the user a question and wait for the answer, when you cannot go on without it."
            self._add("ask_caller", about, _takes("question"), self._ask, asks=True)
        for other in self._config.agents:
            use = partial(self._delegate, other.agent)
            self._add(f"agent_{other.agent}", other.description, _takes("message"), use, approval=other.approval)
        servers = self._config.mcp_servers
        for server, listed in zip(servers, await asyncio.gather(*map(self._list, servers)), strict=True):
            for tool in listed:
                approval = server.approval and tool["name"] not in server.without_approval
                call = partial(self._call, server, tool)
                self._add(f"{server.name}_{tool['name']}", tool["description"], tool["schema"], call, approval=approval)
        return [tool.definition for tool in self._tools.values()]

    async def use(self, turn: int, calls: list[ToolCallPart]) -> list[ToolReturnPart]:
        """The caller is asked about one call at a time. Then the calls that may go ahead run together."""
        results: dict[int, Result] = {}
        ready: dict[int, Callable[[], Awaitable[Result]]] = {}
        for index, call in enumerate(calls):
            name = f"{turn}.{index + 1} {call.tool_name}"
            tool, arguments = self._tools.get(call.tool_name), arguments_of(call)
            if index >= MAX_CALLS_AT_ONCE:
                results[index] = f"Not run: make at most {MAX_CALLS_AT_ONCE} calls at once.", "failed"
            elif tool is None:
                results[index] = "There is no such tool.", "failed"
            elif arguments is None:
                results[index] = "The arguments must be a JSON object.", "failed"
            elif tool.asks:
                results[index] = await tool.use(name, arguments)
            elif tool.approval and (refusal := await self._refusal(name, call.tool_name, arguments)):
                results[index] = refusal, "denied"
            else:
                ready[index] = partial(tool.use, name, arguments)
        if ready:
            await self._run.status(f"Using {', '.join(dict.fromkeys(calls[index].tool_name for index in ready))}")
            results.update(zip(ready, await asyncio.gather(*(use() for use in ready.values())), strict=True))
        return [returned(call, *results[index]) for index, call in enumerate(calls)]

    def _add(self, name: str, description: str, schema: dict[str, Any], use: Any, **traits: bool) -> None:
        """Providers allow a name 64 of these characters."""
        legal = re.sub(r"[^A-Za-z0-9_-]", "_", name)
        while len(legal) > 64 or legal in self._tools or legal == self._reserved:
            legal = f"{legal[:55]}_{hashlib.sha256((name + legal).encode()).hexdigest()[:8]}"
        # Strict mode would rewrite the schema, and most compatible servers do not know it.
        definition = ToolDefinition(name=legal, description=description, parameters_json_schema=schema, strict=False)
        self._tools[legal] = _Tool(definition, use, **traits)

    async def _list(self, server: McpServer) -> list[dict[str, Any]]:
        listing = partial(mcp_servers.list_tools, server, self._tenant)
        try:
            listed: list[dict[str, Any]] = await self._run.step(
                f"tools of {server.name}", listing, retries=min(self._config.retries, 2)
            )
        except mcp_servers.ServerError as error:
            self._run.log.error("The MCP server %s did not list its tools: %s", server.name, error)
            raise Failed("The agent's tools could not be reached.") from None
        return listed

    async def _refusal(self, name: str, tool: str, arguments: dict[str, Any]) -> str:
        """Empty if the caller approves."""
        question = [
            Part(text=f"May I use {tool} with {json.dumps(arguments)}? Answer yes or no."),
            Part(data={"tool": tool, "arguments": arguments}),
        ]
        answer = await self._run.ask(question, name=f"approve {name}")
        return "" if _approves(answer) else f"The user did not allow this, and said: {as_text(answer.parts)}"

    async def _ask(self, name: str, arguments: dict[str, Any]) -> Result:
        if not (question := _text_in(arguments, "question")):
            return "Give the question as text.", "failed"
        return _cut(as_text((await self._run.ask(question, name=name)).parts)), "success"

    async def _delegate(self, agent: str, name: str, arguments: dict[str, Any]) -> Result:
        if not (message := _text_in(arguments, "message")):
            return "Give the message as text.", "failed"
        try:
            return _cut(answer_of(await self._run.call(agent, message, name=name))), "success"
        except CallFailed as error:
            return _cut(str(error)), "failed"

    async def _call(self, server: McpServer, tool: dict[str, Any], name: str, arguments: dict[str, Any]) -> Result:
        async def call() -> list[Any]:
            text, is_error = await mcp_servers.call_tool(server, self._tenant, tool["name"], arguments)
            return [_cut(text), is_error]

        repeatable = tool["repeatable"]
        retries = min(self._config.retries, 2) if repeatable else 0
        try:
            text, is_error = await self._run.step(f"tool {name}", call, at_most_once=not repeatable, retries=retries)
        except (mcp_servers.ServerError, StepInterrupted) as error:
            self._run.log.warning("Tool call %s did not finish: %s", name, error)
            return f"The call did not finish. {'' if repeatable else _UNKNOWN}".strip(), "failed"
        return text, "failed" if is_error else "success"


def _takes(argument: str) -> dict[str, Any]:
    return {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}


def _text_in(arguments: dict[str, Any], name: str) -> str:
    return arguments[name] if isinstance(arguments.get(name), str) else ""


def _approves(answer: Message) -> bool:
    if answer.data is not None:
        return (answer.data.get("approved") if isinstance(answer.data, dict) else answer.data) is True
    return answer.text.strip().rstrip(".!").lower() in _YES


def _cut(text: str) -> str:
    if len(text) <= MAX_RESULT_CHARACTERS:
        return text
    return f"{text[:MAX_RESULT_CHARACTERS]}\n[cut here, of {len(text)} characters]"
