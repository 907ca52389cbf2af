"""Signing a person in at their provider: the authorization code flow, with PKCE."""

import hashlib
import secrets
from base64 import b64encode
from typing import Any
from urllib.parse import quote_plus, urlencode

from django.utils.http import urlsafe_base64_encode

from a2a_platform.tenants.models import IdentityProvider
from a2a_platform.tenants.oidc import discovery
from a2a_platform.tenants.oidc.discovery import BadToken, Issuer, ProviderError


def begin(provider: IdentityProvider) -> tuple[str, dict[str, str]]:
    """Where to send the person, and what to keep in their session for `finish`."""
    issuer = _issuer(provider)
    endpoint = str(discovery.wait_for(issuer.tenant_slug, issuer.published()).document.get("authorization_endpoint"))
    if not (endpoint.startswith(("https://", "http://")) and endpoint.isprintable() and len(endpoint) < 1000):
        raise ProviderError("The provider's configuration has no usable authorization_endpoint.")
    kept = {name: secrets.token_urlsafe(32) for name in ("state", "nonce", "verifier")}
    query = {
        "response_type": "code",
        "client_id": provider.client_id,
        "redirect_uri": provider.redirect_uri,
        "scope": provider.scopes,
        "state": kept["state"],
        "nonce": kept["nonce"],
        "code_challenge": urlsafe_base64_encode(hashlib.sha256(kept["verifier"].encode()).digest()),
        "code_challenge_method": "S256",
    }
    return f"{endpoint}{'&' if '?' in endpoint else '?'}{urlencode(query)}", kept


def finish(provider: IdentityProvider, code: str, kept: dict[str, str]) -> dict[str, Any]:
    """The person's claims. Raises ProviderError."""
    issuer = _issuer(provider)
    form = {
        "grant_type": "authorization_code",
        "code": code,
        "redirect_uri": provider.redirect_uri,
        "code_verifier": kept["verifier"],
    }
    return discovery.wait_for(issuer.tenant_slug, _claims(issuer, provider, form, kept["nonce"]))


def _issuer(provider: IdentityProvider) -> Issuer:
    return discovery.issuer(provider.tenant.slug if provider.tenant else "", provider.issuer)


async def _claims(issuer: Issuer, provider: IdentityProvider, form: dict[str, str], nonce: str) -> dict[str, Any]:
    document = (await issuer.published()).document
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
    methods = document.get("token_endpoint_auth_methods_supported", "client_secret_basic")
    if not provider.client_secret:
        form["client_id"] = provider.client_id
    elif "client_secret_basic" in str(methods):
        pair = f"{quote_plus(provider.client_id)}:{quote_plus(provider.client_secret)}"
        headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
    else:
        form |= {"client_id": provider.client_id, "client_secret": provider.client_secret}
    answer = await issuer.call("POST", document.get("token_endpoint"), headers=headers, body=urlencode(form).encode())
    try:
        claims = await issuer.verify(str(answer.get("id_token")), provider.client_id)
    except BadToken as error:
        raise ProviderError(f"The provider's ID token was refused: {error}") from None
    if claims.get("nonce") != nonce or claims.get("azp", provider.client_id) != provider.client_id:
        raise ProviderError("The provider's ID token is for another sign-in.")
    # Some providers keep groups out of the ID token.
    if provider.group_roles and not groups_in(claims, provider.groups_claim) and "userinfo_endpoint" in document:
        bearer = {"Authorization": f"Bearer {answer.get('access_token')}"}
        more = await issuer.call("GET", document["userinfo_endpoint"], headers=bearer)
        if more.get("sub") == claims["sub"]:
            return {**more, **claims}
    return claims


def groups_in(claims: dict[str, Any], name: str) -> list[str]:
    """`name` is a claim's, or a dotted path such as Keycloak's `realm_access.roles`."""
    found: Any = claims
    for step in [name] if name in claims else name.split("."):
        found = found.get(step) if isinstance(found, dict) else None
    groups = found if isinstance(found, list) else [found]
    # JSON can spell half a surrogate pair, which no database stores.
    return [group.encode(errors="replace").decode() for group in groups if isinstance(group, str)]
