"""The runtimes, by name, and the programs that they make of revisions."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass
from importlib import import_module
from typing import Any, cast

from pydantic import ValidationError

from a2a_platform.db.cache import Cache
from a2a_platform.protocol.errors import InvalidParams
from agents.runtimes.base import ConfigError, HandlerMissing, InProcess, Place, Program, Runtime, RuntimeConfig

__all__ = [
    "NAMES",
    "ConfigError",
    "HandlerMissing",
    "InProcess",
    "Place",
    "Program",
    "Runtime",
    "RuntimeConfig",
    "load",
    "named",
]

NAMES = ("installed", "remote", "llm", "bundle")

_MAX_PROGRAMS = 20_000


def named(name: str) -> Runtime:
    """Imported on first use, so that a process pays only for the runtimes that it runs."""
    if name not in NAMES:
        raise LookupError(name)
    return cast(Runtime, import_module(f"{__name__}.{name}"))


@dataclass(frozen=True)
class _Stored:
    runtime: str
    config: Any
    place: Place


def _read(revision_ids: list[int]) -> dict[int, _Stored]:
    # Not at the top: a runtime's modules are imported before Django's models are ready.
    from agents.credentials import unsealed
    from agents.models import Credential, Revision

    columns = ("pk", "runtime", "config", "agent__tenant_id", "agent__tenant__slug", "agent__slug", "agent_id")
    rows = list(Revision.objects.filter(pk__in=revision_ids).values_list(*columns))
    credentials = defaultdict(list)
    for credential in Credential.objects.filter(agent__in={row[-1] for row in rows}):
        credentials[credential.agent_id].append(credential)
    return {
        pk: _Stored(runtime, unsealed(config, credentials[agent_id]), Place(tenant_id, tenant, slug, agent_id, pk))
        for pk, runtime, config, tenant_id, tenant, slug, agent_id in rows
    }


# A revision never changes, but one of its credentials may be replaced.
_stored: Cache[int, _Stored] = Cache(_read, seconds=2)
_programs: dict[int, tuple[_Stored, asyncio.Task[Program]]] = {}


async def load(revision_id: int) -> Program:
    """For the worker's loop. Raises HandlerMissing, and tries afresh at the next call."""
    stored = await _stored.get(revision_id)
    if stored is None:
        raise HandlerMissing("The agent has been deleted.")
    known = _programs.get(revision_id)
    if known is None or (known[0] is not stored and known[0] != stored) or _failed(known[1]):
        if len(_programs) >= _MAX_PROGRAMS:
            del _programs[next(iter(_programs))]
        known = _programs[revision_id] = (stored, asyncio.create_task(_build(stored)))
    building = known[1]
    return building.result() if building.done() else await asyncio.shield(building)


def _failed(building: asyncio.Task[Program]) -> bool:
    return building.done() and (building.cancelled() or building.exception() is not None)


async def _build(stored: _Stored) -> Program:
    try:
        runtime = await asyncio.to_thread(named, stored.runtime)
        return await runtime.program(runtime.Config.model_validate(stored.config), stored.place)
    except ImportError as error:
        raise HandlerMissing(f"The {stored.runtime} runtime needs {error.name}, which is not installed here.") from None
    except ValidationError as error:
        raise HandlerMissing(f"The agent's config is no longer valid: {InvalidParams.of(error).message}") from None
    except ConfigError as error:
        raise HandlerMissing(error.problem) from None
