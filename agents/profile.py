"""A profile is the part of a card that an agent's author decides. The platform adds the rest, from what it serves."""

import re
from collections import Counter
from typing import Annotated, Any, ClassVar
from urllib.parse import urlsplit

import rfc8785
from pydantic import AfterValidator, ConfigDict, Field, StrictBool, StringConstraints, field_validator, model_validator
from pydantic.alias_generators import to_camel

from a2a_platform.protocol import json
from a2a_platform.protocol.base import Struct, WireModel
from a2a_platform.protocol.card_forms import read_card
from a2a_platform.protocol.errors import InvalidParams

MAX_NAME = 200
MAX_BYTES = 256 * 1024
# Protobuf's parsers stop at 100 messages, and each level of an extension's params takes two or three.
MAX_PARAMS_DEPTH = 16

_TOKEN = r"[A-Za-z0-9][\w!#$&^.+-]*"
_MEDIA_TYPE = re.compile(rf"(\*/\*|{_TOKEN}/(\*|{_TOKEN}))(\s*;[ -~]*)?", re.ASCII)
# The SDKs' early samples wrote these in place of media types, and many cards still do.
_MODE_WORDS = {"text": "text/plain", "json": "application/json", "data": "application/json", "file": "*/*"}
_MODE_WORDS |= {kind: f"{kind}/*" for kind in ("image", "audio", "video")}


def _media_type(mode: str) -> str:
    mode = _MODE_WORDS.get(mode.lower(), mode)
    if not _MEDIA_TYPE.fullmatch(mode):
        raise ValueError("Input should be a media type such as text/plain or image/*")
    return mode


def _web_url(url: str) -> str:
    parts = urlsplit(url)
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or not url.isprintable() or " " in url):
        raise ValueError("Input should be an http or https URL")
    return url


def _one_line(text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f]", text):
        raise ValueError("Input should be one line, without control characters")
    return text


def _uri(uri: str) -> str:
    # It travels in a comma-separated header.
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]*:[!-+\--~]+", uri):
        raise ValueError("Input should be an absolute URI without commas or spaces")
    return uri


def _signable(params: Struct) -> Struct:
    if _depth(params) > MAX_PARAMS_DEPTH:
        raise ValueError(f"Input should nest at most {MAX_PARAMS_DEPTH} levels deep")
    try:
        rfc8785.dumps(params)
    except (rfc8785.CanonicalizationError, UnicodeError) as error:
        raise ValueError(f"A signed card cannot carry this: {error}") from None
    return params


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _distinct(field: str) -> AfterValidator:
    def check(items: list[Any]) -> list[Any]:
        for value, count in Counter(getattr(item, field) for item in items).items():
            if count > 1:
                raise ValueError(f"The {field} {value!r} is used twice")
        return items

    return AfterValidator(check)


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Name = Annotated[Text, Field(max_length=MAX_NAME), AfterValidator(_one_line)]
WebUrl = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(_web_url)]
Modes = Annotated[list[Annotated[Text, AfterValidator(_media_type)]], Field(max_length=100)]


class Authored(WireModel):
    """An unknown field is a typing mistake here, except those that the platform decides, which are dropped."""

    model_config = ConfigDict(extra="forbid")

    PLATFORMS_FIELDS: ClassVar[set[str]] = set()

    @model_validator(mode="before")
    @classmethod
    def _drop_platforms_fields(cls, value: Any) -> Any:
        return _without(cls.PLATFORMS_FIELDS, value)


