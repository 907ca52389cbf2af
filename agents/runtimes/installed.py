"""Handlers that the operator installed beside the platform, in the modules that A2A_AGENT_MODULES lists."""

import asyncio
import logging
from importlib import import_module
from typing import Annotated

from django.conf import settings
from pydantic import Field

from a2a_platform.protocol.base import Struct
from a2a_platform.sdk import Agent
from a2a_platform.sdk.adapters import adapt
from agents.runtimes.base import ConfigError, HandlerMissing, InProcess, Place, Program, RuntimeConfig

log = logging.getLogger(__name__)


class Config(RuntimeConfig):
    handler: Annotated[str, Field(max_length=300, description="`module:name`, one of the tenant's handlers.")]


def handlers(tenant_slug: str) -> dict[str, Agent]:
    """Every handler that this tenant may register, by `module:name`."""
    found: dict[str, Agent] = {}
    for module in _modules(tenant_slug):
        try:
            members = _members(module)
        except HandlerMissing:
            continue
        found |= {f"{module}:{name}": agent for name, value in members.items() if (agent := _as_agent(value, name))}
    return found


async def card(config: Config, place: Place) -> Struct:
    try:
        return (await asyncio.to_thread(_find, config.handler, place.tenant_slug)).card
    except HandlerMissing as missing:
        raise ConfigError("handler", missing.reason) from None


async def program(config: Config, place: Place) -> Program:
    return InProcess((await asyncio.to_thread(_find, config.handler, place.tenant_slug)).handler, config)


def _modules(tenant_slug: str) -> list[str]:
    entries = (entry.partition("@") for entry in settings.A2A_AGENT_MODULES)
    return [module for module, at, only in entries if not at or only == tenant_slug]


def _find(handler: str, tenant_slug: str) -> Agent:
    """The tenant's text is only ever compared with the operator's list and looked up in one module's namespace."""
    module, colon, name = handler.partition(":")
    if not colon:
        raise HandlerMissing("Name the handler as module:name, such as my_agents:expenses.")
    if module not in _modules(tenant_slug):
        raise HandlerMissing(f"The operator has not listed the module {module!r} in A2A_AGENT_MODULES for this tenant.")
    agent = _as_agent(_members(module).get(name), name)
    if agent is None:
        raise HandlerMissing(f"The module {module!r} has no agent named {name!r}. Is it decorated with @agent?")
    return agent


def _members(module: str) -> dict[str, object]:
    try:
        namespace = vars(import_module(module))
    except (Exception, SystemExit) as error:
        log.exception("The agent module %s cannot be imported.", module)
        raise HandlerMissing(
            f"The module {module!r} cannot be imported ({type(error).__name__}). The operator's log has the details."
        ) from None
    return {name: value for name, value in namespace.items() if not name.startswith("_")}


def _as_agent(value: object, name: str) -> Agent | None:
    return value if isinstance(value, Agent) else adapt(value, name)
