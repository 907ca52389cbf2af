"""A config is a cursor on its task's log, so an event that is owed needs no row. An attempt is a record for people."""

from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from a2a_platform.tenants.vault import SealedTextField
from tasks.models.task import UNCHECKED, Task

MAX_NAME_LENGTH = 255
MAX_URL_LENGTH = 2048
# The cursor of a config that is called no more. No head ever passes it.
STOPPED = 2**31 - 1


class PushConfig(models.Model):
    task = models.ForeignKey(Task, models.CASCADE, related_name="push_configs", **UNCHECKED)
    tenant = models.ForeignKey("tenants.Tenant", models.DO_NOTHING, related_name="+", **UNCHECKED)
    # The id that the caller knows it by.
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    url = models.CharField(max_length=MAX_URL_LENGTH)
    scheme = models.CharField(max_length=16)
    # The token and the credentials, as a JSON list.
    secrets = SealedTextField(null=True)
    # The version of A2A that it was made in, and that its bodies are in.
    version = models.CharField(max_length=8)
    states_only = models.BooleanField()
    # Stands for the tenant and the URL without its query: calls in one lane take turns.
    lane = models.BigIntegerField()
    # The person on whose consent it was made. No foreign key, since the number must outlast their account.
    user_id = models.BigIntegerField(null=True)

    # The task's newest event, kept by the lifecycle funnel, and the last one that was dealt with.
    head = models.IntegerField()
    cursor = models.IntegerField()
    # How many pieces of the next event were dealt with, if it is too large for one call.
    piece = models.IntegerField(db_default=0)
    # Chunks are merged only up to here, and it stays until the cursor arrives, so a retry merges the same ones.
    horizon = models.IntegerField(db_default=0)
    # Of the next call: its failed attempts, and when it was first taken up. Times are seconds since 1970.
    failures = models.IntegerField(db_default=0)
    since = models.BigIntegerField(null=True)
    # When a worker may take it, which while one holds it is the end of that lease.
    due = models.FloatField(db_default=0)
    # A random number while a worker holds it, which each of that worker's writes checks. It is negated to take
    # it from the worker, whose call may still be in flight until `due`.
    lease = models.BigIntegerField(db_default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "name"], name="push_config_name")]
        indexes = [models.Index(fields=["due"], condition=Q(cursor__lt=F("head")), name="push_owed")]

    def __str__(self) -> str:
        return self.name

    @property
    def stopped(self) -> bool:
        return self.cursor == STOPPED


def owed() -> models.QuerySet[PushConfig]:
    """The configs that have calls to come."""
    return PushConfig.objects.filter(cursor__lt=F("head")).defer("secrets")


class Outcome(models.TextChoices):
    DELIVERED = "delivered", _("Delivered")
    RETRYING = "retrying", _("Failed, will be retried")
    REFUSED = "refused", _("Refused, skipped")
    EXPIRED = "expired", _("Failed for three days, skipped")
    GONE = "gone", _("Webhook stopped")
    FAILED = "failed", _("Failed when sent again")


class Attempt(models.Model):
    task = models.ForeignKey(Task, models.CASCADE, related_name="webhook_attempts", db_constraint=False)
    tenant = models.ForeignKey("tenants.Tenant", models.DO_NOTHING, related_name="+", **UNCHECKED)
    # An attempt outlives its config, so it keeps the config's name, and its URL as `redaction.server_of` shows it.
    config = models.ForeignKey(PushConfig, models.DO_NOTHING, related_name="+", **UNCHECKED)
    config_name = models.CharField(_("config"), max_length=MAX_NAME_LENGTH)
    url = models.CharField(_("URL"), max_length=200)

    event_id = models.CharField(_("event id"), max_length=80)
    # The task's state that the call announced, or "artifact".
    kind = models.CharField(_("event"), max_length=32)
    # With these four, the same body can be made again.
    first_event = models.IntegerField()
    last_event = models.IntegerField()
    piece = models.IntegerField()
    since = models.BigIntegerField()

    number = models.IntegerField(_("attempt"))
    manual = models.BooleanField(_("sent again by hand"))
    at = models.DateTimeField(_("time"))
    duration_ms = models.IntegerField(_("duration in ms"))
    status = models.IntegerField(_("HTTP status"), null=True)
    error = models.TextField(_("error"))
    outcome = models.CharField(_("outcome"), max_length=12, choices=Outcome)

    class Meta:
        verbose_name = _("webhook attempt")
        verbose_name_plural = _("webhook attempts")
        indexes = [models.Index(fields=["tenant", "at"], name="push_attempt_by_tenant")]

    def __str__(self) -> str:
        return self.event_id
