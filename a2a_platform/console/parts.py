"""The parts of a message or an artifact, made fit to show. Whatever wrote them is not trusted."""

import hashlib
import json
import re
from typing import Any

from django.conf import settings
from django.utils.text import Truncator

from a2a_platform.protocol.base import Struct

# An SVG is left out because it can hold a script.
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif")

# Nothing but a token may follow, or `/files/../` would have a member's browser load any page of ours.
_STORED_PATH = r"/files/[\w-]+\.\d+\.[\w-]+"
_MOST_PARTS = 50
_MOST_CHARACTERS = 20_000


def file_key(part: Struct) -> str:
    """Names a part that carries its own bytes."""
    return hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()[:32]


def files_of(task: Struct) -> dict[str, Struct]:
    holders = [*task.get("history", []), *task.get("artifacts", []), task.get("status", {}).get("message", {})]
    return {file_key(part): part for holder in holders for part in holder.get("parts", []) if "raw" in part}


def shown(parts: list[Struct], files_url: str) -> dict[str, Any]:
    """Neighbouring pieces of text are joined, since a stream makes many."""
    pieces: list[Any] = []
    for part in parts:
        if "text" not in part:
            pieces.append(part)
        elif pieces and isinstance(pieces[-1], list):
            pieces[-1].append(part["text"])
        else:
            pieces.append([part["text"]])
    items = [_item(piece, files_url) for piece in pieces[:_MOST_PARTS]]
    return {"items": items, "cut_short": len(pieces) > _MOST_PARTS or any(item.get("cut") for item in items)}


def _item(piece: Any, files_url: str) -> dict[str, Any]:
    if isinstance(piece, list):
        return _clipped("text", "".join(piece))
    if "raw" not in piece and "url" not in piece:
        return _clipped("data", json.dumps(piece.get("data"), indent=2, ensure_ascii=False))
    url = f"{files_url}?file={file_key(piece)}" if "raw" in piece else piece["url"]
    stored = bool(re.fullmatch(re.escape(settings.A2A_PUBLIC_URL) + _STORED_PATH, url))
    ours = stored or "raw" in piece
    return {
        "name": Truncator(piece.get("filename") or (piece.get("mediaType") if ours else url) or "file").chars(200),
        "link": url.removeprefix(settings.A2A_PUBLIC_URL) if stored else url if ours or _on_the_web(url) else "",
        # Another site's image is never loaded: it would tell that site who is looking.
        "image": ours and piece.get("mediaType") in IMAGE_TYPES,
    }


def _on_the_web(url: str) -> bool:
    return url.startswith(("https://", "http://"))


def _clipped(kind: str, text: str) -> dict[str, Any]:
    return {kind: text[:_MOST_CHARACTERS], "kind": kind, "cut": len(text) > _MOST_CHARACTERS}
