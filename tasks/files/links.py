"""Expiring links to stored files. A link is sealed, so it does not give away the reference, which never expires."""

import time
from datetime import timedelta
from typing import Any

from django.conf import settings

from a2a_platform.protocol.ids import is_id
from a2a_platform.sdk.host import FILE_SCHEME
from a2a_platform.tenants import vault

LIFE = timedelta(hours=1)


def file_id(reference: str) -> str | None:
    name = reference.removeprefix(FILE_SCHEME)
    return name if name != reference and is_id(name) else None


def signed(artifact: dict[str, Any], life: timedelta = LIFE) -> dict[str, Any]:
    """The artifact, with links in place of its parts' references."""
    parts = []
    for part in artifact["parts"]:
        if name := file_id(part.get("url", "")):
            token = vault.seal(f"file {name} {int(time.time() + life.total_seconds())}").rstrip("=")
            part = {**part, "url": f"{settings.A2A_PUBLIC_URL}/files/{token}"}
        parts.append(part)
    return {**artifact, "parts": parts}


def opened(token: str) -> str | None:
    """The file that a link's token names, while it lasts."""
    try:
        purpose, name, expires = vault.unseal(token + "=" * (-len(token) % 4)).split()
        return name if purpose == "file" and int(expires) > time.time() else None
    except (vault.Unreadable, ValueError):
        return None
