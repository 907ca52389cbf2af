"""Agents written for other frameworks. Each module needs its framework, so this one imports none of them."""

import inspect
import sys

from a2a_platform.sdk.definition import Agent


def adapt(value: object, name: str) -> Agent | None:
    """The agent for an official-SDK AgentExecutor, or for a class of them that needs no arguments."""
    # Whoever defined an executor has imported this module already.
    module = sys.modules.get("a2a.server.agent_execution.agent_executor")
    kind = value if isinstance(value, type) else type(value)
    if module is None or not issubclass(kind, module.AgentExecutor) or inspect.isabstract(kind):
        return None
    if value is kind:
        try:
            inspect.signature(kind).bind()
        except TypeError:
            return None

    from a2a_platform.sdk.adapters.executor import from_executor

    return from_executor(value, name=name)  # type: ignore[arg-type]
