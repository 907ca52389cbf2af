"""`@agent`: what a handler says about itself."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from a2a_platform.sdk.run import Run

Handler = Callable[["Run"], Awaitable[Any]]


@dataclass(frozen=True)
class Agent:
    """A handler with its card: the Agent Card fields that its author decides, in wire form."""

    handler: Handler
    card: dict[str, Any]

    def __call__(self, run: "Run") -> Awaitable[Any]:
        return self.handler(run)


def agent(
    handler: Handler | None = None,
    /,
    *,
    name: str = "",
    description: str = "",
    version: str = "1.0.0",
    input_modes: Sequence[str] = ("*/*",),
    output_modes: Sequence[str] = ("text/plain", "application/json"),
    skills: Sequence[Mapping[str, Any]] = (),
    extensions: Sequence[Mapping[str, Any]] = (),
) -> Any:
    """Make an async function an agent. The name and description default to the function's name and docstring."""

    def define(function: Handler) -> Agent:
        if not inspect.iscoroutinefunction(function):
            raise TypeError(f"@agent needs an async function, and {function.__name__} is not one.")
        title = name or function.__name__.replace("_", " ").capitalize()
        about = description or inspect.getdoc(function) or title
        own_skill = {"id": function.__name__, "name": title, "description": about, "tags": [function.__name__]}
        card: dict[str, Any] = {
            "name": title,
            "description": about,
            "version": version,
            "defaultInputModes": list(input_modes),
            "defaultOutputModes": list(output_modes),
            "skills": [dict(skill) for skill in skills] or [own_skill],
        }
        if extensions:
            card["capabilities"] = {"extensions": [dict(extension) for extension in extensions]}
        return Agent(function, card)

    return define(handler) if handler else define
