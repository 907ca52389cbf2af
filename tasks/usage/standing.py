"""How much of its quotas a tenant is using at this moment."""

from collections import Counter
from dataclasses import dataclass, field

from django.db.models import Count, Sum

from a2a_platform.tenants.models import Tenant
from agents.models import Agent
from tasks.models import Task
from tasks.models.task import RunState
from tasks.usage import meter
from tasks.usage.models import Stored


@dataclass
class Standing:
    """Each count is by the client's primary key, with 0 for anonymous callers."""

    # Queued or running. A task that sleeps, or waits for someone, is neither.
    active: Counter[int] = field(default_factory=Counter)
    running: Counter[int] = field(default_factory=Counter)
    stored: Counter[int] = field(default_factory=Counter)


def standings(tenant_ids: list[int]) -> dict[int, Standing]:
    while True:
        until = meter.counted_until()
        stored = list(Stored.objects.filter(tenant__in=tenant_ids).values_list("tenant", "client_pk", "bytes"))
        if meter.counted_until() == until:
            break
    found = {tenant_id: Standing() for tenant_id in tenant_ids}
    by_client = Task.objects.values_list("tenant", "client")
    unmetered = by_client.filter(tenant__in=tenant_ids, created_at__gt=until).annotate(n=Sum("size"))
    for tenant_id, client_pk, size in [*stored, *unmetered]:
        found[tenant_id].stored[client_pk or 0] += max(0, size)
    # One statement, so that a task which is being claimed counts once. Each half has an index of its own.
    counts = Task.objects.values_list("tenant", "client", "run_state").annotate(n=Count("*"))
    queued = counts.filter(run_state=RunState.READY, agent__in=Agent.objects.filter(tenant__in=tenant_ids))
    running = counts.filter(run_state=RunState.LEASED, tenant__in=tenant_ids)
    for tenant_id, client_pk, run_state, n in queued.union(running, all=True):
        found[tenant_id].active[client_pk or 0] += n
        if run_state == RunState.LEASED:
            found[tenant_id].running[client_pk or 0] += n
    return found


def quota_use(tenant: Tenant) -> dict[str, int]:
    standing = standings([tenant.pk])[tenant.pk]
    return {
        "active_tasks": standing.active.total(),
        "running": standing.running.total(),
        "stored_bytes": standing.stored.total(),
    }
