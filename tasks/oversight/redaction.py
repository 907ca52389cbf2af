"""What members must not read in a task, although its agent's code may have written it anywhere."""

import re
from collections.abc import Iterable
from typing import Any

from a2a_platform.protocol import json
from a2a_platform.sdk.host import FILE_SCHEME
from agents.models import Credential, Secret
from tasks.models import JournalEntry

HIDDEN = "[hidden]"
# Hiding "1" or "true" everywhere would only make a log unreadable.
_MIN_LENGTH = 6
# A callback URL ends in its task, the wait's key and its secret. A file's reference is a right that never expires.
_CAPABILITIES = rf"(?<=[0-9a-f]{{12}}/[0-9a-f]{{24}}/)[\w-]+|(?<={FILE_SCHEME})[\w-]+"


class Redactor:
    """Hides callback tokens, file references and the given values in a JSON value. It cannot know one re-encoded."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        known = {value.strip() for value in values if len(value.strip()) >= _MIN_LENGTH}
        # As a traceback or a JSON string within a string spells them, too.
        spellings = {spelling for value in known for spelling in (value, repr(value)[1:-1], json.dumps(value)[1:-1])}
        self._values = sorted(spellings, key=len, reverse=True)

    @classmethod
    def of(cls, agent_id: int, task_id: str) -> "Redactor":
        """Knows the agent's secrets and credentials, and what the task's caller sent to `require_auth`."""
        values = [*Secret.objects.filter(agent=agent_id).values_list("value", flat=True)]
        values += Credential.objects.filter(agent=agent_id).values_list("value", flat=True)
        waits = JournalEntry.objects.filter(task=task_id, kind__in=("auth", "callback"))
        for token, sealed in waits.values_list("check_value", "sealed"):
            values.append(token)
            for part in json.loads(sealed)["parts"] if sealed else ():
                values += _strings([part.get(content) for content in ("text", "data", "raw", "url")])
        return cls(values)

    def __call__(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self(name): self(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self(item) for item in value]
        if not isinstance(value, str):
            return value
        for secret in self._values:
            value = value.replace(secret, HIDDEN)
        return re.sub(_CAPABILITIES, HIDDEN, value) if "/" in value or FILE_SCHEME in value else value


def _strings(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _strings(item)]
    return [value] if isinstance(value, str) else []
