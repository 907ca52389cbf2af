"""Totals that the meter keeps, so that neither a report nor a quota has to add up the tasks."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from a2a_platform.db.fields import IdField


class Usage(models.Model):
    """Counted on the day, in UTC, on which each task began. It outlives the tasks, and their agent."""

    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="usage", db_index=False)
    day = models.DateField(_("day"))
    agent = models.CharField(_("agent"), max_length=63)
    # Empty for anonymous callers.
    client_id = models.CharField(_("client ID"), max_length=40)

    tasks = models.BigIntegerField(_("tasks"))
    completed = models.BigIntegerField(_("completed"))
    failed = models.BigIntegerField(_("failed"))
    canceled = models.BigIntegerField(_("canceled"))
    rejected = models.BigIntegerField(_("rejected"))
    bytes = models.BigIntegerField(_("bytes"))
    input_tokens = models.BigIntegerField(_("input tokens"))
    output_tokens = models.BigIntegerField(_("output tokens"))

    class Meta:
        verbose_name = verbose_name_plural = _("usage")
        constraints = [models.UniqueConstraint(fields=["tenant", "day", "agent", "client_id"], name="usage_once")]


class Stored(models.Model):
    """The bytes that one client's metered tasks take up now."""

    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="+", db_index=False)
    # 0 for anonymous callers.
    client_pk = models.BigIntegerField()
    bytes = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "client_pk"], name="stored_once")]


class Unfinished(models.Model):
    """What has been counted of a task that can still grow."""

    task_id = IdField(primary_key=True)
    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="+")
    agent = models.CharField(max_length=63)
    version = models.IntegerField()
    bytes = models.BigIntegerField()
    input_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()


class Progress(models.Model):
    """The meter's one row. Every task made up to `until` has been counted. Whoever changes the totals locks it."""

    until = models.DateTimeField()


class Chore(models.Model):
    """When some worker should next do a periodic job."""

    name = models.CharField(primary_key=True, max_length=30)
    due = models.DateTimeField()
