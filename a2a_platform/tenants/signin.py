"""One-time links into the console, for whoever can run commands on the installation."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils import timezone

from a2a_platform.tenants import audit, tokens
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Membership, Role, SigninLink, Tenant, User

LINK_LIFE = timedelta(hours=1)
OPERATOR = "operator"


@transaction.atomic
def signin_link(actor: Actor, tenant: Tenant | None = None, *, user: User | None = None) -> str:
    """Into the built-in account of the operator or the tenant's owner, or for a `user` who forgot their password."""
    actor.require_operator()
    user = user or _builtin_account(tenant)
    link = tokens.mint("signin")
    SigninLink.objects.create(user=user, digest=link.digest, expires_at=timezone.now() + LINK_LIFE)
    audit.record(actor, tenant, "signin_link.create", user)
    return f"{settings.A2A_PUBLIC_URL}/accounts/link/{link.secret}/"


def _builtin_account(tenant: Tenant | None) -> User:
    # Nobody can choose a username with a slash.
    username = f"{tenant.slug}/owner" if tenant else OPERATOR
    defaults = {"home": tenant, "is_operator": tenant is None, "password": make_password(None)}
    user, _ = User.objects.get_or_create(username=username, defaults=defaults)
    if tenant:
        Membership.objects.update_or_create(tenant=tenant, user=user, defaults={"role": Role.OWNER})
    return user


def redeem_link(secret: str) -> User | None:
    links = SigninLink.objects.filter(digest=tokens.digest(secret), expires_at__gt=timezone.now())
    link = links.select_related("user").first()
    # Of two requests that race, one deletes the row.
    return link.user if link and links.delete()[0] else None
