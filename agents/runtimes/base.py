"""The shape of a runtime: a module in this package, named after it, that has what `Runtime` lists."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from a2a_platform.protocol.base import Struct

if TYPE_CHECKING:
    from a2a_platform.sdk.definition import Handler


class RuntimeConfig(BaseModel):
    """A runtime's settings, or an object within them.

    A `SecretStr`, at any depth, is a credential: it is sealed apart from the revision and never shown again.
    Fields whose names end in `url`, `host` or `provider` say where the credentials beside and below them are sent,
    so changing one means entering those again.
    """

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, extra="forbid")


@dataclass(frozen=True)
class Place:
    """The agent that a config belongs to. The ids are None until it is saved."""

    tenant_id: int
    tenant_slug: str
    agent_slug: str
    agent_id: int | None = None
    revision_id: int | None = None


class ConfigError(Exception):
    """The config cannot work. The tenant sees `problem` beside `field`, a path within the config."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(problem)
        self.field = field
        self.problem = problem


class HandlerMissing(Exception):
    """A revision's code is not here. Its tasks are held until it is back, and the tenant sees `reason`."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Program(Protocol):
    """A revision, ready to run tasks."""

    @property
    def config(self) -> Any: ...

    async def execute(self, invocation: Any, host: Any) -> Any: ...


@dataclass(frozen=True)
class InProcess:
    """A program whose handler runs on the worker's own loop."""

    handler: "Handler"
    config: RuntimeConfig

    async def execute(self, invocation: Any, host: Any) -> Any:
        from a2a_platform.sdk.execution import execute

        return await execute(self.handler, invocation, host)


class Runtime(Protocol):
    """A runtime may also have:

    - `async test(config, place) -> str`, which tries the connection and says what it found, or raises ConfigError;
    - `CARD_SECONDS`, how often `card` is asked again. A card that has changed makes a new revision.
    """

    Config: type[RuntimeConfig]

    async def card(self, config: Any, place: Place) -> Struct:
        """The card that the agent gives itself, in 1.0 wire form. It is asked for before a config is saved.

        Raise ConfigError to refuse the config. What the platform decides (URLs, security, signatures) is dropped, and
        what a card requires is filled in if it is missing.
        """

    async def program(self, config: Any, place: Place) -> Program:
        """Called once per revision and process, and again when a credential is replaced. May raise HandlerMissing."""
