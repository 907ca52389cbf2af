"""Keeping a tenant's revisions and audit log within their quota. Nothing is deleted until that is nearly full."""

import re
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, F, QuerySet, Sum, Value
from django.db.models.functions import Coalesce, Length
from django.utils import timezone

from a2a_platform.protocol import json
from a2a_platform.tenants import audit
from a2a_platform.tenants.models import Tenant
from agents.models import Agent, Credential, Revision

_NEARLY = 0.8
_REVISIONS_KEPT = 10
# No task can still be starting on a revision that was replaced this long ago.
_SETTLED = timedelta(hours=1)
# Making many changes must not be a way to erase one.
_AUDIT_KEPT = timedelta(days=90)
_AT_ONCE = 1000


def trim_records() -> None:
    # The first condition is looser than the second, and spares reading every tenant.
    crowded = Tenant.objects.filter(record_bytes__gt=F("max_stored_bytes") / 40, suspended=False)
    for tenant in crowded.only("record_bytes", "max_stored_bytes"):
        limit = tenant.max_record_bytes * _NEARLY
        if tenant.record_bytes > limit and _recount(tenant) > limit:
            for agent in tenant.agents.existing().filter(revision__number__gt=_REVISIONS_KEPT):
                _trim_revisions(agent)
            if _recount(tenant) > limit:
                tenant.audit_entries.filter(at__lt=timezone.now() - _AUDIT_KEPT).delete()
                _recount(tenant)


def _trim_revisions(agent: Agent) -> None:
    settled = agent.revisions.filter(created_at__lt=timezone.now() - _SETTLED).order_by("-number")
    old = set(settled.values_list("pk", flat=True)[_REVISIONS_KEPT:])
    unused = [*old - set(agent.tasks.values_list("revision_id", flat=True).distinct())] if old else []
    for start in range(0, len(unused), _AT_ONCE):
        Revision.objects.filter(pk__in=unused[start : start + _AT_ONCE]).only("pk").delete()
    with transaction.atomic():
        # Under the lock that a change takes, which stores a credential before the revision that names it.
        if unused and Agent.objects.select_for_update(no_key=True).filter(pk=agent.pk).values("pk"):
            configs = agent.revisions.values_list("config", flat=True).iterator()
            named = {found for config in configs for found in re.findall(r"[0-9a-f]{16}", json.dumps(config))}
            for reference in set(agent.credentials.values_list("reference", flat=True)) - named:
                agent.credentials.filter(reference=reference).delete()


def _recount(tenant: Tenant) -> int:
    """Changes only ever add to the figure, so this also finds what has gone with a deleted agent."""
    revisions = Revision.objects.filter(agent__tenant=tenant)
    total = (
        _size(revisions, "config", "runtime_card", "card", "extended_card", "allowed_origins")
        + _size(Credential.objects.filter(agent__tenant=tenant), "value")
        + _size(tenant.audit_entries.all(), "actor", "target", "detail")
    )
    Tenant.objects.filter(pk=tenant.pk).update(record_bytes=total)
    return total


def _size(rows: QuerySet, *texts: str) -> int:
    sums = rows.aggregate(rows=Count("pk"), **{f"{text}_size": Coalesce(Sum(Length(text)), Value(0)) for text in texts})
    size: int = sums.pop("rows") * audit.ROW_BYTES + sum(sums.values())
    return size
