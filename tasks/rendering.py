"""Tasks and events as they leave the platform, with a fresh link for each stored file.

`expires` fixes when the links end, in seconds since 1970, and so makes the text the same each time.
"""

from a2a_platform.protocol import json
from a2a_platform.sdk.host import FILE_SCHEME
from tasks.files import links
from tasks.lifecycle.log import Event, Snapshot

_REFERENCE = f'"url":"{FILE_SCHEME}'


def task(
    snapshot: Snapshot,
    history_length: int | None = None,
    *,
    artifacts: bool | None = None,
    expires: int | None = None,
) -> str:
    """`artifacts` forces that field in or out; by default it is there unless it is empty."""
    listed = "" if artifacts is False else snapshot.artifacts_json()
    return _linked(snapshot.render(history_length, "" if listed == "[]" and not artifacts else listed), expires)


def event(item: Event, ids: str, expires: int | None = None) -> str:
    """As a StreamResponse; `ids` comes from `log.address`."""
    return _linked(item.response(ids), expires)


def reply(snapshot: Snapshot) -> str:
    """The bare Message of a task that was never announced."""
    message = json.loads(snapshot.status_message())
    del message["taskId"]
    return _linked(json.dumps(message), None)


def _linked(document: str, expires: int | None) -> str:
    return json.dumps(links.signed_within(json.loads(document), expires)) if _REFERENCE in document else document
