"""What each credential stands for, read in batches and remembered for two seconds."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from enum import Enum
from typing import Any
from urllib.parse import quote

from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.utils import timezone

from a2a_platform.db.batch import Batcher
from a2a_platform.db.cache import Cache
from a2a_platform.tenants import quotas
from a2a_platform.tenants.models import AccessToken, Client, Credential, Scope, Tenant
from a2a_platform.tenants.tokens import digest

log = logging.getLogger(__name__)

_LAST_USE_PRECISION = timedelta(minutes=1)
_MAX_OWNER_LENGTH = 100
_SECONDS = 2
_MAX_UNKNOWN = 20_000


class Source(Enum):
    """How a caller is looked up: by a secret's digest, by (tenant id, external id), or by the tenant's id."""

    TOKEN, API_KEY, EXTERNAL, ANONYMOUS = range(4)


Key = tuple[Source, Any]


@dataclass(frozen=True, slots=True)
class Caller:
    tenant_id: int
    client_pk: int | None = None
    client_id: str = ""
    name: str = ""
    subject: str = ""
    owner: str = ""
    reads_users: bool = False
    agents: frozenset[str] = frozenset()
    client_scopes: frozenset[str] = frozenset(Scope.values)
    # A token can narrow its client's grants.
    token_scopes: frozenset[str] = frozenset(Scope.values)
    resources: tuple[str, ...] = ()
    expires: float = math.inf
    suspended: bool = False
    limits: Mapping[str, tuple[quotas.Limit, ...]] = field(default_factory=dict, compare=False)
    source: Key | None = field(default=None, repr=False)
    # The person on whose consent it acts, if they have an account here.
    user_pk: int | None = None

    @property
    def scopes(self) -> frozenset[str]:
        return self.client_scopes & self.token_scopes


def owner_of(client_id: str, subject: str) -> str:
    """Readable where it fits. `quote` escapes "#", so a hashed form never equals a readable one."""
    if not subject:
        return client_id
    readable = f"{client_id}:{quote(subject, safe='@|')}"
    return readable if len(readable) <= _MAX_OWNER_LENGTH else f"{client_id}:#{digest(subject)[:48]}"


async def lookup(key: Key, *, fresh: bool = False) -> Caller | None:
    if _unknown_until.get(key, 0) > time.monotonic():
        return None
    known = await _known.get(key, fresh=fresh)
    if known is None:
        # A secret is stored before anyone sees it, so one that is unknown cannot be merely too new.
        if key[0] in (Source.TOKEN, Source.API_KEY):
            if len(_unknown_until) >= _MAX_UNKNOWN:
                _unknown_until.clear()
            _unknown_until[key] = time.monotonic() + _SECONDS
        return None
    if known.use_unrecorded:
        known.use_unrecorded = False
        _record_use(known.caller.client_pk)
    return known.caller


@dataclass(slots=True)
class _Known:
    caller: Caller
    use_unrecorded: bool = False


_TENANT = ("suspended", *quotas.CLIENT_QUOTAS)
_CLIENT = (
    *("id", "tenant_id", "client_id", "name", "agents", "scopes", "reads_users", "last_used_at"),
    *quotas.CLIENT_QUOTAS,
    *(f"tenant__{name}" for name in _TENANT),
)


def _with_client(rows: QuerySet, path: str, *columns: str) -> Iterator[tuple[Any, ...]]:
    """Each row's `columns`, followed by its client's as a dictionary. Revoked clients are left out."""
    live = rows.filter(**{f"{path}revoked_at": None})
    for row in live.values_list(*columns, *(path + name for name in _CLIENT)):
        yield *row[: len(columns)], dict(zip(_CLIENT, row[len(columns) :], strict=True))


def _client(key: Key, client: dict[str, Any], subject: str = "", **narrowing: Any) -> tuple[Key, _Known]:
    tenant = {name: client[f"tenant__{name}"] for name in _TENANT}
    caller = Caller(
        tenant_id=client["tenant_id"],
        client_pk=client["id"],
        client_id=client["client_id"],
        name=client["name"],
        subject=subject,
        owner=owner_of(client["client_id"], subject),
        reads_users=client["reads_users"] and not subject,
        agents=frozenset(client["agents"]),
        client_scopes=frozenset(client["scopes"]),
        suspended=tenant["suspended"],
        limits=quotas.limits(client["tenant_id"], tenant, client["id"], client),
        source=key,
        **narrowing,
    )
    last_use = client["last_used_at"]
    return key, _Known(caller, last_use is None or timezone.now() - last_use > _LAST_USE_PRECISION)


def _tokens(digests: list[str]) -> Iterator[tuple[Key, _Known]]:
    rows = AccessToken.objects.filter(token_checksum__in=digests).exclude(user__is_active=False)
    columns = ("token_checksum", "user_id", "user__subject", "scope", "resource", "expires")
    for checksum, user_pk, subject, scope, resources, expires, client in _with_client(rows, "application__", *columns):
        narrowing = {"token_scopes": frozenset(scope.split()), "resources": tuple(resources), "user_pk": user_pk}
        yield _client((Source.TOKEN, checksum), client, subject or "", expires=expires.timestamp(), **narrowing)


def _api_keys(digests: list[str]) -> Iterator[tuple[Key, _Known]]:
    rows = Credential.objects.filter(digest__in=digests, kind=Credential.Kind.API_KEY)
    for found, expires, client in _with_client(rows, "client__", "digest", "expires_at"):
        yield _client((Source.API_KEY, found), client, expires=expires.timestamp() if expires else math.inf)


def _external(pairs: list[tuple[int, str]]) -> Iterator[tuple[Key, _Known]]:
    rows = Client.objects.filter(tenant__in={pair[0] for pair in pairs}, external_id__in={pair[1] for pair in pairs})
    for external_id, client in _with_client(rows.exclude(external_id=""), "", "external_id"):
        yield _client((Source.EXTERNAL, (client["tenant_id"], external_id)), client)


def _anonymous(tenant_ids: list[int]) -> Iterator[tuple[Key, _Known]]:
    for tenant in Tenant.objects.filter(pk__in=tenant_ids).values("id", *_TENANT):
        key = (Source.ANONYMOUS, tenant["id"])
        limits = quotas.limits(tenant["id"], tenant, None, {})
        yield key, _Known(Caller(tenant["id"], suspended=tenant["suspended"], limits=limits, source=key))


_READERS: dict[Source, Any] = {
    Source.TOKEN: _tokens,
    Source.API_KEY: _api_keys,
    Source.EXTERNAL: _external,
    Source.ANONYMOUS: _anonymous,
}


def _load(keys: list[Key]) -> dict[Key, _Known]:
    wanted = defaultdict(list)
    for source, value in keys:
        wanted[source].append(value)
    return {key: known for source, values in wanted.items() for key, known in _READERS[source](values)}


def _write_last_use(client_pks: list[int | None]) -> list[None]:
    try:
        Client.objects.filter(pk__in=client_pks).update(last_used_at=timezone.now())
    except DatabaseError as error:
        # Nobody waits for this, and the next request tries again.
        log.warning("Could not record the last use of clients: %s", error)
        connection.close()
    return [None] * len(client_pks)


_known: Cache[Key, _Known] = Cache(_load, seconds=_SECONDS)
_unknown_until: dict[Key, float] = {}
_record_use: Batcher[int | None, None] = Batcher.in_thread(_write_last_use)
