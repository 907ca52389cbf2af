"""Access tokens from a tenant's own provider. Each gets the grants of the client that it was issued to."""

from dataclasses import replace
from typing import Any

from a2a_platform.db.cache import Cache
from a2a_platform.protocol.errors import Unavailable
from a2a_platform.tenants.grants import Caller, Source, lookup, owner_of
from a2a_platform.tenants.models import IdentityProvider
from a2a_platform.tenants.oidc.discovery import BadToken, ProviderError, issuer

# RFC 9068's name, then those of OpenID Connect, Okta and Entra ID.
_CLIENT_CLAIMS = ("client_id", "azp", "cid", "appid")
_MAX_TOKEN_LENGTH = 16 * 1024


def _load(tenant_ids: list[int]) -> dict[int, tuple[str, str, str]]:
    accepting = IdentityProvider.objects.filter(tenant__in=tenant_ids).exclude(audience="")
    return {row[0]: row[1:] for row in accepting.values_list("tenant__pk", "tenant__slug", "issuer", "audience")}


_providers = Cache(_load, seconds=2)


async def caller_of(tenant_id: int, token: str) -> Caller | None:
    provider = await _providers.get(tenant_id)
    if provider is None or len(token) > _MAX_TOKEN_LENGTH:
        return None
    tenant_slug, url, audience = provider
    try:
        claims = await issuer(tenant_slug, url).verify(token, audience)
    except BadToken:
        return None
    except ProviderError:
        raise Unavailable("The identity provider's keys cannot be fetched.", headers={"Retry-After": "5"}) from None
    external_id = next((claims[name] for name in _CLIENT_CLAIMS if name in claims), None)
    if not (isinstance(external_id, str) and external_id.isprintable()):
        return None
    client = await lookup((Source.EXTERNAL, (tenant_id, external_id)))
    if client is None:
        return None
    # How providers spell the subject of a token that a client got for itself.
    for_itself = claims["sub"] in (external_id, f"{external_id}@clients") or claims.get("idtyp") == "app"
    subject = "" if for_itself else claims["sub"]
    return replace(
        client,
        subject=subject,
        owner=owner_of(client.client_id, subject),
        reads_users=client.reads_users and for_itself,
        token_scopes=client.token_scopes & _scopes(claims) or client.token_scopes,
        expires=claims["exp"],
    )


def _scopes(claims: dict[str, Any]) -> set[str]:
    named = claims.get("scope", claims.get("scp", ""))
    return set(map(str, named)) if isinstance(named, list) else set(str(named).split())
