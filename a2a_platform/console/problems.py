"""The ways in which the platform's functions refuse what they are given, in one form and in the reader's language.

Many of those texts come from code that knows no Django, from Pydantic, or from a worker that stored them long before
anyone read them. So they are translated here, as finished sentences, by each language's problems.toml.
"""

import re
import tomllib
from functools import cache
from pathlib import Path

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.translation import get_language

from a2a_platform.protocol.errors import A2AError, InvalidParams

REFUSALS = (ValidationError, A2AError)

# Anything longer is mostly someone else's words, and slow to match.
_LONGEST = 600


def problems_of(refusal: ValidationError | A2AError) -> list[tuple[str, str]]:
    """Each with its field's path, such as `card.skills[0].id`, which is empty where no one field is at fault."""
    return [(path, translated(problem)) for path, problem in _listed(refusal)]


def translated(problem: str) -> str:
    for pattern, wording in _catalogue(get_language()) if len(problem) <= _LONGEST else ():
        if found := pattern.fullmatch(problem):
            return wording.format(*map(translated, found.groups()))
    return problem


def wordings(language: str) -> dict[str, str]:
    path = Path(__file__).parent / "locale" / language / "problems.toml"
    groups = tomllib.loads(path.read_text("utf-8")) if path.exists() else {}
    return {english: wording for group in groups.values() for english, wording in group.items()}


@cache
def _catalogue(language: str) -> list[tuple[re.Pattern[str], str]]:
    """The longest, and so the most particular, come first."""
    entries = sorted(wordings(language).items(), key=lambda entry: -len(entry[0]))
    return [(_pattern(english), wording) for english, wording in entries]


def _pattern(english: str) -> re.Pattern[str]:
    """A gap at the start stops at the first separator, or it would swallow a field's path."""
    opening = r"((?:(?!; ).)+?)" if english.startswith("{}; ") else r"((?:(?![:;] ).)+?)"
    pattern = re.escape(english).replace(r"\{\}", opening, english.startswith("{}")).replace(r"\{\}", "(.+?)")
    return re.compile(pattern, re.DOTALL)


def _listed(refusal: ValidationError | A2AError) -> list[tuple[str, str]]:
    if isinstance(refusal, InvalidParams):
        return list(refusal.violations)
    if isinstance(refusal, A2AError):
        return [("", refusal.message)]
    found = refusal.message_dict if hasattr(refusal, "error_dict") else {"": refusal.messages}
    return [(name.replace(NON_FIELD_ERRORS, ""), problem) for name, problems in found.items() for problem in problems]
