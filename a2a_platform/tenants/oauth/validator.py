"""What django-oauth-toolkit needs to know about our clients."""

import re
from base64 import b64decode
from typing import Any
from urllib.parse import unquote_plus

from django.db import transaction
from django.utils import timezone
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauthlib.common import Request
from oauthlib.oauth2.rfc6749.errors import CustomOAuth2Error

from a2a_platform.tenants import throttle
from a2a_platform.tenants.models import Client, Credential, RefreshToken, Scope
from a2a_platform.tenants.tokens import digest

TOKENS_PER_MINUTE = 600

# Reading every column of the three tables would be half the cost of a token.
_CLIENT_COLUMNS = (
    *("client_id", "client_type", "redirect_uris", "scopes", "revoked_at"),
    *("tenant__slug", "tenant__suspended", "tenant__requests_per_second"),
)
_SECRETS = (
    Credential.objects.filter(kind=Credential.Kind.SECRET)
    .select_related("client__tenant")
    .only("expires_at", *(f"client__{name}" for name in _CLIENT_COLUMNS))
)


class Validator(OAuth2Validator):
    def authenticate_client(self, request: Request, *args: Any, **kwargs: Any) -> bool:
        """A client has several secrets while it rotates them."""
        client_id, secret = presented_credentials(request.headers.get("Authorization", ""), dict(request.decoded_body))
        for found in _SECRETS.filter(digest=digest(secret)):
            current = found.expires_at is None or found.expires_at > timezone.now()
            if current and found.client.client_id == client_id and found.client.is_usable(request):
                request.client = found.client
                return True
        return False

    def get_default_scopes(self, client_id: str, request: Request, *args: Any, **kwargs: Any) -> list[str]:
        return request.client.scopes

    def validate_scopes(self, client_id: str, scopes: list[str], client: Client, request: Request, *_: Any) -> bool:
        """Clients ask for all that the card lists, so grant the part that this one has (RFC 6749 §3.3)."""
        request.scopes = [scope for scope in client.scopes if scope in scopes]
        return bool(request.scopes) and set(scopes) <= set(Scope.values)

    def save_bearer_token(self, token: dict[str, Any], request: Request, *args: Any, **kwargs: Any) -> None:
        client = request.client
        if client.tenant.requests_per_second is not None:
            who = (client.pk, request.user.pk if request.grant_type != "client_credentials" else None)
            throttle.spend(throttle.bucket("tokens", *who, burst=TOKENS_PER_MINUTE // 6, per_minute=TOKENS_PER_MINUTE))
        if request.grant_type == "client_credentials":
            super().save_bearer_token(token, request, *args, **kwargs)
            return
        with transaction.atomic():
            # The toolkit checks a refresh token before it locks it, so two refreshes that race could both succeed.
            if presented := getattr(request, "refresh_token_instance", None):
                RefreshToken.objects.select_for_update().get(pk=presented.pk, revoked=None)
            if request.grant_type == "authorization_code":
                client.consents.get_or_create(user=request.user)
            super().save_bearer_token(token, request, *args, **kwargs)

    def _validate_resource_uris(self, request: Request, resources: list[str]) -> None:
        check_resources(request.client, resources)


def check_resources(client: Client, resources: list[str]) -> None:
    """RFC 8707. A resource only ever narrows the client's grants."""
    own = re.compile(rf"{re.escape(client.tenant.issuer)}(/[\w-]+)?/?", re.ASCII)
    if not all(map(own.fullmatch, resources)):
        raise CustomOAuth2Error("invalid_target", description="A resource is the URL of one of the tenant's agents.")


def presented_credentials(authorization: str, form: Any) -> tuple[str, str]:
    """The client's id and secret, from HTTP Basic or else from the form (RFC 6749 §2.3.1)."""
    scheme, _, encoded = authorization.partition(" ")
    if scheme.lower() != "basic":
        return form.get("client_id") or "", form.get("client_secret") or ""
    try:
        client_id, _, secret = b64decode(encoded).decode().partition(":")
    except ValueError:
        return "", ""
    return unquote_plus(client_id), unquote_plus(secret)
