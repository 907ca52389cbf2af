"""Whether the caller who made a config could still make it. Asked before every call, and answered from memory."""

from typing import NamedTuple

from a2a_platform.db.cache import Cache
from a2a_platform.tenants.callers import Caller, may_call
from a2a_platform.tenants.models import Consent, IdentityProvider, Scope
from agents.models import Agent, Revision
from tasks.push.senders import SECONDS, clients
from tasks.push.store import Leased

# The one reason that is for good.
REVOKED = "Withheld: the client is revoked."


class _Agent(NamedTuple):
    slug: str
    public: bool
    deleted: bool


def _read_agents(ids: list[int]) -> dict[int, _Agent]:
    rows = Agent.objects.filter(pk__in=ids).values_list("pk", "slug", "revision__access", "deleted_at")
    return {pk: _Agent(slug, access == Revision.Access.PUBLIC, bool(deleted)) for pk, slug, access, deleted in rows}


def _read_consents(pairs: list[tuple[int, int]]) -> dict[tuple[int, int], bool]:
    client_pks, user_pks = zip(*pairs, strict=True)
    given = Consent.objects.filter(application__in=set(client_pks), user__in=set(user_pks))
    return dict.fromkeys(given.values_list("application", "user"), True)


def _read_providers(tenant_ids: list[int]) -> dict[int, bool]:
    accepting = IdentityProvider.objects.filter(tenant__in=tenant_ids).exclude(audience="")
    return dict.fromkeys(accepting.values_list("tenant__pk", flat=True), True)


_agents = Cache(_read_agents, seconds=SECONDS)
_consents = Cache(_read_consents, seconds=SECONDS)
_providers = Cache(_read_providers, seconds=SECONDS)


async def objection(config: Leased) -> str:
    """Why no call may be made, if none may. A right can be newer than this process's memory."""
    return await _objection(config, fresh=False) and await _objection(config, fresh=True)


async def _objection(config: Leased, *, fresh: bool) -> str:
    caller = Caller(config.tenant_id)
    if config.client_id:
        client = await clients.get(config.client_id, fresh=fresh)
        if client is None or client.revoked:
            return REVOKED
        if Scope.PUSH not in client.scopes:
            return "Withheld: the client no longer has the scope “push”."
        if config.user_id:
            if not await _consents.get((config.client_id, config.user_id)):
                return "Withheld: the client may no longer act for this person."
        elif ":" in config.owner and not (client.external and await _providers.get(config.tenant_id)):
            return "Withheld: the identity provider's tokens are no longer accepted for this client."
        caller = Caller(config.tenant_id, config.client_id, agents=client.agents)
    agent = await _agents.get(config.agent_id, fresh=fresh)
    # Deleting an agent drops its grants, and those who were hearing of its tasks must learn that they are cancelled.
    if agent and agent.deleted and not config.failures:
        return ""
    if not (agent and may_call(caller, agent_slug=agent.slug, agent_url="", public=agent.public)):
        return "Withheld: the caller may no longer call this agent."
    return ""
