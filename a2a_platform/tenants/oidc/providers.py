"""Setting up an identity provider, and turning its groups into roles."""

from typing import Any

from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from a2a_platform.tenants import audit, changes, members
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import EndUser, IdentityProvider, Membership, Role, Tenant, User
from a2a_platform.tenants.tokens import digest, new_id

FIELDS = (
    *("issuer", "client_id", "client_secret", "scopes"),
    *("groups_claim", "group_roles", "admits_end_users", "audience"),
)
OPERATOR_ROLE = "operator"
_PROVIDER = Actor("identity provider")


def provider_of(tenant: Tenant | None) -> IdentityProvider | None:
    return IdentityProvider.objects.filter(tenant=tenant).select_related("tenant").order_by("pk").first()


def set_provider(actor: Actor, tenant: Tenant | None, **fields: Any) -> IdentityProvider:
    """Create or change the tenant's provider, or without a tenant the installation's. A new issuer must answer."""
    _require(actor, tenant)
    provider = provider_of(tenant) or IdentityProvider(tenant=tenant)
    changed = changes.assign(provider, {"issuer": provider.issuer, **fields}, FIELDS)
    if "issuer" in changed and provider.pk:
        # Its people and its secret would pass to whoever runs the new one.
        raise ValidationError({"issuer": _("This cannot be changed. Remove the provider, and add the new one.")})
    _check(provider, changed)
    if "issuer" in changed:
        _reach(provider)
    with transaction.atomic():
        changes.save(provider, changed, unique="issuer")
        if "group_roles" in changed:
            for user in provider.users.all():
                _apply_groups(actor, provider, user, signing_in=False)
        if "client_secret" in changed:
            changed["client_secret"] = "(hidden)"
        if changed:
            audit.record(actor, tenant, "identity_provider.set", provider, changed)
    return provider


@transaction.atomic
def remove_provider(actor: Actor, provider: IdentityProvider) -> None:
    """The accounts of its people go with it."""
    _require(actor, provider.tenant)
    audit.record(actor, provider.tenant, "identity_provider.remove", provider)
    provider.delete()


@transaction.atomic
def admit(provider: IdentityProvider, claims: dict[str, Any], groups: list[str]) -> User:
    """The account of someone whom the provider vouched for. It is found by subject, never by e-mail address."""
    name = next(str(claims[name]) for name in ("email", "preferred_username", "name", "sub") if claims.get(name))
    latest = {"name": "".join(filter(str.isprintable, name))[:200], "provider_groups": groups}
    # With the tenant's own provider, agents see the same subject as in that provider's access tokens.
    first = {"provider": provider, "home": provider.tenant, "subject": claims["sub"] if provider.tenant else new_id()}
    user = User.objects.update_or_create(
        username=f"sso/{provider.pk}/{digest(claims['sub'])}",
        defaults=latest,
        create_defaults={**latest, **first, "password": make_password(None)},
    )[0]
    _apply_groups(_PROVIDER, provider, user, signing_in=True)
    if provider.tenant and provider.admits_end_users:
        EndUser.objects.get_or_create(tenant=provider.tenant, user=user)
    return user


def _apply_groups(actor: Actor, provider: IdentityProvider, user: User, *, signing_in: bool) -> None:
    """Only a sign-in lets someone in: since their last, they may have left the company and been removed here."""
    rules = [rule for rule in provider.group_roles if rule["group"] in user.provider_groups]
    operator = (signing_in or user.is_operator) and any(rule["role"] == OPERATOR_ROLE for rule in rules)
    if user.is_operator != operator:
        user.is_operator = operator
        user.save(update_fields=["is_operator"])
        audit.record(actor, None, "operator.add" if operator else "operator.remove", user)
        if not operator:
            members.end_operator(user)
    # In rising order, so that the highest role stays.
    slugs = {
        provider.tenant.slug if provider.tenant else rule["tenant"]: role
        for role in Role.values
        for rule in rules
        if rule["role"] == role
    }
    held = {membership.tenant.slug: membership for membership in user.memberships.select_related("tenant")}
    for slug, membership in held.items():
        if membership.from_groups and slug not in slugs:
            members.end_membership(actor, membership)
    for tenant in Tenant.objects.filter(slug__in=slugs):
        membership = held.get(tenant.slug) or Membership(tenant=tenant, user=user, from_groups=True)
        if membership.from_groups and (signing_in or membership.pk):
            members.apply_role(actor, membership, slugs[tenant.slug])


def _require(actor: Actor, tenant: Tenant | None) -> None:
    if tenant:
        actor.require(tenant, Role.OWNER)
    else:
        actor.require_operator()


def _check(provider: IdentityProvider, changed: dict[str, Any]) -> None:
    if "openid" not in provider.scopes.split():
        raise ValidationError({"scopes": _("The scopes must include “openid”.")})
    if provider.tenant is None and (provider.audience or provider.admits_end_users):
        raise ValidationError(_("Only a tenant's own provider can have an audience or end users."))
    if not (provider.client_id or provider.audience):
        raise ValidationError({"client_id": _("Give a client ID to sign people in, or an audience to accept tokens.")})
    for rule in changed.get("group_roles", ()):
        if provider.tenant:
            valid = rule["role"] in Role.values and not rule.get("tenant")
        elif rule["role"] == OPERATOR_ROLE:
            valid = not rule.get("tenant")
        else:
            valid = rule["role"] in Role.values and Tenant.objects.filter(slug=rule.get("tenant", "")).exists()
        if not valid:
            problem = _(
                "The rule for “%(group)s” is not valid. Only the installation's provider gives the role “operator”, "
                "and names an existing tenant with each other role."
            )
            raise ValidationError({"group_roles": problem % {"group": rule["group"]}})


def _reach(provider: IdentityProvider) -> None:
    from a2a_platform.tenants.oidc.discovery import Issuer, ProviderError, wait_for

    slug = provider.tenant.slug if provider.tenant else ""
    try:
        wait_for(slug, Issuer(slug, provider.issuer).fetch())
    except ProviderError as error:
        raise ValidationError({"issuer": str(error)}) from None
