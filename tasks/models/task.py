"""A task's row. Only `tasks.lifecycle` writes it.

Its references have no constraint in the database: checking one locks the tenant's or agent's row for every task.
"""

from typing import Any

from django.db import models
from django.db.models import Q

from a2a_platform.db.fields import IdField

MAX_CONTEXT_ID_LENGTH = 256

UNCHECKED: dict[str, Any] = {"db_constraint": False, "db_index": False}


class RunState(models.TextChoices):
    """Where the run stands, which is apart from the A2A state that callers see."""

    READY = "ready"
    LEASED = "leased"
    PARKED = "parked"
    HELD = "held"
    DONE = "done"


class Task(models.Model):
    id = IdField(primary_key=True)
    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="tasks", **UNCHECKED)
    agent = models.ForeignKey("agents.Agent", models.CASCADE, related_name="tasks", **UNCHECKED)
    revision = models.ForeignKey("agents.Revision", models.DO_NOTHING, related_name="+", **UNCHECKED)
    client = models.ForeignKey("tenants.Client", models.DO_NOTHING, null=True, related_name="+", **UNCHECKED)
    # Empty for an anonymous caller.
    owner = models.CharField(max_length=400)
    context_id = models.CharField(max_length=MAX_CONTEXT_ID_LENGTH)
    parent = models.ForeignKey("self", models.DO_NOTHING, null=True, related_name="children", **UNCHECKED)
    # The parent's wait that this task's next question or ending settles.
    parent_key = models.CharField(max_length=24)
    depth = models.IntegerField()
    # Stands for the agent, caller and first message, so that a repeated send finds this task.
    fingerprint = IdField(null=True)
    created_at = models.DateTimeField()
    # JSON text, as are the other text columns: the first message, and the rest of what the run starts from.
    message = models.TextField()
    request = models.TextField()

    state = models.CharField(max_length=32)
    status = models.TextField()
    status_at = models.DateTimeField()
    # The number of the newest event. Event 1 is the task's creation, and this row is its only record.
    head = models.IntegerField()
    # Until it is announced no caller sees the task, and a Reply can still take its place.
    announced = models.BooleanField()
    # The messages after the first, one per line. Written when the task ends, like its Artifact rows.
    history = models.TextField()
    # The journal key of the open question, if there is one.
    question = models.CharField(max_length=24)

    run_state = models.CharField(max_length=8, choices=RunState)
    worker = models.CharField(max_length=36)
    # Rises whenever the task changes hands, and every write by a run checks it.
    fence = models.IntegerField()
    # Rises with every write, so that a worker can save what it remembers without reading first.
    version = models.IntegerField()
    # Names the run's last commit, in case its answer was lost.
    last_commit = models.CharField(max_length=32)
    # Counts settled waits. A run parks only if it has seen them all.
    wakes = models.IntegerField()
    # Leases that expired since the task last made progress.
    strikes = models.IntegerField()
    # When it became ready or, if it is parked or held, when it will.
    wake_at = models.DateTimeField(null=True)
    deadline_at = models.DateTimeField(null=True)
    held_reason = models.TextField()

    # The channels of the web processes that follow it.
    listeners = models.TextField()
    has_push = models.BooleanField()
    has_cleanup = models.BooleanField()
    has_children = models.BooleanField()
    # Its parent has yet to hear from it, or its children to be cancelled.
    owes_family = models.BooleanField()

    # Bytes stored in all, in its messages and events, and in its log lines.
    size = models.BigIntegerField()
    inline_size = models.BigIntegerField()
    log_size = models.IntegerField()
    input_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["agent", "owner", "status_at"], condition=Q(announced=True), name="task_listing"),
            models.Index(
                fields=["agent", "owner", "state", "status_at"], condition=Q(announced=True), name="task_by_state"
            ),
            models.Index(fields=["agent", "context_id"], name="task_by_context"),
            models.Index(fields=["tenant", "created_at"], name="task_by_tenant"),
            models.Index(fields=["agent", "created_at"], name="task_by_agent"),
            models.Index(
                fields=["tenant", "state", "created_at"],
                condition=~Q(state="TASK_STATE_COMPLETED"),
                name="task_not_completed",
            ),
            models.Index(fields=["parent"], condition=Q(parent__isnull=False), name="task_children"),
            models.Index(fields=["agent", "wake_at"], condition=Q(run_state="ready"), name="task_ready"),
            models.Index(fields=["tenant", "agent"], condition=Q(run_state="leased"), name="task_leased"),
            models.Index(fields=["wake_at"], condition=Q(run_state="parked"), name="task_parked"),
            models.Index(fields=["wake_at"], condition=Q(run_state="held"), name="task_held"),
            models.Index(fields=["deadline_at"], condition=Q(deadline_at__isnull=False), name="task_deadline"),
            models.Index(fields=["status_at"], condition=Q(owes_family=True), name="task_owes_family"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["fingerprint"], condition=Q(fingerprint__isnull=False), name="task_once")
        ]

    def __str__(self) -> str:
        return self.id
