"""The shape of an A2A operation. Each is written once; the bindings only translate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from a2a_platform.protocol.requests import Request
from tasks.endpoints.access import Access


@dataclass(frozen=True, slots=True)
class Operation:
    """`run` is a coroutine function that returns the result's JSON or, if it `streams`, a generator of frames."""

    request: type[Request]
    scope: str | None
    run: Callable[[Access, Any], Any]
    streams: bool = False
