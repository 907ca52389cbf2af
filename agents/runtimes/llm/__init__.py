"""An agent with no code: instructions, a model and tools.

The modules that need the `llm` extra take seconds to import, so they are loaded on first use, in a thread.
"""

import asyncio
from importlib.util import find_spec
from typing import TYPE_CHECKING

from a2a_platform import outbound
from a2a_platform.protocol.base import Struct
from agents.runtimes.base import ConfigError, InProcess, Place, Program
from agents.runtimes.llm.config import Config

if TYPE_CHECKING:
    from agents.runtimes.llm.conversation import Assistant

__all__ = ["Config", "card", "program", "test"]

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


async def card(config: Config, place: Place) -> Struct:
    """A card is public, so it tells nothing of the instructions, the model or the tools."""
    await _check(config, place)
    name = place.agent_slug.replace("-", " ").capitalize()
    about = "Answers with a language model."
    return {
        "name": name,
        "description": about,
        "defaultInputModes": ["text/*", "application/json", *IMAGE_TYPES],
        "defaultOutputModes": ["application/json" if config.output_schema else "text/plain"],
        "skills": [{"id": "answer", "name": name, "description": about, "tags": ["llm"]}],
    }


async def program(config: Config, place: Place) -> Program:
    return InProcess((await asyncio.to_thread(_assistant, config, place)).handle, config)


async def test(config: Config, place: Place) -> str:
    await _check(config, place)
    return await (await asyncio.to_thread(_assistant, config, place)).test()


def _assistant(config: Config, place: Place) -> "Assistant":
    from agents.runtimes.llm.conversation import Assistant

    return Assistant(config, place.tenant_slug)


async def _check(config: Config, place: Place) -> None:
    for package in ("pydantic_ai", "httpx2", "mcp", config.provider):
        if find_spec(package) is None:
            problem = f"This installation lacks {package}. Its operator can install a2a-platform's `llm` extra."
            raise ConfigError("provider", problem)
    urls = {f"mcpServers[{index}].url": server.url for index, server in enumerate(config.mcp_servers)}
    for field, url in {"baseUrl": config.base_url, **urls}.items():
        try:
            await outbound.vet_url(url, place.tenant_slug)
        except outbound.OutboundError as error:
            raise ConfigError(field, str(error)) from None
