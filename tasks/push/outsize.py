"""Bodies that are too large for a call and cannot be cut into chunks: their largest parts go as links.

A link names the part by its event and its hash, and is served from the log, so nothing more is stored.
"""

import hashlib
import time
from base64 import b64decode
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from django.conf import settings
from django.core.signing import BadSignature, Signer
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from a2a_platform.protocol import json
from a2a_platform.protocol.base import Struct
from tasks import reading
from tasks.lifecycle import log
from tasks.models import Task
from tasks.push.bodies import MAX_BYTES, Encode

_MEDIA_TYPES = {
    "text": "text/plain; charset=utf-8",
    "data": "application/json",
    "raw": "application/octet-stream",
    "url": "text/uri-list",
}
_DESCRIPTIONS = {"metadata", "description", "extensions", "referenceTaskIds"}
_LONGEST_LABEL = 1000
# No less than a link takes up, with the fields that it brings.
_LINK_BYTES = 1000
_SALT = "tasks.push.parts"


class Origin(NamedTuple):
    """The event that a body was made from or, with `whole`, the task as it then stood."""

    task_id: str
    number: int
    whole: bool
    expires: int


def fitted(body: Struct, encode: Encode, origin: Origin) -> bytes:
    """At most MAX_BYTES. Only what links cannot make room for is left out: descriptions first, then contents."""
    if len(encoded := encode(body)) <= MAX_BYTES:
        return encoded
    for reduce in (_copy, _undescribed):
        if len(encoded := _linked(reduce(body), encode, origin)) <= MAX_BYTES:
            return encoded
    return encode(_without(_undescribed(body), lambda name: name in ("artifacts", "message")))


def _linked(body: Struct, encode: Encode, origin: Origin) -> bytes:
    excess = len(encode(body)) - MAX_BYTES
    sized = [(_content(part), part) for part in _parts(body)]
    for (kind, content), part in sorted(sized, key=lambda item: -len(item[0][1])):
        if excess <= 0 or len(content) <= _LINK_BYTES:
            break
        # An update's text has been cut into chunks already, which the log does not know.
        if not (kind == "text" and "artifactUpdate" in body):
            token = Signer(salt=_SALT, sep=".").sign_object([*origin, _name(content)])
            del part[kind]
            part["url"] = f"{settings.A2A_PUBLIC_URL}/files/parts/{token}"
            part.setdefault("mediaType", _MEDIA_TYPES[kind])
            excess -= len(content) - _LINK_BYTES
    return encode(body)


def _content(part: Struct) -> tuple[str, bytes]:
    kind = next(kind for kind in _MEDIA_TYPES if kind in part)
    return kind, json.dumps(part[kind]).encode()


def _name(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _parts(wire: Any) -> Iterator[Struct]:
    if isinstance(wire, list):
        for item in wire:
            yield from _parts(item)
    elif isinstance(wire, dict):
        yield from wire.get("parts") or _parts([item for name, item in wire.items() if name != "metadata"])


def _without(wire: Any, unwanted: Callable[[str], bool], longest: int | None = None) -> Any:
    """A copy, which shares only its parts' contents and its metadata."""
    if isinstance(wire, list):
        return [_without(item, unwanted, longest) for item in wire]
    if not isinstance(wire, dict):
        return wire[:longest] if isinstance(wire, str) else wire
    return {
        name: item if name in _MEDIA_TYPES or name == "metadata" else _without(item, unwanted, longest)
        for name, item in wire.items()
        if not unwanted(name)
    }


def _copy(body: Struct) -> Any:
    return _without(body, lambda name: False)


def _undescribed(body: Struct) -> Any:
    return _without(body, _DESCRIPTIONS.__contains__, _LONGEST_LABEL)


@require_safe
def download(request: HttpRequest, token: str) -> HttpResponse:
    """Like a stored file, it is served to whoever holds the link, and only ever as a download."""
    try:
        *fields, name = Signer(salt=_SALT, sep=".").unsign_object(token)
    except BadSignature:
        raise Http404 from None
    origin = Origin(*fields)
    if origin.expires > time.time() and Task.objects.filter(id=origin.task_id, tenant__suspended=False).exists():
        for part in _parts(_source(origin)):
            kind, content = _content(part)
            if _name(content) == name:
                served = content if kind == "data" else b64decode(part[kind]) if kind == "raw" else part[kind]
                headers = {"Content-Disposition": "attachment", "Cache-Control": "private"}
                return HttpResponse(served, _MEDIA_TYPES[kind], headers=headers)
    raise Http404


def _source(origin: Origin) -> list[Struct]:
    if not origin.whole:
        return [json.loads(event.body) for event in log.read_page(origin.task_id, origin.number - 1, origin.number)]
    found = reading.read_many([reading.Wanted(origin.task_id, origin.number)])
    return [json.loads(stored.snapshot.render(0, stored.snapshot.artifacts_json())) for stored in found if stored]
