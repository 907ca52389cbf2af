"""Making one attempt at a call, and the record of attempts."""

import asyncio
import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from a2a_platform.protocol import json
from a2a_platform.protocol.errors import QuotaExceeded
from a2a_platform.telemetry import metrics, traces
from a2a_platform.tenants import audit, vault
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role
from agents.registry import Conflict
from tasks import doorbell
from tasks.lifecycle.log import ARTIFACT
from tasks.oversight.redaction import server_of
from tasks.push import calls, entitlement, store
from tasks.push.backlog import Backlog
from tasks.push.bodies import Call
from tasks.push.models import Attempt, Outcome, PushConfig
from tasks.push.senders import Sender, senders

KEEP = timedelta(days=30)
_PRUNE_SIZE = 5000
_MAX_RESENDING = 3

_resending: set[int] = set()
_turns = threading.Lock()


def event_id(config: store.Leased, call: Call) -> str:
    """The task, a tag for the config, the number of the call's last event, and the piece if it has several."""
    tag = hashlib.sha256(f"{config.task_id} {config.id}".encode()).hexdigest()[:8]
    return f"{config.task_id}_{tag}_{call.last}" + (f"_{call.piece}" if call.piece or call.more_pieces else "")


async def make(sender: Sender, config: store.Leased, call: Call) -> calls.Answer:
    try:
        secrets = config.secrets and vault.unseal(config.secrets)
    except vault.Unreadable as error:
        return calls.Answer(0, error=str(error))
    receiver = calls.Receiver.of(config.url, config.scheme, secrets, config.owner, config.client_id, config.version)
    traceparent = json.loads(config.request).get("traceparent") if config.request else None
    with traces.span("webhook", traceparent, "CLIENT", tenant=sender.slug, task=config.task_id):
        answer = await calls.post(sender, receiver, config.task_id, event_id(config, call), call.body, traces.headers())
    metrics.webhook_attempts.labels("delivered" if answer.ok else "failed").inc()
    return answer


def columns(config: store.Leased, call: Call, answer: calls.Answer, outcome: Outcome) -> dict[str, Any]:
    return {
        "task_id": config.task_id,
        "tenant_id": config.tenant_id,
        "config_id": config.id,
        "config_name": config.name,
        "url": server_of(config.url)[:200],
        "event_id": event_id(config, call),
        "kind": call.state or ARTIFACT,
        "first_event": call.first,
        "last_event": call.last,
        "piece": call.piece,
        "since": config.since,
        "number": config.failures + 1,
        "manual": False,
        "at": datetime.fromtimestamp(time.time() - answer.seconds, UTC),
        "duration_ms": round(answer.seconds * 1000),
        "status": answer.status,
        "error": answer.error,
        "outcome": outcome.value,
    }


def resend(actor: Actor, attempt: Attempt) -> Attempt:
    """Make the same call once more, now, and give the record of that. Blocks for as long as the receiver takes."""
    actor.require(attempt.tenant, Role.DEVELOPER)
    config = store.look_up(attempt.config_id)
    if config is None:
        raise Conflict(_("This webhook has been deleted."))
    position = {"cursor": attempt.first_event - 1, "horizon": attempt.last_event, "piece": attempt.piece}
    config = replace(config, **position, since=attempt.since, failures=0)  # type: ignore[arg-type]
    audit.require_room(actor, attempt.tenant, "webhook.resend")
    with _turn(attempt.tenant_id), _borrowed(config.id) as held:
        call, answer = asyncio.run(_repeat(config))
        if answer.ok:
            # If the config is in back-off over this very call, the calls behind it need wait no longer.
            stuck = held.filter(cursor__lt=call.first, piece=call.piece, failures__gt=0)
            onward = {"piece": call.piece + 1} if call.more_pieces else {"cursor": call.last, "piece": 0, "since": None}
            stuck.update(**onward, failures=0, due=0, lease=0)
    outcome = Outcome.DELIVERED if answer.ok else Outcome.FAILED
    with transaction.atomic():
        audit.record(actor, attempt.tenant, "webhook.resend", attempt.event_id, {"outcome": outcome})
        return Attempt.objects.create(**columns(config, call, answer, outcome) | {"manual": True})


@contextmanager
def _borrowed(config_id: int) -> Iterator[QuerySet[PushConfig]]:
    """The config, while no worker makes its calls: theirs and this one could arrive in either order."""
    config = PushConfig.objects.filter(pk=config_id)
    due = config.values_list("due", flat=True).get()
    if (lease := store.borrow(config_id)) is None:
        raise QuotaExceeded(_("A call to this webhook is under way."), headers={"Retry-After": "2"})
    try:
        yield config.filter(lease=lease)
    finally:
        config.filter(lease=lease).update(lease=0, due=due)
        config.filter(lease=-lease).update(lease=0, due=0)
        doorbell.ring("push")


@contextmanager
def _turn(tenant_id: int) -> Iterator[None]:
    """A call holds one of the few threads that serve every tenant's pages, for as long as its receiver likes."""
    with _turns:
        if tenant_id in _resending or len(_resending) >= _MAX_RESENDING:
            raise QuotaExceeded(_("Another webhook is being sent again."), headers={"Retry-After": "2"})
        _resending.add(tenant_id)
    try:
        yield
    finally:
        _resending.remove(tenant_id)


async def _repeat(config: store.Leased) -> tuple[Call, calls.Answer]:
    sender, call = await senders.get(config.tenant_id), await Backlog(config).next_call()
    if sender is None or call is None or await entitlement.objection(config):
        raise Conflict(_("This webhook no longer takes that event, or its caller may no longer hear of it."))
    return call, await make(sender, config, call)


def prune() -> bool:
    """Remove some of the attempts that are past keeping, and say whether there are more. Ids rise with time."""
    oldest = Attempt.objects.order_by("pk")
    cutoff = timezone.now() - KEEP
    if (oldest.values_list("at", flat=True).first() or cutoff) >= cutoff:
        return False
    count, _ = Attempt.objects.filter(pk__in=oldest.values("pk")[:_PRUNE_SIZE], at__lt=cutoff).delete()
    return count == _PRUNE_SIZE
