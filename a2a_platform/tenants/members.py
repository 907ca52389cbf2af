"""Members and end users, and the invitations that make them."""

from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from a2a_platform.tenants import audit, changes, tokens
from a2a_platform.tenants.actors import Actor, covers
from a2a_platform.tenants.clients import revoke_tokens, withdraw_consent
from a2a_platform.tenants.models import EndUser, Invitation, ManagementKey, Membership, Role, Tenant, User

INVITATION_LIFE = timedelta(days=7)


def belongs(user: User, tenant: Tenant) -> bool:
    """Whether this person may let the tenant's clients act for them."""
    return (
        user.is_operator
        or user.memberships.filter(tenant=tenant).exists()
        or user.end_user_of.filter(tenant=tenant).exists()
    )


@transaction.atomic
def invite(actor: Actor, tenant: Tenant, *, role: str, note: str = "") -> tuple[Invitation, str]:
    """Returns a link that one person can use. An empty `role` invites an end user."""
    actor.require(tenant, Role.OWNER)
    link = tokens.mint("invite")
    invitation = Invitation(
        tenant=tenant, digest=link.digest, invited_by_id=actor.user_id, expires_at=timezone.now() + INVITATION_LIFE
    )
    detail = changes.assign(invitation, {"role": role, "note": note}, ["role", "note"])
    invitation.save()
    audit.record(actor, tenant, "invitation.create", invitation, detail)
    return invitation, f"{settings.A2A_PUBLIC_URL}/accounts/invitations/{link.secret}/"


@transaction.atomic
def withdraw_invitation(actor: Actor, invitation: Invitation) -> None:
    actor.require(invitation.tenant, Role.OWNER)
    audit.record(actor, invitation.tenant, "invitation.withdraw", invitation)
    invitation.delete()


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now())


@transaction.atomic
def accept_invitation(user: User, invitation: Invitation) -> None:
    """It never lowers a role that the person already has."""
    tenant, role = invitation.tenant, invitation.role
    if user.home_id not in (None, tenant.pk):
        raise ValidationError(_("Your account belongs to another tenant. Sign out, and make a new one."))
    if not open_invitations().filter(pk=invitation.pk).delete()[0]:
        raise ValidationError(_("This invitation has been used, has expired or was withdrawn."))
    membership = Membership.objects.filter(tenant=tenant, user=user).first()
    if not role:
        EndUser.objects.get_or_create(tenant=tenant, user=user)
    elif membership is None or covers(role, membership.role):
        Membership.objects.update_or_create(tenant=tenant, user=user, defaults={"role": role, "from_groups": False})
    audit.record(Actor.of(user), tenant, "invitation.accept", invitation, {"role": role})


@transaction.atomic
def set_role(actor: Actor, membership: Membership, role: str) -> Membership:
    actor.require(membership.tenant, Role.OWNER)
    if membership.from_groups:
        raise ValidationError({"role": _("This role comes from the identity provider's groups. Change it there.")})
    if role != Role.OWNER:
        _keep_an_owner(actor, membership)
    return apply_role(actor, membership, role)


@transaction.atomic
def remove_member(actor: Actor, membership: Membership) -> None:
    """Owners remove anyone, and anyone may leave."""
    leaving = actor.key_id is None and actor.user_id == membership.user_id
    actor.require(membership.tenant, Role.VIEWER if leaving else Role.OWNER)
    _keep_an_owner(actor, membership)
    end_membership(actor, membership)


@transaction.atomic
def remove_end_user(actor: Actor, end_user: EndUser) -> None:
    actor.require(end_user.tenant, Role.OWNER)
    audit.record(actor, end_user.tenant, "end_user.remove", end_user)
    end_user.delete()
    _revoke_if_gone(end_user.user, end_user.tenant)


def apply_role(actor: Actor, membership: Membership, role: str) -> Membership:
    """For callers that have checked the right to. What the member handed out never outranks them."""
    if changed := changes.assign(membership, {"role": role}, ["role"]):
        membership.save()
        higher = [other for other in Role.values if not covers(role, other)]
        _keys_of(membership).filter(role__in=higher).update(role=role)
        if higher:
            _invitations_of(membership).delete()
        if not covers(role, Role.DEVELOPER):
            _end_playground(membership.user, membership.tenant)
        audit.record(actor, membership.tenant, "member.role", membership, changed)
    return membership


def end_membership(actor: Actor, membership: Membership) -> None:
    """For callers that have checked the right to. The member's keys, invitations and tokens go too."""
    audit.record(actor, membership.tenant, "member.remove", membership)
    _keys_of(membership).delete()
    _invitations_of(membership).delete()
    membership.delete()
    _revoke_if_gone(membership.user, membership.tenant)


def end_operator(user: User) -> None:
    """Withdraw what someone handed out while they were an operator."""
    user.management_keys.all().delete()
    Invitation.objects.filter(invited_by=user).delete()
    revoke_tokens(user=user)
    for tenant in Tenant.objects.filter(pk__in=user.consents.values("application__tenant")):
        _revoke_if_gone(user, tenant)


def _keys_of(membership: Membership) -> QuerySet[ManagementKey]:
    return ManagementKey.objects.filter(tenant=membership.tenant, user=membership.user)


def _invitations_of(membership: Membership) -> QuerySet[Invitation]:
    return Invitation.objects.filter(tenant=membership.tenant, invited_by=membership.user)


def _end_playground(user: User, tenant: Tenant) -> None:
    withdraw_consent(user=user, application__tenant=tenant, application__builtin=True)


def _revoke_if_gone(user: User, tenant: Tenant) -> None:
    if belongs(user, tenant):
        _end_playground(user, tenant)
    else:
        withdraw_consent(user=user, application__tenant=tenant)


def _keep_an_owner(actor: Actor, membership: Membership) -> None:
    """Stop an owner locking the tenant out. Locking the rows stops two who step down together."""
    owners = membership.tenant.memberships.select_for_update().filter(role=Role.OWNER).order_by("pk")
    if not actor.operator and list(owners.values_list("user_id", flat=True)) == [actor.user_id] == [membership.user_id]:
        raise ValidationError(_("You are the last owner. Make someone else an owner first."))
