"""The registry: agents, their revisions, and what is kept sealed beside them."""

from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from a2a_platform.db.fields import JSONTextField
from a2a_platform.protocol.base import Struct
from a2a_platform.tenants.vault import SealedTextField
from agents import profile


def agent_url(tenant_slug: str, agent_slug: str) -> str:
    return f"{settings.A2A_PUBLIC_URL}/a2a/{tenant_slug}/{agent_slug}"


class AgentQuerySet(models.QuerySet["Agent"]):
    def existing(self) -> "AgentQuerySet":
        return self.filter(deleted_at=None)


class Agent(models.Model):
    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="agents")
    slug = models.SlugField(max_length=63, db_index=False)
    # Null only inside the transaction that creates the agent.
    revision = models.ForeignKey("Revision", models.SET_NULL, null=True, related_name="+")
    # Copies from the current revision, for lists and for the query that claims tasks.
    name = models.CharField(max_length=profile.MAX_NAME, default="")
    max_running = models.PositiveIntegerField(null=True, blank=True)
    paused = models.BooleanField(default=False)
    # From then on it takes no new task, and it is deleted when the others have finished.
    closing_at = models.DateTimeField(null=True, blank=True)
    # From then on it is hidden and its slug is free, while workers cancel and remove its tasks.
    deleted_at = models.DateTimeField(null=True, blank=True)
    card_due_at = models.DateTimeField(null=True, blank=True, db_index=True)
    card_problem = JSONTextField(default="", blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = AgentQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "slug"], name="agent_slug_per_tenant")]

    def __str__(self) -> str:
        return self.slug

    @property
    def url(self) -> str:
        return agent_url(self.tenant.slug, self.slug)

    @property
    def current(self) -> "Revision":
        assert self.revision is not None
        return self.revision


class Revision(models.Model):
    """One state of an agent's settings, never changed afterwards."""

    class Access(models.TextChoices):
        PRIVATE = "private"
        PUBLIC = "public"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    runtime = models.CharField(max_length=30)
    # Each credential stands here as {"sealed": its Credential's reference}.
    config = JSONTextField()
    # What the runtime said of itself, then what the tenant lays over it for everyone and for authenticated callers.
    runtime_card = JSONTextField()
    card = JSONTextField(default=dict)
    extended_card = JSONTextField(null=True)
    access = models.CharField(max_length=7, choices=Access, default=Access.PRIVATE)
    allowed_origins = JSONTextField(default=list)
    max_running = models.PositiveIntegerField(null=True)
    deadline_seconds = models.PositiveIntegerField(null=True)
    author = models.CharField(max_length=300)
    note = models.CharField(max_length=200, default="")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "number"], name="revision_number_per_agent")]

    def __str__(self) -> str:
        return f"revision {self.number}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("A revision cannot be changed. Make a new one.")
        super().save(*args, **kwargs)

    @cached_property
    def profile(self) -> Struct:
        """The author's part of the public card."""
        return profile.overlaid(self.runtime_card, self.card)

    @cached_property
    def extended_profile(self) -> Struct | None:
        return None if self.extended_card is None else profile.extended(self.profile, self.extended_card)


class Secret(models.Model):
    """A value that the agent's code reads by name."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="secrets", db_index=False)
    name = models.CharField(max_length=100)
    value = SealedTextField()
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "name"], name="secret_name_per_agent")]


class Credential(models.Model):
    """A secret value from a runtime's config, and where it was given for."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="credentials")
    reference = models.CharField(max_length=32, unique=True)
    value = SealedTextField()
    destination = JSONTextField()


class HostName(models.Model):
    """A name of the agent's own. It has no effect until the operator approves it."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="host_names", db_index=False)
    name = models.CharField(max_length=253)
    created_at = models.DateTimeField(default=timezone.now)
    approved_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        # Anyone may ask for any name, so asking can neither squat on one nor reveal who has it.
        constraints = [
            models.UniqueConstraint(fields=["agent", "name"], name="host_name_per_agent"),
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(approved_at__isnull=False), name="host_name_approved_once"
            ),
        ]

    def __str__(self) -> str:
        return self.name
