"""What members must not read in a task, although its agent's code may have written it anywhere."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlsplit

from a2a_platform.protocol import json
from a2a_platform.sdk.host import FILE_SCHEME
from agents.models import Credential, Secret
from tasks.models import JournalEntry

HIDDEN = "[hidden]"
# Hiding "1" or "true" everywhere would only make a log unreadable.
_MIN_LENGTH = 6
# A callback URL ends in its task, the wait's key and its secret. A file's reference is a right that never expires.
_CAPABILITIES = rf"(?<=[0-9a-f]{{12}}/[0-9a-f]{{24}}/)[\w-]+|(?<={FILE_SCHEME})[\w-]+"


def server_of(url: str) -> str:
    """A webhook's URL as members see it. Many services put the secret in the path, where nothing marks it as one."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}/{'…' if parts.path.strip('/') or parts.query else ''}"


class Redactor:
    """Hides callback tokens, file references and the given values in a JSON value. It cannot know one re-encoded."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        known = {value.strip() for value in values if len(value.strip()) >= _MIN_LENGTH}
        # As a traceback or a JSON string within a string spells them, too.
        spellings = {spelling for value in known for spelling in (value, repr(value)[1:-1], json.dumps(value)[1:-1])}
        # A list looks at a message while it is still JSON text.
        spellings |= {json.dumps(spelling)[1:-1] for spelling in spellings}
        self._values = sorted(spellings, key=len, reverse=True)

    @classmethod
    def of(cls, agent_id: int, task_id: str) -> "Redactor":
        return cls.of_each({task_id: agent_id})[task_id]

    @classmethod
    def of_each(cls, agent_by_task: Mapping[str, int]) -> dict[str, "Redactor"]:
        """Each knows its agent's secrets and credentials, and what its task's caller sent to `require_auth`."""
        agents = set(agent_by_task.values())
        of_agent, of_task = defaultdict[int, list[str]](list), defaultdict[str, list[str]](list)
        for model in (Secret, Credential):
            for agent_id, value in model.objects.filter(agent__in=agents).values_list("agent", "value"):
                of_agent[agent_id].append(value)
        waits = JournalEntry.objects.filter(task__in=list(agent_by_task), kind__in=("auth", "callback"))
        for task_id, token, sealed in waits.values_list("task", "check_value", "sealed"):
            of_task[task_id].append(token)
            for part in json.loads(sealed)["parts"] if sealed else ():
                of_task[task_id] += _strings([part.get(content) for content in ("text", "data", "raw", "url")])
        shared = {agent_id: cls(of_agent[agent_id]) for agent_id in agents}
        return {
            task_id: cls(of_agent[agent_id] + of_task[task_id]) if task_id in of_task else shared[agent_id]
            for task_id, agent_id in agent_by_task.items()
        }

    def start(self, text: str) -> str:
        """For text that was cut off, perhaps within a value, which then goes too."""
        text = self(text)
        starts = (text.find(secret[:_MIN_LENGTH], max(len(text) - len(secret), 0)) for secret in self._values)
        return text[: min((start for start in starts if start >= 0), default=None)]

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
