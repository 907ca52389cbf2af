"""What is kept beside a task: its log, journal, artifacts, log lines and files, and its context's memory."""

from django.db import models

from a2a_platform.db.fields import IdField, JSONTextField
from a2a_platform.protocol.ids import derived_id
from a2a_platform.tenants.vault import SealedTextField
from tasks.models.task import MAX_CONTEXT_ID_LENGTH, UNCHECKED, Task


class Event(models.Model):
    """The append-only log that streams and webhooks read, through `tasks.lifecycle.log`."""

    pk = models.CompositePrimaryKey("task", "seq")
    task = models.ForeignKey(Task, models.CASCADE, related_name="events", **UNCHECKED)
    seq = models.IntegerField()
    # "artifact", or the state that a status event announces.
    kind = models.CharField(max_length=32)
    # A TaskStatus, or an artifact update without the task's and context's ids.
    body = models.TextField()
    # The caller's message that caused this event, if it belongs in the history.
    inbound = models.TextField()
    # Stands for that message's id, so that a retry is known.
    inbound_id = IdField(null=True)
    at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["inbound_id"], condition=models.Q(inbound_id__isnull=False), name="event_inbound")
        ]


class JournalEntry(models.Model):
    """A stored `sdk.host.Entry`. Times are seconds since 1970."""

    pk = models.CompositePrimaryKey("task", "key")
    task = models.ForeignKey(Task, models.CASCADE, related_name="journal", **UNCHECKED)
    key = models.CharField(max_length=24)
    parent = models.CharField(max_length=24, null=True)
    kind = models.CharField(max_length=16)
    name = models.TextField()
    state = models.CharField(max_length=16)
    started = models.FloatField()
    ended = models.FloatField(null=True)
    due = models.FloatField(null=True)
    attempts = models.IntegerField()
    # A question's hash or a callback URL's secret. Never shown.
    check_value = models.CharField(max_length=64)
    # The value, as JSON, is in one of these three: here, sealed if it is a credential, or in a file if it is large.
    value = models.TextField()
    sealed = SealedTextField(null=True)
    file = IdField(null=True)


class Artifact(models.Model):
    """Written once, when the task ends, so that reading a finished task does not replay its log."""

    pk = models.CompositePrimaryKey("task", "position")
    task = models.ForeignKey(Task, models.CASCADE, related_name="artifacts", **UNCHECKED)
    position = models.IntegerField()
    body = models.TextField()


class LogLine(models.Model):
    """A handler's log lines and tracebacks, for the tenant's eyes only."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="log_lines", db_constraint=False)
    at = models.DateTimeField()
    level = models.CharField(max_length=8)
    text = models.TextField()


class StoredFile(models.Model):
    """A large artifact or step result. The log holds a secret reference to it, of which its id is the hash."""

    id = IdField(primary_key=True)
    task = models.ForeignKey(Task, models.CASCADE, related_name="files", db_constraint=False)
    size = models.BigIntegerField()
    labels = JSONTextField()
    # False until all of it is in storage.
    complete = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    @property
    def path(self) -> str:
        return f"files/{self.id[:2]}/{self.id}"


class Context(models.Model):
    """One caller's conversation with one agent. It has a row once its handler remembers something."""

    id = IdField(primary_key=True)
    agent = models.ForeignKey("agents.Agent", models.CASCADE, related_name="contexts")
    owner = models.CharField(max_length=400)
    context_id = models.CharField(max_length=MAX_CONTEXT_ID_LENGTH)
    memory = JSONTextField(default=dict)
    updated_at = models.DateTimeField(auto_now=True)

    @staticmethod
    def key(agent_id: int, owner: str, context_id: str) -> str:
        return derived_id(str(agent_id), owner, context_id)
