"""An upload and what became of it. A revision of the `bundle` runtime names one that was built."""

from typing import Any

from django.core.files.storage import default_storage
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from a2a_platform.db.fields import JSONTextField


class Build(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued", _("queued")
        BUILDING = "building", _("building")
        DEPLOYED = "deployed", _("deployed")
        FAILED = "failed", _("failed")

    UNFINISHED = (State.QUEUED, State.BUILDING)

    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="builds", db_index=False)
    # Null for an agent's first build until that is deployed. Deleting an agent deletes its code.
    agent = models.ForeignKey("agents.Agent", models.CASCADE, null=True, blank=True, related_name="builds")
    agent_slug = models.SlugField(max_length=63, db_index=False)
    author = models.CharField(max_length=300)
    # The agent's settings that this deploy changes.
    options = JSONTextField(default=dict)
    state = models.CharField(max_length=8, choices=State, default=State.QUEUED)
    log = models.TextField(default="", blank=True)
    problem = models.TextField(default="", blank=True)
    # Names in the default storage: the files as uploaded, and with their dependencies.
    source = models.CharField(max_length=200)
    built = models.CharField(max_length=200, default="", blank=True)
    # Of both, and of the second as a worker unpacks it.
    size = models.BigIntegerField()
    # The Python and machine that its compiled packages need; empty if it has none.
    platform = models.CharField(max_length=100, default="", blank=True)
    # Set together with `built`, once the handler has been seen to start.
    card = JSONTextField(null=True, blank=True)
    revision = models.PositiveIntegerField(null=True, blank=True)
    # Only the worker that made the latest attempt may write, and it keeps the build by renewing the lease.
    attempts = models.PositiveIntegerField(default=0)
    leased_until = models.DateTimeField(null=True, blank=True)
    # The attempts whose lease ran out.
    crashes = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "agent_slug"], name="build_by_agent"),
            models.Index(fields=["state"], name="build_by_state"),
        ]

    def __str__(self) -> str:
        return f"build {self.pk} of {self.agent_slug}"

    @property
    def finished(self) -> bool:
        return self.state not in self.UNFINISHED


class UnfitWorker(models.Model):
    """A worker on which no sandbox can start. It counts only while the lease with the same id lasts."""

    id = models.CharField(primary_key=True, max_length=36)
    reason = models.TextField()

    def __str__(self) -> str:
        return f"worker {self.pk}"


@receiver(post_delete, sender=Build)
def _delete_files(instance: Build, **_: Any) -> None:
    def delete() -> None:
        for name in filter(None, (instance.source, instance.built)):
            default_storage.delete(name)

    transaction.on_commit(delete, robust=True)
