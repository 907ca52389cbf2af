"""Expiring links to stored files. A link does not give away the file's reference, which never expires."""

import time
from typing import Any

from django.conf import settings
from django.core.signing import BadSignature, Signer

from a2a_platform.protocol.ids import derived_id
from a2a_platform.sdk.host import FILE_SCHEME

LIFE_SECONDS = 3600

_HOLDERS = {"task", "statusUpdate", "artifactUpdate", "status", "message", "history", "artifact", "artifacts"}


def _signer() -> Signer:
    return Signer(salt="tasks.files", sep=".")


def file_id(reference: str) -> str:
    return derived_id(reference)


def signed(artifact: dict[str, Any], expires: int | None = None) -> dict[str, Any]:
    """The artifact or message, with links in place of its parts' references."""
    parts = []
    for part in artifact["parts"]:
        if part.get("url", "").startswith(FILE_SCHEME):
            token = _signer().sign(f"{file_id(part['url'])}.{expires or int(time.time()) + LIFE_SECONDS}")
            part = {**part, "url": f"{settings.A2A_PUBLIC_URL}/files/{token}"}
        parts.append(part)
    return {**artifact, "parts": parts}


def signed_within(wire: Any, expires: int | None = None) -> Any:
    """A task, message or stream response, with links in each of its artifacts and messages."""
    if isinstance(wire, list):
        return [signed_within(item, expires) for item in wire]
    if "parts" in wire:
        return signed(wire, expires)
    return {name: signed_within(item, expires) if name in _HOLDERS else item for name, item in wire.items()}


def opened(token: str) -> str | None:
    """The file that a link's token names, while it lasts."""
    try:
        name, expires = _signer().unsign(token).split(".")
    except BadSignature:
        return None
    return name if int(expires) > time.time() else None
