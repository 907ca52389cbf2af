"""Agents as requests meet them: looked up by URL, and remembered for a moment."""

import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from a2a_platform.db import sql
from a2a_platform.db.cache import Cache
from a2a_platform.protocol.errors import ExtensionSupportRequired
from agents import profile
from agents.models import Agent, Revision, agent_url

# Short enough that a change can wait it out. A busy agent costs a process five small queries a second.
SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class LiveAgent:
    id: int
    slug: str
    tenant_id: int
    tenant_slug: str
    revision_id: int
    url: str
    public: bool
    # Also while it is being deleted. Its tasks can be read and continued, but no new one starts.
    paused: bool
    deadline_seconds: int | None
    allowed_origins: frozenset[str]
    input_modes: frozenset[str]
    # Whether each declared extension is required, by URI.
    extensions: dict[str, bool]
    revision: Revision

    def accepts(self, media_type: str) -> bool:
        return profile.covers(self.input_modes, media_type)

    def activate(self, requested: list[str]) -> list[str]:
        """Those of the requested extensions that the agent declares."""
        if missing := [uri for uri, required in self.extensions.items() if required and uri not in requested]:
            raise ExtensionSupportRequired(f"This agent needs these in the A2A-Extensions header: {', '.join(missing)}")
        return [uri for uri in dict.fromkeys(requested) if uri in self.extensions]


# SQL, since with many agents in use nearly every batch of requests makes this query.
_SERVING = """
    SELECT agent.id, agent.slug, tenant_id, tenant.slug, revision_id, paused, closing_at
    FROM agents_agent AS agent JOIN tenants_tenant AS tenant ON tenant.id = tenant_id
    WHERE agent.deleted_at IS NULL AND tenant.deleted_at IS NULL AND
"""
_BY_NAME = f"tenant.slug {sql.among('tenants', 'text')} AND agent.slug {sql.among('slugs', 'text')}"


def live(agents: QuerySet[Agent]) -> list[LiveAgent]:
    """Blocking."""
    return _serving(f"agent.id {sql.among('ids', 'bigint')}", ids=list(agents.values_list("pk", flat=True)))


def _serving(condition: str, **parameters: Any) -> list[LiveAgent]:
    """A revision never changes, so it is read only the first time that it is met."""
    rows = sql.fetch(_SERVING + condition, **parameters)
    if len(_revisions) > _MAX_REVISIONS:
        _revisions.clear()
    known = {row[4]: _revisions.get(row[4]) for row in rows}
    if unknown := [pk for pk, revision in known.items() if revision is None]:
        read = Revision.objects.defer("config").in_bulk(unknown)
        _revisions.update(read)
        known.update(read)
    return [
        _live(pk, slug, tenant_id, tenant_slug, revision, bool(paused or closing_at))
        for pk, slug, tenant_id, tenant_slug, revision_id, paused, closing_at in rows
        if (revision := known[revision_id])
    ]


_MAX_REVISIONS = 20_000
_revisions: dict[int, Revision] = {}


@lru_cache(_MAX_REVISIONS)
def _live(pk: int, slug: str, tenant_id: int, tenant_slug: str, revision: Revision, paused: bool) -> LiveAgent:
    whole = revision.extended_profile or revision.profile
    return LiveAgent(
        id=pk,
        slug=slug,
        tenant_id=tenant_id,
        tenant_slug=tenant_slug,
        revision_id=revision.pk,
        url=agent_url(tenant_slug, slug),
        public=revision.access == Revision.Access.PUBLIC,
        paused=paused,
        deadline_seconds=revision.deadline_seconds,
        allowed_origins=frozenset(revision.allowed_origins),
        input_modes=profile.modes(revision.profile, "Input") | profile.modes(whole, "Input"),
        extensions={item["uri"]: item.get("required", False) for item in profile.extensions(whole)},
        revision=revision,
    )


def _read(names: list[tuple[str, str]]) -> dict[tuple[str, str], LiveAgent]:
    tenants, slugs = zip(*names, strict=True)
    candidates = _serving(_BY_NAME, tenants=list({*tenants}), slugs=list({*slugs}))
    return {(agent.tenant_slug, agent.slug): agent for agent in candidates}


_known: Cache[tuple[str, str], LiveAgent] = Cache(_read, seconds=SECONDS)


async def find(tenant_slug: str, agent_slug: str) -> LiveAgent | None:
    if "\0" in tenant_slug or "\0" in agent_slug:
        return None
    return await _known.get((tenant_slug, agent_slug))


def wait_for_every_process() -> None:
    """Once this transaction has committed, block until no process remembers how things were before it."""
    transaction.on_commit(lambda: time.sleep(SECONDS))
