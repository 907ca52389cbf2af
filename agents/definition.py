"""What a tenant says about an agent, checked. Faults are raised as InvalidParams, each with its field's path."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from asgiref.sync import async_to_sync
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictInt, ValidationError
from pydantic.alias_generators import to_camel

from a2a_platform.protocol import json
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.errors import InvalidParams, violations
from agents import credentials, profile, runtimes
from agents.models import Agent, Revision
from agents.profile import Profile
from agents.runtimes import ConfigError, Place, RuntimeConfig

MAX_CONFIG_BYTES = 256 * 1024

_DEFAULT_PORTS = {"http": 80, "https": 443}


def _origin(text: str) -> str:
    """As a browser writes it in the Origin header."""
    if text == "*":
        return text
    parts = urlsplit(text.strip().lower().removesuffix("/"))
    if parts.path or parts.query or parts.fragment or not parts.scheme or not parts.hostname:
        raise ValueError("Input should be an origin such as https://app.example.com, or *")
    host = parts.netloc.encode("idna").decode()
    if not re.fullmatch(r"[\w.:\[\]-]+", host):
        raise ValueError("An origin's host should be one name, without wildcards or credentials")
    if parts.port == _DEFAULT_PORTS.get(parts.scheme, 0):
        host = host.rpartition(":")[0]
    return f"{parts.scheme}://{host}"


def _bounded(config: Struct) -> Struct:
    if len(json.dumps(config).encode()) > MAX_CONFIG_BYTES:
        raise ValueError(f"A config may be at most {MAX_CONFIG_BYTES // 1024} KiB")
    return config


Positive = Annotated[StrictInt, Field(ge=1, le=1_000_000_000)]
Origin = Annotated[str, Field(max_length=300), AfterValidator(_origin)]


class Definition(BaseModel):
    """An agent's settings. A revision holds each under the same name."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, extra="forbid")

    runtime: Literal["installed", "remote", "llm", "bundle"]
    config: Annotated[Struct, AfterValidator(_bounded), Field(description="The runtime's own settings.")]
    card: Profile | None = Field(None, description="Laid over the card that the runtime gives.")
    extended_card: Profile | None = Field(None, description="What only authenticated callers see.")
    access: Literal["private", "public"] = "private"
    allowed_origins: list[Origin] = Field([], max_length=100, description="The web pages that may call it.")
    max_running: Positive | None = Field(None, description="How many of its tasks may run at once.")
    deadline_seconds: Positive | None = Field(None, description="A task that is not finished by then fails.")

    def columns(self) -> Struct:
        return {
            **dict(self),
            "card": self.card.to_wire() if self.card else {},
            "extended_card": self.extended_card.to_wire() if self.extended_card else None,
        }


def of(revision: Revision) -> Struct:
    """A revision's settings as the API shows and takes them. It holds no credential."""
    return {to_camel(name): getattr(revision, name) for name in Definition.model_fields}


def checked(fields: Mapping[str, Any], current: Revision | None = None) -> Definition:
    """Each of `fields` replaces that setting of `current` whole."""
    with _within(""):
        given = {to_camel(name) if name in Definition.model_fields else name: fields[name] for name in fields}
        return Definition.model_validate({**(of(current) if current else {}), **given})


def config_of(definition: Definition, agent: Agent) -> RuntimeConfig:
    stored = agent.credentials.all() if agent.pk else ()
    with _within("config"):
        config = runtimes.named(definition.runtime).Config.model_validate(
            credentials.unsealed(definition.config, stored)
        )
        credentials.check_destinations(config)
    return config


async def ask_card(runtime: str, config: RuntimeConfig, place: Place) -> Struct:
    with _within("config"):
        card = await runtimes.named(runtime).card(config, place)
    try:
        return profile.completed(profile.of_card(card))
    except InvalidParams as error:
        raise InvalidParams("config", f"The agent's own card is not valid. {error.message}") from None


def runtime_card(runtime: str, config: RuntimeConfig, agent: Agent) -> Struct:
    """Blocks while the runtime answers, which may be over the network: call it outside any transaction."""
    return async_to_sync(ask_card)(runtime, config, place_of(agent))


def try_connection(runtime: str, config: RuntimeConfig, agent: Agent) -> str:
    test = getattr(runtimes.named(runtime), "test", None)
    if test is None:
        return f"Found “{runtime_card(runtime, config, agent)['name']}”."
    with _within("config"):
        found: str = async_to_sync(test)(config, place_of(agent))
    return found


def place_of(agent: Agent) -> Place:
    return Place(agent.tenant_id, agent.tenant.slug, agent.slug, agent.pk)


@contextmanager
def _within(parent: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        # `violations` calls the whole object "params".
        first, *rest = [(_path(parent, "" if at == "params" else at), problem) for at, problem in violations(error)]
        raise InvalidParams(*first, *rest) from None
    except ConfigError as error:
        raise InvalidParams(_path(parent, error.field), error.problem) from None
    except ImportError as error:
        raise InvalidParams("runtime", f"This runtime needs {error.name}, which is not installed here.") from None


def _path(parent: str, field: str) -> str:
    return ".".join(filter(None, (parent, field)))
