"""A tenant's and a client's webhook settings, as calls need them."""

from dataclasses import dataclass
from typing import NamedTuple

from a2a_platform.db.cache import Cache
from a2a_platform.outbound.addresses import normal_host
from a2a_platform.tenants.models import Client, Tenant

SECONDS = 2


@dataclass(frozen=True, slots=True)
class Sender:
    """The tenant in whose name a call is made."""

    id: int
    slug: str
    issuer: str
    suspended: bool
    unlimited: bool
    domains: list[str]
    require_challenge: bool
    certificate_hosts: list[str]

    def allows(self, host: str) -> bool:
        return not self.domains or listed(host, self.domains)


class ClientSettings(NamedTuple):
    audience: str
    revoked: bool
    agents: frozenset[str]
    scopes: list[str]
    external: bool


def listed(host: str, patterns: list[str]) -> bool:
    """`*.example.com` covers every name below example.com, and not example.com itself."""
    host = normal_host(host)
    return any(host.endswith(pattern[1:]) if pattern.startswith("*.") else host == pattern for pattern in patterns)


def _read_senders(ids: list[int]) -> dict[int, Sender]:
    return {
        tenant.pk: Sender(
            id=tenant.pk,
            slug=tenant.slug,
            issuer=tenant.issuer,
            suspended=tenant.suspended,
            unlimited=tenant.requests_per_second is None,
            domains=tenant.webhook_domains,
            require_challenge=tenant.webhook_require_challenge,
            certificate_hosts=tenant.webhook_certificate_hosts if tenant.webhook_certificate else [],
        )
        for tenant in Tenant.objects.filter(pk__in=ids, deleted_at=None).defer("webhook_certificate_key")
    }


def _read_certificates(ids: list[int]) -> dict[int, tuple[str, str]]:
    rows = Tenant.objects.filter(pk__in=ids).values_list("pk", "webhook_certificate", "webhook_certificate_key")
    return {pk: (certificate, key) for pk, certificate, key in rows if key}


def _read_clients(ids: list[int]) -> dict[int, ClientSettings]:
    columns = ("pk", "webhook_audience", "revoked_at", "agents", "scopes", "external_id")
    rows = Client.objects.filter(pk__in=ids).values_list(*columns)
    return {
        pk: ClientSettings(audience, bool(revoked_at), frozenset(agents), scopes, bool(external_id))
        for pk, audience, revoked_at, agents, scopes, external_id in rows
    }


senders: Cache[int, Sender] = Cache(_read_senders, seconds=SECONDS)
certificates: Cache[int, tuple[str, str]] = Cache(_read_certificates, seconds=SECONDS)
clients: Cache[int, ClientSettings] = Cache(_read_clients, seconds=SECONDS)
