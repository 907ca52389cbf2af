"""Keys for the management API. Every one expires, and none can make a key that outlasts it."""

from datetime import datetime, timedelta

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from a2a_platform.tenants import audit, changes, tokens
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import ManagementKey, Role, Tenant

DEFAULT_LIFE = timedelta(days=365)
MAX_LIFE = timedelta(days=3650)
DEFAULT_OVERLAP = timedelta(days=1)


def visible_keys(actor: Actor, tenant: Tenant | None) -> QuerySet[ManagementKey]:
    """Owners see all of a tenant's keys, other members their own, and any other key itself."""
    keys = ManagementKey.objects.filter(tenant=tenant)
    if actor.operator or (tenant and actor.role(tenant) == Role.OWNER):
        return keys
    return keys.filter(Q(pk=actor.key_id) if actor.key_id else Q(user__pk=actor.user_id, user__isnull=False))


@transaction.atomic
def create_key(
    actor: Actor, tenant: Tenant | None, *, name: str, role: str = Role.DEVELOPER, expires_at: datetime | None = None
) -> tuple[ManagementKey, str]:
    """Without a tenant it is an operator's key. Members make keys up to their own role, and so do owners' keys."""
    now = timezone.now()
    key = ManagementKey(tenant=tenant, user_id=actor.user_id, life=expires_at - now if expires_at else DEFAULT_LIFE)
    expires_at = expires_at or _capped(actor, now + DEFAULT_LIFE)
    fields = {"name": name, "role": role if tenant else Role.OWNER, "expires_at": expires_at}
    detail = changes.assign(key, fields, fields)
    if tenant is None:
        actor.require_operator()
    else:
        actor.require(tenant, Role.OWNER if actor.key_id else role)
    if not now < key.expires_at <= now + MAX_LIFE:
        raise ValidationError({"expires_at": _("Choose a time within the next ten years.")})
    if _capped(actor, expires_at) < expires_at:
        raise ValidationError({"expires_at": _("A key cannot make one that outlasts it. Make it in the console.")})
    secret = _issue(key)
    audit.record(actor, tenant, "management_key.create", key, detail)
    return key, secret


@transaction.atomic
def rotate_key(actor: Actor, key: ManagementKey, overlap: timedelta = DEFAULT_OVERLAP) -> tuple[ManagementKey, str]:
    """Make a successor with the same name, role and life span. The old key works for `overlap` more."""
    _require_control(actor, key)
    now = timezone.now()
    # Whoever rotates a key learns the successor's secret, so it must go when they do.
    successor = ManagementKey(tenant=key.tenant, name=key.name, role=key.role, user_id=actor.user_id or key.user_id)
    successor.life, successor.expires_at = key.life, _capped(actor, now + key.life)
    # One successor only, so that a second holder of the key cannot get a lasting one unnoticed.
    if not ManagementKey.objects.filter(pk=key.pk, replaced=False).update(
        replaced=True, expires_at=min(key.expires_at, now + overlap)
    ):
        raise ValidationError(_("This key has been rotated already."))
    secret = _issue(successor)
    audit.record(actor, key.tenant, "management_key.rotate", key, {"successor": str(successor)})
    return successor, secret


@transaction.atomic
def revoke_key(actor: Actor, key: ManagementKey) -> None:
    _require_control(actor, key)
    audit.record(actor, key.tenant, "management_key.revoke", key)
    key.delete()


def _capped(actor: Actor, end: datetime) -> datetime:
    return min(end, actor.key_expires_at or end)


def _require_control(actor: Actor, key: ManagementKey) -> None:
    if key.tenant is None:
        actor.require_operator()
        return
    actor.require(key.tenant, key.role)
    if not visible_keys(actor, key.tenant).filter(pk=key.pk).exists():
        raise PermissionDenied(_("Only an owner can change another's key."))


def _issue(key: ManagementKey) -> str:
    secret, key.digest, key.hint = tokens.mint("mgmt")
    key.save()
    return secret
