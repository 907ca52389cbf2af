"""A tenant, its signing keys and its audit log."""

import math

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from a2a_platform.db.fields import JSONTextField
from a2a_platform.tenants.vault import SealedTextField

validate_slug = RegexValidator(
    r"\A[a-z0-9]([a-z0-9_-]*[a-z0-9])?\Z",
    _("Use lower-case letters and digits, with hyphens or underscores between them."),
)
COUNT = [MinValueValidator(1), MaxValueValidator(1_000_000_000)]
BYTES = [MinValueValidator(1), MaxValueValidator(2**53)]
_DAYS = [MinValueValidator(1), MaxValueValidator(36_500)]


# The OAuth models that refer to this one descend from untyped classes.
class Tenant(models.Model):  # type: ignore[django-manager-missing]
    slug = models.CharField(_("slug"), max_length=63, unique=True, validators=[validate_slug])
    name = models.CharField(_("name"), max_length=200, blank=True)
    suspended = models.BooleanField(_("suspended"), default=False)
    # From then on it is suspended and hidden, while workers remove its data.
    deleted_at = models.DateTimeField(null=True, blank=True, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)

    # The operator's quotas. Null is unlimited.
    requests_per_second = models.IntegerField(
        _("requests per second"), null=True, blank=True, default=100, validators=COUNT
    )
    max_streams = models.IntegerField(_("open streams"), null=True, blank=True, default=1000, validators=COUNT)
    max_active_tasks = models.IntegerField(
        _("queued and running tasks"), null=True, blank=True, default=20_000, validators=COUNT
    )
    max_running = models.IntegerField(_("tasks running at once"), null=True, blank=True, default=200, validators=COUNT)
    max_stored_bytes = models.BigIntegerField(
        _("stored bytes"), null=True, blank=True, default=20 * 1024**3, validators=BYTES
    )
    # About what its audit log and its agents' revisions take up.
    record_bytes = models.BigIntegerField(default=0, editable=False)

    # The owners' settings.
    retention_days = models.IntegerField(_("days to keep finished tasks"), null=True, blank=True, validators=_DAYS)
    key_rotation_days = models.IntegerField(
        _("days between signing keys"), null=True, blank=True, default=90, validators=_DAYS
    )
    webhook_domains = models.JSONField(_("webhook domains"), default=list, blank=True)
    webhook_require_challenge = models.BooleanField(_("challenge new webhooks"), default=False)
    webhook_certificate = models.TextField(_("client certificate"), blank=True)
    webhook_certificate_key = SealedTextField(_("client certificate's key"), null=True, blank=True)
    webhook_certificate_hosts = models.JSONField(_("hosts that see the certificate"), default=list, blank=True)

    class Meta:
        verbose_name = _("tenant")
        verbose_name_plural = _("tenants")

    def __str__(self) -> str:
        return self.slug

    @property
    def max_record_bytes(self) -> float:
        """A twentieth on top of the storage quota, so that a tenant whose tasks fill that can still be managed."""
        return math.inf if self.max_stored_bytes is None else max(self.max_stored_bytes // 20, 1024**2)

    @property
    def issuer(self) -> str:
        return f"{settings.A2A_PUBLIC_URL}/a2a/{self.slug}"


class SigningKey(models.Model):
    """Published from its creation until `expires_at`. Of those whose `signs_from` has come, the latest signs."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="signing_keys")
    kid = models.CharField(max_length=64, unique=True)
    private_pem = SealedTextField()
    public_jwk = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)
    signs_from = models.DateTimeField()
    # Both are set when it gets a successor.
    signs_until = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.kid

    @property
    def state(self) -> str:
        now = timezone.now()
        if self.signs_until and self.signs_until <= now:
            return "retired"
        return "pending" if self.signs_from > now else "active"


class AuditEntry(models.Model):
    # Null for what concerns the installation, or a tenant that is gone.
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, related_name="audit_entries", db_index=False)
    at = models.DateTimeField(_("time"), default=timezone.now)
    actor = models.CharField(_("actor"), max_length=300)
    action = models.CharField(_("action"), max_length=100)
    target = models.CharField(_("target"), max_length=300)
    detail = JSONTextField(_("detail"), default=dict)

    class Meta:
        indexes = [models.Index(fields=["tenant", "-id"], name="audit_by_tenant")]
        verbose_name = _("audit entry")
        verbose_name_plural = _("audit log")

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.target}"
