"""The life of a tenant."""

from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from a2a_platform.tenants import audit, changes, keys
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.management_keys import create_key
from a2a_platform.tenants.models import EndUser, IdentityProvider, Membership, Role, Tenant, User
from a2a_platform.tenants.quotas import TENANT_QUOTAS

SETTINGS = ("name", "retention_days", "key_rotation_days")


@transaction.atomic
def create_tenant(actor: Actor, slug: str, *, name: str = "", unlimited: bool = False) -> tuple[Tenant, str]:
    """Returns it with its first management key, which has the owner's role."""
    actor.require_operator()
    tenant = Tenant()
    fields = {"slug": slug, "name": name, **(dict.fromkeys(TENANT_QUOTAS) if unlimited else {})}
    changes.save(tenant, changes.assign(tenant, fields, fields), unique="slug")
    keys.first_key(tenant)
    audit.record(actor, tenant, "tenant.create", tenant, {"unlimited": unlimited})
    # The key is the tenant's, and must outlast the account of whoever made it.
    _, secret = create_key(Actor(actor.name, operator=True), tenant, name="first key", role=Role.OWNER)
    return tenant, secret


def update_tenant(actor: Actor, tenant: Tenant, **fields: Any) -> Tenant:
    actor.require(tenant, Role.OWNER)
    return _change(actor, tenant, "tenant.update", fields, SETTINGS)


def set_quotas(actor: Actor, tenant: Tenant, **quotas: int | None) -> Tenant:
    _require_operator(actor, tenant)
    return _change(actor, tenant, "tenant.quotas", quotas, TENANT_QUOTAS)


def set_suspended(actor: Actor, tenant: Tenant, suspended: bool) -> Tenant:
    """Callers are refused and members can only look. Nothing is lost."""
    _require_operator(actor, tenant)
    action = "tenant.suspend" if suspended else "tenant.resume"
    return _change(actor, tenant, action, {"suspended": suspended}, ["suspended"])


@transaction.atomic
def delete_tenant(actor: Actor, tenant: Tenant) -> None:
    """It is gone for everyone at once, and its slug is free. Workers then remove its data, however much there is."""
    _require_operator(actor, tenant)
    audit.record(actor, None, "tenant.delete", tenant)
    _claim_accounts(tenant)
    tenant.management_keys.all().delete()
    tenant.memberships.all().delete()
    tenant.invitations.all().delete()
    # A later tenant of the same name must not inherit the installation's rules for this one.
    for provider in IdentityProvider.objects.select_for_update().filter(tenant=None):
        provider.group_roles = [rule for rule in provider.group_roles if rule.get("tenant") != tenant.slug]
        provider.save(update_fields=["group_roles"])
    # No URL can spell this slug.
    Tenant.objects.filter(pk=tenant.pk).update(slug=f"deleted/{tenant.pk}", suspended=True, deleted_at=timezone.now())


def _claim_accounts(tenant: Tenant) -> None:
    """Accounts that exist only for this tenant are its data too, and are removed with the rest."""
    # The built-in owner is named after the slug, so it cannot wait.
    User.objects.filter(home=tenant, provider=None).delete()
    people = User.objects.filter(is_operator=False, provider=None)
    for model in (Membership, EndUser):
        people = people.exclude(Exists(model.objects.filter(user=OuterRef("pk")).exclude(tenant=tenant)))
    here = Q(pk__in=tenant.memberships.values("user")) | Q(pk__in=tenant.end_users.values("user"))
    people.filter(here).update(home=tenant, is_active=False)


def _require_operator(actor: Actor, tenant: Tenant) -> None:
    actor.require(tenant, Role.VIEWER)
    actor.require_operator()


@transaction.atomic
def _change(actor: Actor, tenant: Tenant, action: str, fields: dict[str, Any], allowed: Any) -> Tenant:
    if changed := changes.assign(tenant, fields, allowed):
        tenant.save(update_fields=list(changed))
        audit.record(actor, tenant, action, tenant, changed)
    return tenant
