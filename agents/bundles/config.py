"""The settings of an agent that is a bundle."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, StrictInt

from a2a_platform.outbound import Forbidden
from a2a_platform.outbound.addresses import normal_host
from agents.runtimes.base import RuntimeConfig


def _pattern(text: str) -> str:
    found = re.fullmatch(r"\*|(\*\.)?([\w.-]+|\[[\da-f:]+\])(:[1-9]\d{0,4})?", text.strip().lower())
    try:
        if found:
            return "*" if not found[2] else f"{found[1] or ''}{normal_host(found[2])}{found[3] or ''}"
    except Forbidden:
        pass
    raise ValueError("Input should be a host such as api.example.com, *.example.com or example.com:8443, or *")


class Config(RuntimeConfig):
    build: Annotated[StrictInt, Field(ge=1, lt=2**63, description="The id of one of this agent's builds.")]
    allowed_hosts: list[Annotated[str, Field(max_length=260), AfterValidator(_pattern)]] = Field(
        ["*"], max_length=200, description="The hosts that its code may call, as far as the outbound guard lets it."
    )
