"""MCP servers over Streamable HTTP. Each exchange has its own session, since a task may park or move in between."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client

from a2a_platform.protocol import json
from agents.runtimes.llm import http
from agents.runtimes.llm.config import McpServer

_MAX_TOOLS = 1000
_LISTING_SECONDS = 30


class ServerError(Exception):
    pass


async def list_tools(server: McpServer, tenant: str) -> list[dict[str, Any]]:
    """The tools that the tenant offers, as plain data for the journal."""
    found: list[types.Tool] = []
    async with _session(server, tenant, min(server.timeout_seconds, _LISTING_SECONDS)) as client:
        cursor = None
        while len(found) <= _MAX_TOOLS:
            page = await client.list_tools(cursor=cursor)
            found += page.tools
            if not (cursor := page.next_cursor):
                break
    if len(found) > _MAX_TOOLS:
        raise ServerError(f"The server has more than {_MAX_TOOLS} tools.")
    if missing := set(server.tools) - {tool.name for tool in found}:
        raise ServerError(f"The server has no tool named {min(missing)!r}.")
    return [
        {
            "name": tool.name,
            "description": tool.description or "",
            "schema": tool.input_schema,
            "repeatable": bool((hints := tool.annotations) and (hints.read_only_hint or hints.idempotent_hint)),
        }
        for tool in found
        if not server.tools or tool.name in server.tools
    ]


async def call_tool(server: McpServer, tenant: str, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
    """The result as text, and whether the tool reported an error."""
    async with _session(server, tenant, server.timeout_seconds) as client:
        result = await client.call_tool(name, arguments)
    text = "\n".join(map(_text_of, result.content))
    if not text and result.structured_content is not None:
        text = json.dumps(result.structured_content)
    return text, bool(result.is_error)


def _text_of(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return f"{block.name}: {block.uri}"
    if isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.TextResourceContents):
        return block.resource.text
    return f"[{block.type} content, which is not shown]"


@asynccontextmanager
async def _session(server: McpServer, tenant: str, seconds: float) -> AsyncIterator[Client]:
    headers = http.revealed(server.headers)
    if server.token:
        headers.setdefault("authorization", f"Bearer {server.token.get_secret_value()}")
    statuses: list[int] = []

    async def note(response: httpx2.Response) -> None:
        statuses.append(response.status_code)

    try:
        async with asyncio.timeout(seconds), http.client_for(server.url, tenant, headers) as guarded:
            guarded.event_hooks["response"].append(note)
            transport = streamable_http_client(server.url, http_client=guarded)
            # Validating a result would run the server's own schema, patterns and references included, on our loop.
            async with Client(transport, validate_tool_results=False) as client:
                yield client
    except Exception as error:
        # The library reports every HTTP status in the same words.
        status = f" (HTTP {statuses[-1]})" if statuses and statuses[-1] >= 300 else ""
        raise ServerError(http.report(error, headers) + status) from None
