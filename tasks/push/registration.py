"""Checking a config that a caller sends, before anything is stored."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from a2a_platform import outbound
from a2a_platform.protocol import json
from a2a_platform.protocol.errors import InvalidParams, PermissionDenied
from a2a_platform.protocol.requests import TaskPushNotificationConfig
from a2a_platform.tenants.callers import Caller
from tasks.push import calls, challenge
from tasks.push.models import MAX_NAME_LENGTH, MAX_URL_LENGTH
from tasks.push.schemes import SCHEMES, header_value
from tasks.push.senders import Sender, senders

MAX_SECRET_LENGTH = 8192
_EVENT_CHOICES = {"events=status": True, "events=all": False}


@dataclass(frozen=True, slots=True)
class Prepared:
    """A valid config, as columns of PushConfig. `name` is empty if the caller gave no id."""

    tenant_id: int
    name: str
    url: str
    scheme: str
    secrets: str | None = field(repr=False)
    version: str
    states_only: bool
    lane: int
    user_id: int | None


@contextmanager
def _concerning(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, outbound.Forbidden) as error:
        raise InvalidParams(name, str(error)) from None


def _within(text: str, limit: int) -> str:
    if len(text) > limit:
        raise ValueError(f"Must be at most {limit} characters long")
    return text


async def check(caller: Caller, config: TaskPushNotificationConfig, version: str, path: str = "") -> Prepared:
    """Raises InvalidParams, naming a field below `path`."""
    with _concerning(f"{path}id"):
        if not _within(config.id, MAX_NAME_LENGTH).isprintable() or "/" in config.id:
            raise ValueError("Must not contain a slash or a control character")
    with _concerning(f"{path}token"):
        if _within(config.token, MAX_SECRET_LENGTH):
            header_value(config.token)
    given = config.authentication
    scheme = SCHEMES.get(given.scheme.lower() if given else "bearer")
    if scheme is None:
        known = ", ".join(kind.name for kind in SCHEMES.values())
        raise InvalidParams(f"{path}authentication.scheme", f"Must be one of {known}")
    credentials = given.credentials if given else ""
    secrets = json.dumps([config.token, credentials]) if config.token or credentials else None
    with _concerning(f"{path}authentication.credentials"):
        _within(credentials, MAX_SECRET_LENGTH)
        receiver = calls.Receiver.of(config.url, scheme.name, secrets, caller.owner, caller.client_pk, version)
    with _concerning(f"{path}url"):
        fragment = _within(config.url, MAX_URL_LENGTH).partition("#")[2]
        if not fragment.isprintable() or (fragment.startswith("events") and fragment not in _EVENT_CHOICES):
            raise ValueError("After # there may be events=status or events=all")
    try:
        sender = await _permitted(caller, receiver, path, fresh=False)
    except InvalidParams:
        sender = await _permitted(caller, receiver, path, fresh=True)
    if sender.require_challenge or not (caller.owner or sender.domains):
        await challenge.prove(sender, receiver, f"{path}url")
    lane = hashlib.sha256(f"{sender.id} {calls.without_query(config.url)}".encode()).digest()
    return Prepared(
        tenant_id=sender.id,
        name=config.id,
        url=config.url,
        scheme=scheme.name if given else "",
        secrets=secrets,
        version=version,
        states_only=_EVENT_CHOICES.get(fragment, False),
        lane=int.from_bytes(lane[:7]),
        user_id=caller.user_pk,
    )


async def _permitted(caller: Caller, receiver: calls.Receiver, path: str, *, fresh: bool) -> Sender:
    sender = await senders.get(caller.tenant_id, fresh=fresh)
    if sender and not fresh and not (caller.owner or sender.domains):
        sender = await senders.get(caller.tenant_id, fresh=True)
    if sender is None:
        raise PermissionDenied("This tenant is being deleted.")
    with _concerning(f"{path}authentication.credentials"):
        for url in receiver.scheme.other_urls:
            await outbound.vet_url(url, sender.slug)
    with _concerning(f"{path}url"):
        receiver.check(sender)
        await outbound.vet_url(receiver.url, sender.slug)
    return sender
