"""The log of who changed what, and the quota on it and on what else a change leaves behind."""

import math
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext as _
from pydantic.alias_generators import to_camel

from a2a_platform.protocol import json
from a2a_platform.protocol.errors import QuotaExceeded
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import AuditEntry, Tenant

# What a row takes up besides its texts.
ROW_BYTES = 200

# A full quota must not keep anyone from shutting something down or out, from joining, or from leaving.
_ALWAYS_ALLOWED = (".revoke", ".remove", ".delete", ".withdraw", ".cancel", ".pause", ".accept", "password.change")
# These are as urgent, but can be repeated without end.
_ALLOWED_TO_TWICE = (".rotate", "signing_key.revoke", "member.role", "tenant.export")


def record(
    actor: Actor,
    tenant: Tenant | None,
    action: str,
    target: object,
    detail: Mapping[str, Any] | None = None,
    *,
    weight: int = 0,
) -> None:
    """Call it in the transaction that makes the change. `action` reads like "client.create". No secrets in `detail`.

    `weight` is the bytes of any other record that the change leaves for good.
    """
    if tenant:
        require_room(actor, tenant, action)
    # Named as the API names them.
    detail = {to_camel(name) if "_" in name else name: value for name, value in (detail or {}).items()}
    entry = AuditEntry.objects.create(
        tenant=tenant, actor=actor.name[:300], action=action, target=str(target)[:300], detail=detail
    )
    if tenant:
        size = weight + ROW_BYTES + len(entry.actor) + len(entry.target) + len(json.dumps(entry.detail))
        # After the commit, so that changes neither queue nor deadlock on the tenant's row.
        row = Tenant.objects.filter(pk=tenant.pk)
        transaction.on_commit(lambda: row.update(record_bytes=F("record_bytes") + size), robust=True)


def require_room(actor: Actor, tenant: Tenant, action: str) -> None:
    """It binds the tenant's own people and keys. `record` asks too, but a change that cannot roll back asks first."""
    share = 2 if action.endswith(_ALLOWED_TO_TWICE) else math.inf if action.endswith(_ALWAYS_ALLOWED) else 1
    if tenant.record_bytes > tenant.max_record_bytes * share and (actor.key_id or actor.user_id) and not actor.operator:
        raise QuotaExceeded(
            _(
                "This tenant's revisions and audit log fill their quota. Delete agents that you do not need, "
                "or ask the operator for more storage."
            ),
            headers={"Retry-After": "3600"},
        )