def _without(fields: set[str], value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {name: item for name, item in value.items() if to_camel(name) not in fields}


class Provider(Authored):
    organization: Name
    url: Annotated[WebUrl, Field(min_length=1)]


class Extension(Authored):
    uri: Annotated[Text, Field(max_length=2000), AfterValidator(_uri)]
    description: str = ""
    required: StrictBool = False
    params: Annotated[Struct, AfterValidator(_signable)] | None = None


class Capabilities(Authored):
    extensions: Annotated[list[Extension], Field(max_length=50), _distinct("uri")] | None = None

    PLATFORMS_FIELDS = {"streaming", "pushNotifications", "extendedAgentCard", "stateTransitionHistory"}


class Skill(Authored):
    id: Name
    name: Name
    description: Text
    tags: Annotated[list[Name], Field(min_length=1, max_length=100)]
    examples: Annotated[list[Text], Field(max_length=100)] = []
    input_modes: Modes = []
    output_modes: Modes = []

    PLATFORMS_FIELDS = {"security", "securityRequirements"}


class Profile(Authored):
    """Every field is optional, because one profile is laid over another. An empty URL removes the one below."""

    name: Name | None = None
    description: Text | None = None
    version: Name | None = None
    provider: Provider | None = None
    documentation_url: WebUrl | None = None
    icon_url: WebUrl | None = None
    capabilities: Capabilities | None = None
    default_input_modes: Annotated[Modes, Field(min_length=1)] | None = None
    default_output_modes: Annotated[Modes, Field(min_length=1)] | None = None
    skills: Annotated[list[Skill], Field(min_length=1, max_length=500), _distinct("id")] | None = None

    PLATFORMS_FIELDS = {
        *("supportedInterfaces", "securitySchemes", "securityRequirements", "signatures"),
        *("url", "preferredTransport", "additionalInterfaces", "protocolVersion", "security"),
        "supportsAuthenticatedExtendedCard",
    }

    @field_validator("capabilities")
    @classmethod
    def _nothing_to_say(cls, capabilities: Capabilities | None) -> Capabilities | None:
        return capabilities if capabilities and capabilities.extensions is not None else None

    @model_validator(mode="after")
    def _bounded(self) -> "Profile":
        if len(json.dumps(self.to_wire()).encode()) > MAX_BYTES:
            raise ValueError(f"A card may be at most {MAX_BYTES // 1024} KiB")
        return self


def of_card(card: Any) -> Struct:
    """The profile in anybody's card, 1.0 or 0.3."""
    try:
        # A fault in a part that is dropped anyway is no reason to refuse a card.
        wire = read_card(_without(Profile.PLATFORMS_FIELDS, card)).to_wire()
        if skills := wire.get("skills"):
            wire["skills"] = [{"description": skill["name"], "tags": [skill["id"]], **skill} for skill in skills]
        if len(wire.get("provider", ())) < len(Provider.model_fields):
            wire.pop("provider", None)
        return Profile.from_wire(wire).to_wire()
    except InvalidParams as error:
        # A complaint about the whole object comes back under the name that JSON-RPC gives it.
        first, *rest = [("card" if field == "params" else field, problem) for field, problem in error.violations]
        raise InvalidParams(*first, *rest) from None


def completed(profile: Struct) -> Struct:
    """With every field that a card requires."""
    name = profile["name"]
    about = profile.get("description", name)
    return {
        "name": name,
        "description": about,
        "version": "1.0.0",
        "defaultInputModes": ["*/*"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "default", "name": name, "description": about, "tags": ["default"]}],
        **profile,
    }


def overlaid(below: Struct, above: Struct) -> Struct:
    return {name: value for name, value in {**below, **above}.items() if value != ""}


def extended(public: Struct, additions: Struct) -> Struct:
    """As `overlaid`, but skills and extensions join the public ones, replacing those with the same id or URI."""
    skills = {skill["id"]: skill for skill in [*public["skills"], *additions.get("skills", [])]}
    joined = {item["uri"]: item for item in [*extensions(public), *extensions(additions)]}
    return {
        **overlaid(public, additions),
        "skills": list(skills.values()),
        "capabilities": {"extensions": list(joined.values())},
    }


def extensions(profile: Struct) -> list[Struct]:
    found: list[Struct] = profile.get("capabilities", {}).get("extensions", [])
    return found


def modes(profile: Struct, direction: str) -> frozenset[str]:
    """Every media type that the agent or one of its skills has as "Input" or "Output"."""
    of_skills = (mode for skill in profile["skills"] for mode in skill.get(f"{direction.lower()}Modes", ()))
    return frozenset(map(essence, (*profile[f"default{direction}Modes"], *of_skills)))


def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def covers(patterns: frozenset[str], media_type: str) -> bool:
    media_type = essence(media_type)
    return "*/*" in patterns or media_type in patterns or f"{media_type.partition('/')[0]}/*" in patterns
