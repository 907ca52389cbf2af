"""Making clients, changing their grants, and rotating or revoking their credentials."""

from datetime import timedelta
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from oauth2_provider.validators import AllowedURIValidator

from a2a_platform.tenants import audit, changes, tokens
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import (
    AccessToken,
    AuthorizationCode,
    Client,
    Consent,
    Credential,
    RefreshToken,
    Role,
    Scope,
    Tenant,
)
from a2a_platform.tenants.quotas import CLIENT_QUOTAS

FIELDS = (
    *("name", "agents", "scopes", "reads_users", "client_type", "redirect_uris", "external_id", "webhook_audience"),
    *CLIENT_QUOTAS,
)
DEFAULT_OVERLAP = timedelta(days=1)
_PLAYGROUND_TOKEN_LIFE = timedelta(minutes=10)


class Secrets(NamedTuple):
    """Shown once. A public client has neither."""

    client_secret: str | None
    api_key: str | None


@transaction.atomic
def create_client(actor: Actor, tenant: Tenant, *, name: str, **fields: Any) -> tuple[Client, Secrets]:
    actor.require(tenant, Role.DEVELOPER)
    client = Client(tenant=tenant)
    _change(actor, client, "client.create", {"name": name, **fields})
    return client, _issue(client)


@transaction.atomic
def update_client(actor: Actor, client: Client, **fields: Any) -> Client:
    _require_live(actor, client)
    _change(actor, client, "client.update", fields)
    return client


@transaction.atomic
def rotate_secrets(actor: Actor, client: Client, overlap: timedelta = DEFAULT_OVERLAP) -> Secrets:
    """The old secret and API key work for `overlap` more. Without one they have leaked, so tokens are revoked too."""
    _require_live(actor, client)
    if client.client_type == Client.CLIENT_PUBLIC:
        raise ValidationError(_("A public client has no secrets."))
    ends = timezone.now() + overlap
    client.credentials.filter(Q(expires_at=None) | Q(expires_at__gt=ends)).update(expires_at=ends)
    if not overlap:
        revoke_tokens(application=client)
    audit.record(actor, client.tenant, "client.rotate", client, {"clientId": client.client_id, "overlapEnds": ends})
    return _issue(client)


@transaction.atomic
def revoke_client(actor: Actor, client: Client) -> None:
    """For good. Its tasks run on, and the tenant can still read them."""
    _require_changeable(actor, client)
    if client.revoked_at is None:
        client.revoked_at, client.external_id = timezone.now(), ""
        client.save(update_fields=["revoked_at", "external_id"])
        client.credentials.all().delete()
        withdraw_consent(application=client)
        audit.record(actor, client.tenant, "client.revoke", client, {"clientId": client.client_id})


def revoke_tokens(**matching: Any) -> None:
    for model in (AuthorizationCode, RefreshToken, AccessToken):
        model.objects.filter(**matching).delete()


def withdraw_consent(**matching: Any) -> None:
    """The tokens end, and so do the webhooks that were registered with them."""
    revoke_tokens(**matching)
    Consent.objects.filter(**matching).delete()


def forget_agent(tenant: Tenant, slug: str) -> None:
    """Drop the grants for a deleted agent, so that a new one of that name does not inherit them."""
    for client in tenant.clients.only("agents"):
        if slug in client.agents:
            tenant.clients.filter(pk=client.pk).update(agents=[other for other in client.agents if other != slug])


def playground_token(actor: Actor, tenant: Tenant, agent_url: str) -> str:
    """An access token for one agent, under which each member has tasks of their own."""
    actor.require(tenant, Role.DEVELOPER)
    client = tenant.clients.get_or_create(
        builtin=True, defaults={"name": "Playground", "agents": [Client.EVERY_AGENT]}
    )[0]
    if actor.user_id:
        client.consents.get_or_create(user_id=actor.user_id)
    token = tokens.mint("token")
    AccessToken.objects.create(
        application=client,
        user_id=actor.user_id,
        token_checksum=token.digest,
        scope=" ".join(Scope.values),
        resource=[agent_url],
        expires=timezone.now() + _PLAYGROUND_TOKEN_LIFE,
    )
    return token.secret


def _require_changeable(actor: Actor, client: Client) -> None:
    actor.require(client.tenant, Role.DEVELOPER)
    if client.builtin:
        raise ValidationError(_("The playground's client cannot be changed."))


def _require_live(actor: Actor, client: Client) -> None:
    _require_changeable(actor, client)
    if not Client.objects.select_for_update(no_key=True).filter(pk=client.pk, revoked_at=None).values("pk"):
        raise ValidationError(_("This client is revoked."))


def _issue(client: Client) -> Secrets:
    if client.client_type == Client.CLIENT_PUBLIC:
        return Secrets(None, None)
    minted = {kind: tokens.mint(kind) for kind in (Credential.Kind.SECRET, Credential.Kind.API_KEY)}
    Credential.objects.bulk_create(
        Credential(client=client, kind=kind, digest=one.digest, hint=one.hint) for kind, one in minted.items()
    )
    return Secrets(*(one.secret for one in minted.values()))


def _change(actor: Actor, client: Client, action: str, fields: dict[str, Any]) -> None:
    if isinstance(fields.get("redirect_uris"), list):
        fields["redirect_uris"] = " ".join(fields["redirect_uris"])
    for name in {"agents", "scopes"} & set(fields):
        fields[name] = list(dict.fromkeys(fields[name]))
    changed = changes.assign(client, fields, FIELDS)
    if problems := _problems(client, changed):
        raise ValidationError(problems)
    if changed:
        changes.save(client, changed, unique="external_id")
        audit.record(actor, client.tenant, action, client, {"clientId": client.client_id, **changed})


def _problems(client: Client, changed: dict[str, Any]) -> dict[str, str]:
    problems = {}
    if not client.name:
        problems["name"] = _("This field cannot be blank.")
    if client.pk and "client_type" in changed:
        problems["client_type"] = _("This cannot be changed. Make a new client.")
    if set(client.scopes) - set(Scope.values):
        problems["scopes"] = _("The scopes are send, read and push.")
    if named := set(changed.get("agents", ())) - {Client.EVERY_AGENT}:
        # The registry is built on this package, which therefore cannot import it.
        existing = apps.get_model("agents", "Agent").objects.filter(tenant=client.tenant, slug__in=named)
        if missing := named - set(existing.values_list("slug", flat=True)):
            problems["agents"] = _("There is no agent “%(slug)s”.") % {"slug": min(missing)}
    if not all(map(_is_safe_redirect, client.redirect_uris.split())):
        problems["redirect_uris"] = _("Use https, or http on 127.0.0.1, [::1] or localhost, and no fragment.")
    return problems


def _is_safe_redirect(uri: str) -> bool:
    try:
        AllowedURIValidator(["http", "https"], "redirect URI", allow_path=True, allow_query=True)(uri)
        parts = urlsplit(uri)
        loopback = parts.hostname in ("127.0.0.1", "::1", "localhost")
        return uri.isascii() and parts.port != 0 and "#" not in uri and (parts.scheme == "https" or loopback)
    except (ValidationError, ValueError):
        return False
