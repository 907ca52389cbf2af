"""Which quotas bind a caller: its own, then its tenant's."""

from collections.abc import Mapping
from typing import Any, NamedTuple

CLIENT_QUOTAS = ("requests_per_second", "max_streams", "max_active_tasks", "max_stored_bytes")
TENANT_QUOTAS = (*CLIENT_QUOTAS, "max_running")


class Limit(NamedTuple):
    # Unique in the installation.
    account: str
    # Who the refusal names.
    whose: str
    amount: int
    whole_tenant: bool


def default_share(tenant_quota: int | None) -> int | None:
    """Half, so that one runaway client, or the anonymous callers together, cannot shut out the rest."""
    return None if tenant_quota is None else max(1, tenant_quota // 2)


def limits(
    tenant_id: int, tenant: Mapping[str, Any], client_pk: int | None, client: Mapping[str, Any]
) -> dict[str, tuple[Limit, ...]]:
    """The caller's own limit comes first: what that refuses costs the tenant nothing."""
    account, whose = (f"c{client_pk}", "this client") if client_pk else (f"a{tenant_id}", "anonymous callers")
    found = {}
    for name in CLIENT_QUOTAS:
        own, shared = client.get(name) or default_share(tenant[name]), tenant[name]
        found[name] = (
            *([Limit(account, whose, own, False)] if own else []),
            *([Limit(f"t{tenant_id}", "this tenant", shared, True)] if shared else []),
        )
    return found
