"""Who is calling an agent, and whether they may. This is on the path of every request."""

import asyncio
import time
from dataclasses import replace

from django.conf import settings

from a2a_platform.protocol.errors import PermissionDenied, Unauthenticated
from a2a_platform.tenants.grants import Caller, Source, lookup
from a2a_platform.tenants.ledger import Draw, Ledger
from a2a_platform.tenants.models import Client
from a2a_platform.tenants.tokens import digest

__all__ = ["Caller", "authenticate", "authorize", "may_call"]

# Refusals count against no quota, so a flood of them is answered slowly. A 429 in their place would let anyone stop a
# tenant's clients from learning that their tokens have expired.
_REFUSALS_AT_ONCE, _REFUSALS_PER_SECOND, _FLOOD_PAUSE_SECONDS = 100, 50, 0.25
_refusals = Ledger()


async def authenticate(tenant_id: int, headers: dict[str, str]) -> Caller:
    """A credential that is unknown, expired, revoked or another tenant's gets one and the same refusal."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    token = token.strip() if scheme.lower() == "bearer" else ""
    api_key = headers.get("x-api-key", "").strip()
    if token.count(".") == 2:
        caller = await _external(tenant_id, token)
    elif token:
        # Many clients can only send a bearer token, so an API key is accepted as one.
        caller = await lookup((Source.API_KEY if token.startswith("a2a_key_") else Source.TOKEN, digest(token)))
    elif api_key:
        caller = await lookup((Source.API_KEY, digest(api_key)))
    elif scheme:
        raise Unauthenticated("Send “Authorization: Bearer” or “X-API-Key”.", headers=_challenge())
    else:
        caller = await lookup((Source.ANONYMOUS, tenant_id))
    if caller is None or caller.tenant_id != tenant_id or caller.expires <= time.time():
        await _slow_if_flooding(f"t{tenant_id}")
        raise _invalid("The credentials are unknown, expired or revoked.")
    return caller


async def authorize(caller: Caller, *, agent_slug: str, agent_url: str, public: bool, scope: str | None) -> None:
    refusal = _refusal(caller, agent_slug, agent_url, public, scope)
    if isinstance(refusal, PermissionDenied) and caller.source:
        flooding = await _slow_if_flooding(f"t{caller.tenant_id}c{caller.client_pk}")
        # The grant may be newer than this process's memory of the client.
        if not flooding and (current := await lookup(caller.source, fresh=True)):
            refusal = _refusal(replace(current, token_scopes=caller.token_scopes), agent_slug, agent_url, public, scope)
    if refusal:
        raise refusal


def may_call(caller: Caller, *, agent_slug: str, agent_url: str, public: bool) -> bool:
    """As far as this process remembers. For lists, where most answers may be no."""
    return _refusal(caller, agent_slug, agent_url, public, None) is None


async def _slow_if_flooding(account: str) -> bool:
    (drawn,) = _refusals.draw([Draw(account, _REFUSALS_PER_SECOND, _REFUSALS_AT_ONCE)])
    if not drawn.granted:
        await asyncio.sleep(_FLOOD_PAUSE_SECONDS)
    return not drawn.granted


def _refusal(
    caller: Caller, agent_slug: str, agent_url: str, public: bool, scope: str | None
) -> Unauthenticated | PermissionDenied | None:
    if caller.client_pk is None and not public:
        return Unauthenticated("This agent needs an access token or an API key.", headers=_challenge())
    if caller.resources and not any(f"{agent_url}/".startswith(f"{url.rstrip('/')}/") for url in caller.resources):
        return _invalid("The access token was issued for another resource.")
    if caller.suspended:
        return PermissionDenied("This tenant is suspended.")
    if not (public or agent_slug in caller.agents or Client.EVERY_AGENT in caller.agents):
        return PermissionDenied(
            "This client has no grant for this agent.", headers=_challenge(error="insufficient_scope")
        )
    if scope and scope not in caller.scopes:
        challenge = _challenge(error="insufficient_scope", scope=scope)
        return PermissionDenied(f"This needs the scope “{scope}”.", headers=challenge)
    return None


async def _external(tenant_id: int, token: str) -> Caller | None:
    from a2a_platform.tenants.oidc.access import caller_of

    return await caller_of(tenant_id, token)


def _invalid(message: str) -> Unauthenticated:
    return Unauthenticated(message, headers=_challenge(error="invalid_token", error_description=message))


def _challenge(**parameters: str) -> dict[str, str]:
    """RFC 6750 §3."""
    pairs = {"realm": settings.A2A_PUBLIC_URL, **parameters}
    return {"WWW-Authenticate": "Bearer " + ", ".join(f'{name}="{value}"' for name, value in pairs.items())}
