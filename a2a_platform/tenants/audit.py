"""The log of who changed what."""

from collections.abc import Mapping
from typing import Any

from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import AuditEntry, Tenant


def record(
    actor: Actor, tenant: Tenant | None, action: str, target: object, detail: Mapping[str, Any] | None = None
) -> None:
    """Call it in the transaction that makes the change. `action` reads like "client.create". No secrets in `detail`."""
    AuditEntry.objects.create(
        tenant=tenant, actor=actor.name[:300], action=action, target=str(target)[:300], detail=dict(detail or {})
    )
