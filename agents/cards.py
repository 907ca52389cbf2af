"""An agent's card: its author's profile, plus the URLs, capabilities and security that the platform really serves."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache

from django.conf import settings
from django.utils import translation
from django.utils.http import http_date

from a2a_platform.db.cache import Cache
from a2a_platform.protocol import json
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.card_forms import for_both_versions, signed_bytes
from a2a_platform.protocol.errors import UnsupportedOperation
from a2a_platform.tenants import keys
from a2a_platform.tenants.models import IdentityProvider, Scope
from agents import profile
from agents.directory import LiveAgent
from agents.models import Agent, Revision

JWKS_PATH = "/.well-known/jwks.json"

_INTERFACES = (("JSONRPC", "1.0"), ("HTTP+JSON", "1.0"), ("JSONRPC", "0.3"))


@dataclass(frozen=True)
class Served:
    body: bytes
    etag: str
    # When this process made it, which is no earlier than its last change.
    modified: str


async def public_card(agent: LiveAgent) -> Served:
    return await _served(agent, extended=False)


async def extended_card(agent: LiveAgent) -> Struct:
    """In 1.0 form, for a caller who has been authenticated and authorised."""
    if agent.revision.extended_card is None:
        raise UnsupportedOperation("This agent has no extended card.")
    card: Struct = json.loads((await _served(agent, extended=True)).body)
    return card


def preview(agent: Agent, revision: Revision, *, extended: bool = False) -> Struct:
    """The 1.0 card that a revision gives, unsigned. Blocking. Neither argument need be saved."""
    return _card(agent.url, revision, extended, _issuers([agent.tenant_id])[agent.tenant_id])


def _issuers(tenant_ids: list[int]) -> dict[int, str]:
    """Of the provider whose access tokens each tenant accepts, or empty."""
    accepted = IdentityProvider.objects.filter(tenant__in=tenant_ids).exclude(audience="")
    return dict.fromkeys(tenant_ids, "") | dict(accepted.values_list("tenant", "issuer"))


_issuer: Cache[int, str] = Cache(_issuers, seconds=2)
_rendered: dict[tuple[int, bool, str, str], Served] = {}
_MAX_RENDERED = 5000


async def _served(agent: LiveAgent, *, extended: bool) -> Served:
    key = await keys.signing_key(agent.tenant_id)
    issuer = await _issuer.get(agent.tenant_id) or ""
    inputs = (agent.revision_id, extended, issuer, key.kid)
    served = _rendered.get(inputs)
    if served is None:
        if len(_rendered) >= _MAX_RENDERED:
            _rendered.clear()
        card = _card(agent.url, agent.revision, extended, issuer)
        # Weak, because each process makes a different signature of the same content.
        etag = f'W/"{hashlib.sha256((key.kid + json.dumps(card)).encode()).hexdigest()[:32]}"'
        card["signatures"] = [_signature(card, key, f"{settings.A2A_PUBLIC_URL}/a2a/{agent.tenant_slug}{JWKS_PATH}")]
        # Nobody names a version when asking for the public card.
        body = json.dumps(card if extended else for_both_versions(card)).encode()
        served = _rendered[inputs] = Served(body, etag, http_date())
    return served


def _signature(card: Struct, key: keys.Signer, jwks_url: str) -> Struct:
    from jwt import api_jws

    headers = {"typ": "JOSE", "kid": key.kid, "jku": jwks_url}
    protected, _, signature = api_jws.encode(signed_bytes(card), key.private_key, "ES256", headers).split(".")
    return {"protected": protected, "signature": signature}


def _card(url: str, revision: Revision, extended: bool, issuer: str) -> Struct:
    authored = (extended and revision.extended_profile) or revision.profile
    capabilities: Struct = {
        "streaming": True,
        "pushNotifications": True,
        "extendedAgentCard": revision.extended_card is not None,
    }
    if extensions := profile.extensions(authored):
        capabilities["extensions"] = extensions
    schemes = _schemes(issuer)
    card = {
        **authored,
        "supportedInterfaces": [
            {"url": url, "protocolBinding": binding, "protocolVersion": version} for binding, version in _INTERFACES
        ],
        "capabilities": capabilities,
        "securitySchemes": schemes,
    }
    if revision.access == Revision.Access.PRIVATE:
        # Any one will do. No scope is named, because a token asked for without one gets all that its client has.
        card["securityRequirements"] = [{"schemes": {name: {"list": []}}} for name in schemes]
    return card


@lru_cache(1000)
def _schemes(issuer: str) -> Struct:
    """1.0 allows one flow in a scheme, so each has a scheme of its own."""
    base = settings.A2A_PUBLIC_URL
    with translation.override(None):
        flow = {"tokenUrl": f"{base}/oauth/token/", "scopes": {scope.value: str(scope.label) for scope in Scope}}
    for_users = {**flow, "authorizationUrl": f"{base}/oauth/authorize/", "refreshUrl": flow["tokenUrl"]}

    def oauth(flows: Struct) -> Struct:
        metadata = f"{base}/.well-known/oauth-authorization-server"
        return {"oauth2SecurityScheme": {"flows": flows, "oauth2MetadataUrl": metadata}}

    schemes = {
        "oauth": oauth({"clientCredentials": flow}),
        "oauthUser": oauth({"authorizationCode": {**for_users, "pkceRequired": True}}),
        "apiKey": {"apiKeySecurityScheme": {"location": "header", "name": "X-API-Key"}},
    }
    if issuer:
        discovery = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
        schemes["openId"] = {"openIdConnectSecurityScheme": {"openIdConnectUrl": discovery}}
    return schemes
