"""What may be called: HTTPS to public addresses, and whatever A2A_OUTBOUND_ALLOW adds."""

from dataclasses import dataclass
from functools import cache, lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network
from typing import Any
from urllib.parse import quote, urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from yarl import URL

from a2a_platform.outbound.addresses import Address, is_public, literal, normal_host, translated
from a2a_platform.outbound.errors import Forbidden

MAX_URL_LENGTH = 8192
_URL_PUNCTUATION = "%/?:@!$&'()*+,;=[]"
LOOPBACK: list[Address] = [IPv4Address("127.0.0.1"), IPv6Address("::1")]


@dataclass(frozen=True)
class Allowance:
    """One entry of A2A_OUTBOUND_ALLOW: a network or a name, on one port or all, for one tenant or all."""

    network: IPv4Network | IPv6Network | None
    name: str | None
    port: int | None
    tenant: str

    @classmethod
    def parse(cls, entry: str) -> "Allowance":
        target, _, tenant = entry.partition("@")
        try:
            return cls(ip_network(target, strict=False), None, None, tenant)
        except ValueError:
            pass
        try:
            host, _, port = target.rpartition(":")
            host = normal_host(host)
            if 0 < int(port) < 65536:
                address = literal(host)
                return cls(ip_network(address) if address else None, None if address else host, int(port), tenant)
        except (ValueError, Forbidden):
            pass
        raise ImproperlyConfigured(f"A2A_OUTBOUND_ALLOW: {entry!r} is neither a CIDR nor host:port.")

    def covers(self, host: str, address: Address, port: int) -> bool:
        return self.port in (None, port) and (address in self.network if self.network else host == self.name)


@cache
def allowances() -> list[Allowance]:
    index = [f"{host}@{settings.PACKAGE_INDEX_TENANT}" for host in settings.PACKAGE_INDEX_HOSTS]
    return [Allowance.parse(entry) for entry in (*settings.A2A_OUTBOUND_ALLOW, *index)]


@cache
def own_servers() -> list[tuple[str, int]]:
    """The database and Redis. One that we reach by a Unix socket may well listen on loopback too."""
    found = []
    database: Any = settings.DATABASES["default"]
    if "postgresql" in database["ENGINE"]:
        options = database.get("OPTIONS", {})
        hosts = ",".join(str(h) for h in (database.get("HOST"), options.get("host"), options.get("hostaddr")) if h)
        ports = str(database.get("PORT") or options.get("port") or 5432)
        found += [(host, int(port)) for host in hosts.split(",") for port in ports.split(",")]
    if settings.REDIS_URL:
        redis = urlsplit(settings.REDIS_URL)
        found.append((redis.hostname or "", redis.port or 6379))
    return [("localhost" if not host or "/" in host else normal_host(host), port) for host, port in found]


@receiver(setting_changed)
def _forget(**_: Any) -> None:
    for remembered in (allowances, own_servers, check_url):
        remembered.cache_clear()


def audience(tenant: str) -> str:
    """Tenants with the same audience have the same rights, and so may share open connections."""
    return tenant if any(allowance.tenant == tenant for allowance in allowances()) else ""


def refusal(tenant: str, host: str, address: Address, port: int, encrypted: bool) -> str | None:
    """Why `address`, which `host` stands for, may not be called; None if it may."""
    # An unspecified address means this machine, under a name that no rule would recognise.
    if not address.is_unspecified and any(
        allowance.tenant in ("", tenant) and allowance.covers(host, translated(address), port)
        for allowance in allowances()
    ):
        return None
    if not is_public(address):
        return f"{host} is not a public address, and A2A_OUTBOUND_ALLOW does not list it."
    if not encrypted:
        return f"{host} must be called over HTTPS, unless A2A_OUTBOUND_ALLOW lists it."
    return None


def permitted(tenant: str, host: str, addresses: list[Address], port: int, encrypted: bool) -> list[Address]:
    """Those of `addresses` that may be called. Raises Forbidden if there is none."""
    refusals = [refusal(tenant, host, address, port, encrypted) for address in addresses]
    if all(refusals):
        raise Forbidden(refusals[0])
    return [address for address, refused in zip(addresses, refusals, strict=True) if not refused]


def known_addresses(host: str) -> list[Address] | None:
    """What a host stands for, where no lookup is needed to tell."""
    if address := literal(host):
        return [address]
    return LOOPBACK if host == "localhost" or host.endswith(".localhost") else None


def refuse_own_server(host: str) -> Forbidden:
    return Forbidden(f"That port of {host} may never be called.")


@lru_cache(maxsize=4096)
def check_url(url: str, tenant: str) -> URL:
    """Raise Forbidden for whatever can be refused without a lookup. Names are judged on connecting."""
    if len(url) > MAX_URL_LENGTH:
        raise Forbidden(f"The URL is longer than {MAX_URL_LENGTH} characters.")
    # Parsers disagree about these, and some drop them silently.
    if not url.isprintable() or " " in url or "\\" in url:
        raise Forbidden("The URL contains a space, a backslash or a control character.")
    try:
        parsed = URL(url)
        host, port = normal_host(parsed.raw_host or ""), parsed.port
    except ValueError:
        raise Forbidden("The URL is not valid.") from None
    if parsed.scheme not in ("http", "https") or not host or not port:
        raise Forbidden("The URL must start with https:// and name a host.")
    if parsed.raw_user is not None or parsed.raw_password is not None:
        raise Forbidden("The URL must not contain a user name or password.")
    encrypted = parsed.scheme == "https"
    if addresses := known_addresses(host):
        permitted(tenant, host, addresses, port, encrypted)
    elif not encrypted and not any(
        allowance.tenant in ("", tenant) and allowance.name in (None, host) for allowance in allowances()
    ):
        raise Forbidden(f"{host} must be called over HTTPS, unless A2A_OUTBOUND_ALLOW lists it.")
    for own_host, own_port in own_servers():
        if port == own_port and (host == own_host or {*(addresses or ())} & {*(known_addresses(own_host) or ())}):
            raise refuse_own_server(host)
    # yarl would decode escapes such as %2F, and a signature in a URL may cover its very spelling.
    written = URL(url, encoded=True)
    path, query = (quote(part, safe=_URL_PUNCTUATION) for part in (written.raw_path, written.raw_query_string))
    return URL.build(scheme=parsed.scheme, authority=parsed.raw_authority, path=path, query_string=query, encoded=True)
