"""A tenant's catalogue: the agents that this caller may call, by slug."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from a2a_platform.db.cache import Cache
from a2a_platform.protocol import json
from a2a_platform.protocol.base import Struct, WireModel
from a2a_platform.protocol.card_forms import CARD_PATH
from a2a_platform.tenants import callers, limits
from a2a_platform.web.consumer import HttpConsumer
from agents import directory, profile
from agents.directory import LiveAgent
from agents.discovery.well_known import tenant_ids
from agents.models import Agent, Revision

Term = Annotated[str, Field(max_length=200)]


class Search(WireModel):
    q: Term = ""
    skill: Term = ""
    tag: Term = ""
    media_type: Term = ""
    input_mode: Term = ""
    output_mode: Term = ""
    page_size: Annotated[int, Field(ge=1, le=100)] = 50
    page_token: Term = ""


@dataclass(frozen=True)
class _Index:
    """Made from the public card alone, or a search would reveal what the extended one says."""

    text: str
    skills: frozenset[str]
    tags: frozenset[str]
    inputs: frozenset[str]
    outputs: frozenset[str]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@lru_cache(20_000)
def _index(revision: Revision) -> _Index:
    card = revision.profile
    skills = card["skills"]
    words = [card["name"], card["description"], *card.get("provider", {}).values()]
    for skill in skills:
        words += [skill["id"], skill["name"], skill["description"], *skill["tags"], *skill.get("examples", ())]
    return _Index(
        text=_folded("\n".join(words)),
        skills=frozenset(_folded(skill[field]) for skill in skills for field in ("id", "name")),
        tags=frozenset(_folded(tag) for skill in skills for tag in skill["tags"]),
        inputs=profile.modes(card, "Input"),
        outputs=profile.modes(card, "Output"),
    )


def _handles(modes: frozenset[str], wanted: str) -> bool:
    """Either side may be a pattern such as `image/*`."""
    pattern = frozenset({profile.essence(wanted)})
    return not wanted or profile.covers(modes, wanted) or any(profile.covers(pattern, mode) for mode in modes)


def _matches(agent: LiveAgent, search: Search) -> bool:
    index = _index(agent.revision)
    return (
        all(word in index.text or word in agent.slug for word in _folded(search.q).split())
        and (not search.skill or _folded(search.skill) in index.skills)
        and (not search.tag or _folded(search.tag) in index.tags)
        and (_handles(index.inputs, search.media_type) or _handles(index.outputs, search.media_type))
        and _handles(index.inputs, search.input_mode)
        and _handles(index.outputs, search.output_mode)
    )


def _read(tenants: list[int]) -> dict[int, list[LiveAgent]]:
    found: dict[int, list[LiveAgent]] = {tenant: [] for tenant in tenants}
    for agent in sorted(directory.live(Agent.objects.filter(tenant__in=tenants)), key=lambda agent: agent.slug):
        if not agent.paused:
            found[agent.tenant_id].append(agent)
    return found


_agents: Cache[int, list[LiveAgent]] = Cache(_read, seconds=2, size=1000)


async def _callable(tenant_slug: str, headers: Mapping[str, str], search: Search) -> list[LiveAgent]:
    """Up to one more than a page."""
    tenant_id = await tenant_ids.get(tenant_slug)
    if tenant_id is None:
        return []
    caller = await callers.authenticate(tenant_id, dict(headers))
    await limits.count_request(caller)
    found: list[LiveAgent] = []
    for agent in await _agents.get(tenant_id) or ():
        allowed = callers.may_call(caller, agent_slug=agent.slug, agent_url=agent.url, public=agent.public)
        if allowed and agent.slug > search.page_token and _matches(agent, search):
            found.append(agent)
            if len(found) > search.page_size:
                break
    return found


def _entry(agent: LiveAgent) -> Struct:
    card = agent.revision.profile
    return {"slug": agent.slug, "url": agent.url, "cardUrl": agent.url + CARD_PATH, "public": agent.public, **card}


class Catalogue(HttpConsumer):
    async def handle(self) -> None:
        search = Search.from_wire(self.query)
        found = await _callable(self.params["tenant"], self.headers, search)
        page = found[: search.page_size]
        answer = {"agents": list(map(_entry, page)), "nextPageToken": page[-1].slug if len(found) > len(page) else ""}
        await self.respond(json.dumps(answer).encode(), headers={"Cache-Control": "no-store"})
