"""What people call the platform's states, and the colour of each."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from a2a_platform.protocol.types import TaskState
from tasks.push.models import Outcome

STATES: dict[str, tuple[Any, str]] = {
    TaskState.SUBMITTED: (_("Submitted"), "neutral"),
    TaskState.WORKING: (_("Working"), "busy"),
    TaskState.INPUT_REQUIRED: (_("Input required"), "warn"),
    TaskState.AUTH_REQUIRED: (_("Authorization required"), "warn"),
    TaskState.COMPLETED: (_("Completed"), "good"),
    TaskState.FAILED: (_("Failed"), "bad"),
    TaskState.CANCELED: (_("Canceled"), "neutral"),
    TaskState.REJECTED: (_("Rejected"), "odd"),
}

_OUTCOME_TONES = {Outcome.DELIVERED: "good", Outcome.RETRYING: "warn"}

BADGES: dict[str, tuple[Any, str]] = {
    **STATES,
    **{outcome: (outcome.label, _OUTCOME_TONES.get(outcome, "bad")) for outcome in Outcome},
    # Journal entries, and builds.
    "started": (_("Running"), "busy"),
    "waiting": (_("Waiting"), "warn"),
    "done": (_("Done"), "good"),
    "failed": (_("Failed"), "bad"),
    "timed out": (_("Timed out"), "odd"),
    "abandoned": (_("Abandoned"), "neutral"),
    "held": (_("Held"), "bad"),
    "queued": (_("Queued"), "neutral"),
    "building": (_("Building"), "busy"),
    "deployed": (_("Deployed"), "good"),
    # Agents, clients, keys and tenants.
    "live": (_("Live"), "good"),
    "active": (_("Active"), "good"),
    "paused": (_("Paused"), "warn"),
    "pending": (_("Pending"), "warn"),
    "deleting": (_("Being deleted"), "bad"),
    "revoked": (_("Revoked"), "bad"),
    "suspended": (_("Suspended"), "bad"),
    "retired": (_("Retired"), "neutral"),
    "public": (_("Public"), "odd"),
    "private": (_("Private"), "neutral"),
    "installed": (_("Installed code"), "neutral"),
    "remote": (_("Remote agent"), "neutral"),
    "llm": (_("Language model"), "neutral"),
    "bundle": (_("Uploaded code"), "neutral"),
    "artifact": (_("Artifact"), "neutral"),
}

WAITS = {
    "ask": _("An answer from the caller"),
    "auth": _("Authorization from the caller"),
    "sleep": _("A timer"),
    "callback": _("A callback"),
    "call": _("A child task"),
}
