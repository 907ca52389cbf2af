"""Credentials in a runtime's config: sealed in rows of their own, with only a reference left in the revision."""

import re
import secrets
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import SecretStr
from pydantic_core import to_jsonable_python

from a2a_platform.protocol.base import Struct
from agents.models import Agent, Credential
from agents.runtimes.base import ConfigError, RuntimeConfig

Path = tuple[str | int, ...]
Replace = Callable[[SecretStr, Path, list[str]], Any]

_NAMES_DESTINATION = re.compile(r"(url|host|provider)$", re.IGNORECASE)


class Kept(SecretStr):
    """A stored credential that a config referred to. Being no `str`, it is refused by any field that is shown."""

    def __init__(self, credential: Credential) -> None:
        super().__init__(credential.value)
        self.credential = credential


def unsealed(config: Any, stored: Iterable[Credential]) -> Any:
    """`config` with the agent's credentials in place of its references to them."""
    by_reference = {credential.reference: credential for credential in stored}

    def walk(value: Any) -> Any:
        if isinstance(value, list):
            return [walk(item) for item in value]
        if not isinstance(value, dict):
            return value
        credential = by_reference.get(_reference(value) or "")
        return Kept(credential) if credential else {name: walk(item) for name, item in value.items()}

    return walk(config)


def check_destinations(config: RuntimeConfig) -> None:
    """Whoever may edit a config could otherwise read a credential, by sending it to a server of their own."""

    def check(secret: SecretStr, path: Path, destination: list[str]) -> None:
        if isinstance(secret, Kept) and secret.credential.destination != destination:
            field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")
            raise ConfigError(field, "Enter this credential again: the place that it is sent to has changed.")

    _replaced(config, check)


def seal(agent: Agent, config: RuntimeConfig, previous: Struct | None) -> tuple[Struct, bool]:
    """Store the credentials that were entered. Returns the config to keep, and whether one was replaced in place.

    When nothing but credentials changed, they are replaced in place, so that tasks on older revisions leave a
    revoked key behind too.
    """
    entered: list[tuple[str, str]] = []

    def as_before(secret: SecretStr, path: Path, _: list[str]) -> Struct:
        if isinstance(secret, Kept):
            return {"sealed": secret.credential.reference}
        reference = _reference(_at(previous, path)) or ""
        entered.append((reference, secret.get_secret_value()))
        return {"sealed": reference}

    def as_new(secret: SecretStr, _: Path, destination: list[str]) -> Struct:
        # A row for each use, or replacing one in place would replace the others with it.
        reference = secrets.token_hex(8)
        agent.credentials.create(reference=reference, value=secret.get_secret_value(), destination=destination)
        return {"sealed": reference}

    def kept_or_new(secret: SecretStr, path: Path, destination: list[str]) -> Struct:
        stayed = isinstance(secret, Kept) and secret.credential.reference == _reference(_at(previous, path))
        return (as_before if stayed else as_new)(secret, path, destination)

    if previous is None or _replaced(config, as_before) != previous:
        return _replaced(config, kept_or_new), False
    replaced = False
    for reference, value in entered:
        credential = agent.credentials.get(reference=reference)
        if credential.value != value:
            credential.value, replaced = value, True
            credential.save(update_fields=["value"])
    return previous, replaced


def size(config: RuntimeConfig) -> int:
    lengths: list[int] = []
    _replaced(config, lambda secret, _path, _destination: lengths.append(len(secret.get_secret_value())))
    return sum(lengths)


def _replaced(config: RuntimeConfig, replace: Replace) -> Struct:
    """The config as JSON, with whatever `replace` gives for each credential."""

    def walk(value: Any, path: Path, destination: list[str]) -> Any:
        if isinstance(value, SecretStr):
            return replace(value, path, destination)
        if isinstance(value, list | tuple):
            return [walk(item, (*path, index), destination) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return to_jsonable_python(value)
        places = (item for name, item in sorted(value.items()) if _NAMES_DESTINATION.search(name))
        here = [*destination, *(str(place) for place in places if place and not isinstance(place, SecretStr))]
        return {name: walk(item, (*path, name), here) for name, item in value.items()}

    replaced: Struct = walk(config.model_dump(by_alias=True), (), [])
    return replaced


def _reference(value: Any) -> str | None:
    is_reference = isinstance(value, dict) and len(value) == 1 and isinstance(value.get("sealed"), str)
    return value["sealed"] if is_reference else None


def _at(value: Any, path: Path) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
