"""The programs that call agents, and their credentials. These replace django-oauth-toolkit's own models."""

from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from oauth2_provider import models as toolkit

from a2a_platform.tenants.models.tenant import BYTES, COUNT, Tenant
from a2a_platform.tenants.tokens import digest, new_id


class Scope(models.TextChoices):
    SEND = "send", _("Send messages and cancel tasks")
    READ = "read", _("Read and follow tasks")
    PUSH = "push", _("Manage webhooks")


def all_scopes() -> list[str]:
    return list(Scope.values)


class Client(toolkit.AbstractApplication):
    EVERY_AGENT = "*"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="clients")
    client_id = models.CharField(_("client ID"), max_length=40, unique=True, default=new_id, editable=False)
    client_type = models.CharField(
        _("client type"), max_length=32, choices=toolkit.AbstractApplication.CLIENT_TYPES, default="confidential"
    )
    # The toolkit allows one secret and one grant type. Ours are in Credential and `allows_grant_type`.
    client_secret = models.CharField(max_length=1, default="!", editable=False)
    authorization_grant_type = models.CharField(max_length=44, default="client-credentials", editable=False)

    agents = models.JSONField(_("agents"), default=list, blank=True)
    scopes = models.JSONField(_("scopes"), default=all_scopes, blank=True)
    reads_users = models.BooleanField(_("may read its users' tasks"), default=False)
    # Tokens that the tenant's own provider issued to this client id get this client's grants.
    external_id = models.CharField(_("client ID at the identity provider"), max_length=255, blank=True)
    webhook_audience = models.CharField(_("webhook audience"), max_length=500, blank=True)

    # Null is the default share of the tenant's quota.
    requests_per_second = models.IntegerField(_("requests per second"), null=True, blank=True, validators=COUNT)
    max_streams = models.IntegerField(_("open streams"), null=True, blank=True, validators=COUNT)
    max_active_tasks = models.IntegerField(_("queued and running tasks"), null=True, blank=True, validators=COUNT)
    max_stored_bytes = models.BigIntegerField(_("stored bytes"), null=True, blank=True, validators=BYTES)

    # The console's playground calls agents as this client.
    builtin = models.BooleanField(default=False, editable=False)
    last_used_at = models.DateTimeField(_("last used"), null=True, blank=True, editable=False)
    # A revoked client stays, since its tasks and usage name it.
    revoked_at = models.DateTimeField(_("revoked"), null=True, blank=True, editable=False)

    class Meta:
        verbose_name = _("client")
        verbose_name_plural = _("clients")
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "external_id"], condition=~models.Q(external_id=""), name="one_client_per_external_id"
            ),
            models.UniqueConstraint(fields=["tenant"], condition=models.Q(builtin=True), name="one_builtin_client"),
        ]

    def allows_grant_type(self, *grant_types: str) -> bool:
        if self.GRANT_AUTHORIZATION_CODE in grant_types:
            return bool(self.redirect_uris)
        return self.GRANT_CLIENT_CREDENTIALS in grant_types and self.client_type == self.CLIENT_CONFIDENTIAL

    def is_usable(self, request: object) -> bool:
        return self.revoked_at is None and not self.tenant.suspended


class Credential(models.Model):
    class Kind(models.TextChoices):
        SECRET = "secret", _("Client secret")
        API_KEY = "key", _("API key")

    client = models.ForeignKey(Client, models.CASCADE, related_name="credentials")
    kind = models.CharField(max_length=10, choices=Kind)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=8)
    created_at = models.DateTimeField(default=timezone.now)
    # Set when it is replaced.
    expires_at = models.DateTimeField(null=True)


class Consent(models.Model):
    """A person lets a client act for them. It lasts until it is withdrawn, however soon their tokens lapse."""

    # Named as on the toolkit's tokens, which are revoked along with it.
    application = models.ForeignKey(Client, models.CASCADE, related_name="consents", db_index=False)
    user = models.ForeignKey("User", models.CASCADE, related_name="consents")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["application", "user"], name="one_consent")]


class AccessToken(toolkit.AbstractAccessToken):
    class Meta:
        indexes = [models.Index(fields=["expires"], name="access_token_expiry")]


class RefreshToken(toolkit.AbstractRefreshToken):
    pass


class IDToken(toolkit.AbstractIDToken):
    """Never issued. The toolkit's access token refers to it, so the two must be in one app."""


class DigestField(models.CharField):
    """Stores and looks up the hash of whatever it is given."""

    def get_prep_value(self, value: Any) -> str:
        return digest(value)


class AuthorizationCode(toolkit.AbstractGrant):
    code = DigestField(max_length=64, unique=True)
