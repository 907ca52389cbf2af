"""Tasks and events as they leave the platform, with a fresh link for each stored file.

`expires` fixes when the links end, in seconds since 1970, and so makes the text the same each time.
"""

from a2a_platform.protocol import json
from a2a_platform.sdk.host import FILE_SCHEME
from tasks.files import links
from tasks.lifecycle.log import ARTIFACT, Event, Snapshot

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
    if _REFERENCE in listed:
        listed = json.dumps([links.signed(artifact, expires) for artifact in json.loads(listed)])
    return snapshot.render(history_length, "" if listed == "[]" and not artifacts else listed)


def event(item: Event, ids: str, expires: int | None = None) -> str:
    """As a StreamResponse; `ids` comes from `log.address`."""
    if item.kind == ARTIFACT and _REFERENCE in item.body:
        update = json.loads(item.body)
        item = item._replace(body=json.dumps({**update, "artifact": links.signed(update["artifact"], expires)}))
    return item.response(ids)


def reply(snapshot: Snapshot) -> str:
    """The bare Message of a task that was never announced."""
    message = json.loads(snapshot.status_message())
    del message["taskId"]
    return json.dumps(message)
