"""Each tenant's ES256 keys, which sign its cards and webhook calls.

A new key is published before it signs, and an old one stays published until all that it signed has expired.
"""

from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import Any, cast

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from a2a_platform.db.cache import Cache
from a2a_platform.tenants import audit, tokens
from a2a_platform.tenants.actors import SCHEDULE, Actor
from a2a_platform.tenants.models import Role, SigningKey, Tenant

# Longer than anyone should cache the key set.
PUBLISH_AHEAD = timedelta(minutes=15)
# Longer than any token, or any cached card, lives.
KEEP_RETIRED = timedelta(days=1)


@dataclass(frozen=True)
class Signer:
    kid: str
    private_key: ec.EllipticCurvePrivateKey


async def signing_key(tenant_id: int) -> Signer:
    signer = await _signers.get(tenant_id)
    if signer is None:
        raise Tenant.DoesNotExist
    return signer


async def jwks(tenant_id: int) -> dict[str, Any]:
    """Never from memory: another node may already sign with a new key, or have revoked one."""
    return {"keys": await _key_sets.get(tenant_id, fresh=True) or []}


def published() -> QuerySet[SigningKey]:
    return SigningKey.objects.exclude(expires_at__lte=timezone.now()).defer("private_pem")


def first_key(tenant: Tenant) -> SigningKey:
    return _generate(tenant, timedelta())


@transaction.atomic
def rotate(actor: Actor, tenant: Tenant, *, immediately: bool = False) -> SigningKey:
    """Publish the next key. `immediately` suits receivers that fetch the key set again on an unknown `kid`."""
    actor.require(tenant, Role.OWNER)
    _lock(tenant)
    key = tenant.signing_keys.filter(signs_from__gt=timezone.now()).first() or _generate(tenant, PUBLISH_AHEAD)
    _hand_over(key, immediately=immediately)
    audit.record(actor, tenant, "signing_key.rotate", key.kid, {"signsFrom": key.signs_from})
    return key


@transaction.atomic
def revoke(actor: Actor, key: SigningKey) -> None:
    """Withdraw a key, so that nothing it signed verifies. If it was signing, another takes over at once."""
    tenant = key.tenant
    actor.require(tenant, Role.OWNER)
    _lock(tenant)
    key.refresh_from_db()
    state = key.state
    key.delete()
    unretired = tenant.signing_keys.exclude(signs_until__lte=timezone.now())
    if state == "active":
        _hand_over(unretired.first() or first_key(tenant), immediately=True)
    elif state == "pending":
        unretired.update(signs_until=None, expires_at=None)
    audit.record(actor, tenant, "signing_key.revoke", key.kid)


def rotate_due() -> None:
    """Any number of workers may call this at any time."""
    now = timezone.now()
    SigningKey.objects.filter(expires_at__lte=now).delete()
    newest = SigningKey.objects.filter(signs_until=None, tenant__deleted_at=None)
    for pk, tenant_id, since, days in newest.values_list("pk", "tenant_id", "signs_from", "tenant__key_rotation_days"):
        if days and since + timedelta(days=days) <= now:
            with transaction.atomic():
                tenant = Tenant.objects.get(pk=tenant_id)
                _lock(tenant)
                if newest.filter(pk=pk).exists():
                    rotate(SCHEDULE, tenant)


def _lock(tenant: Tenant) -> None:
    Tenant.objects.select_for_update(no_key=True).values("pk").get(pk=tenant.pk)


def _hand_over(key: SigningKey, *, immediately: bool) -> None:
    now = timezone.now()
    if immediately:
        key.signs_from = now
        key.save(update_fields=["signs_from"])
    others = SigningKey.objects.filter(Q(signs_until=None) | Q(signs_until__gt=now), tenant=key.tenant_id)
    others.exclude(pk=key.pk).update(signs_until=key.signs_from, expires_at=key.signs_from + KEEP_RETIRED)


def _generate(tenant: Tenant, delay: timedelta) -> SigningKey:
    from jwt.algorithms import ECAlgorithm

    private_key, kid = ec.generate_private_key(ec.SECP256R1()), tokens.new_id()
    pem = private_key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    jwk = {**ECAlgorithm.to_jwk(private_key.public_key(), as_dict=True), "kid": kid, "alg": "ES256", "use": "sig"}
    return tenant.signing_keys.create(
        kid=kid, private_pem=pem.decode(), public_jwk=jwk, signs_from=timezone.now() + delay
    )


@lru_cache(4096)
def _signer(kid: str, pem: str) -> Signer:
    return Signer(kid, cast(ec.EllipticCurvePrivateKey, serialization.load_pem_private_key(pem.encode(), None)))


def _load_signers(tenant_ids: list[int]) -> dict[int, Signer]:
    # The oldest key that has not retired: one is found even when this node's clock is behind the one that made it.
    keys = SigningKey.objects.filter(tenant__in=tenant_ids).exclude(signs_until__lte=timezone.now())
    rows = keys.order_by("-signs_from").values_list("tenant_id", "kid", "private_pem")
    return {tenant_id: _signer(kid, pem) for tenant_id, kid, pem in rows}


def _load_key_sets(tenant_ids: list[int]) -> dict[int, list[dict[str, str]]]:
    found: dict[int, list[dict[str, str]]] = {}
    for tenant_id, jwk in published().filter(tenant__in=tenant_ids).order_by("pk").values_list("tenant", "public_jwk"):
        found.setdefault(tenant_id, []).append(jwk)
    return found


_signers = Cache(_load_signers, seconds=2)
_key_sets = Cache(_load_key_sets, seconds=0)
