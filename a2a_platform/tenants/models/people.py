"""People, how they sign in, and what they may manage."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from a2a_platform.db.fields import JSONTextField
from a2a_platform.tenants.models.tenant import Tenant
from a2a_platform.tenants.tokens import new_id
from a2a_platform.tenants.vault import SealedTextField


class Role(models.TextChoices):
    """Each role can do all that the ones before it can."""

    VIEWER = "viewer", _("Viewer")
    DEVELOPER = "developer", _("Developer")
    OWNER = "owner", _("Owner")


class IdentityProvider(models.Model):
    """An OpenID Connect provider: a tenant's own, or without a tenant the installation's."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, null=True, blank=True, related_name="identity_provider")
    issuer = models.CharField(_("issuer"), max_length=500)
    # For signing people in.
    client_id = models.CharField(_("client ID"), max_length=255, blank=True)
    client_secret = SealedTextField(_("client secret"), null=True, blank=True)
    scopes = models.CharField(_("scopes"), max_length=500, default="openid profile email")
    groups_claim = models.CharField(_("groups claim"), max_length=200, default="groups")
    # [{"group": …, "role": …}]. The installation's provider adds "tenant", or gives the role "operator".
    group_roles = models.JSONField(_("roles of groups"), default=list, blank=True)
    admits_end_users = models.BooleanField(_("people without a role are end users"), default=False)
    # For accepting its access tokens at the tenant's agents. Empty accepts none.
    audience = models.CharField(_("audience of access tokens"), max_length=500, blank=True)

    def __str__(self) -> str:
        return self.issuer

    @property
    def signin_path(self) -> str:
        return f"/accounts/tenants/{self.tenant.slug}/sso/" if self.tenant else "/accounts/sso/"

    @property
    def redirect_uri(self) -> str:
        """One for each provider, so that none can be sent a code that another issued (RFC 9700 §4.4)."""
        return f"{settings.A2A_PUBLIC_URL}{self.signin_path}callback/"


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username=(username or "").lower())


class User(AbstractBaseUser):  # type: ignore[django-manager-missing]
    username = models.CharField(_("username"), max_length=200, unique=True)
    name = models.CharField(_("name"), max_length=200, blank=True)
    is_active = models.BooleanField(default=True)
    is_operator = models.BooleanField(_("operator"), default=False)
    # Set when a tenant controls the account, as it does through its own provider. It can then join no other.
    home = models.ForeignKey(Tenant, models.CASCADE, null=True, blank=True, related_name="+")
    provider = models.ForeignKey(IdentityProvider, models.CASCADE, null=True, blank=True, related_name="users")
    # What its provider said at the last sign-in.
    provider_groups = JSONTextField(default=list, editable=False)
    # Who this is to agents.
    subject = models.CharField(max_length=255, default=new_id)
    created_at = models.DateTimeField(default=timezone.now)

    objects = UserManager()
    USERNAME_FIELD = "username"

    def __str__(self) -> str:
        return self.label

    @property
    def label(self) -> str:
        """A provider's people have made-up usernames, and the name that it gave."""
        return self.name if self.provider_id and self.name else self.username

    # Django's admin asks these of every user. Roles decide what each may do there.
    @property
    def is_staff(self) -> bool:
        return self.is_operator or self.memberships.exists()

    def has_perm(self, perm: str, obj: object = None) -> bool:
        return self.is_operator

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_operator


class Membership(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(_("role"), max_length=20, choices=Role)
    # The provider's groups give this role, and take it away.
    from_groups = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "user"], name="one_membership")]

    def __str__(self) -> str:
        return str(self.user)


class EndUser(models.Model):
    """Someone who may let the tenant's clients act for them, and manages nothing."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="end_users")
    user = models.ForeignKey(User, models.CASCADE, related_name="end_user_of")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "user"], name="one_end_user")]

    def __str__(self) -> str:
        return str(self.user)


class Invitation(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="invitations")
    # Empty invites an end user.
    role = models.CharField(_("role"), max_length=20, choices=Role, blank=True)
    note = models.CharField(_("who it is for"), max_length=200, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    invited_by = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(_("expires"))

    def __str__(self) -> str:
        return self.note or f"invitation {self.pk}"


class SigninLink(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class ManagementKey(models.Model):
    # Null for an operator's key.
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, blank=True, related_name="management_keys")
    name = models.CharField(_("name"), max_length=100)
    role = models.CharField(_("role"), max_length=20, choices=Role, default=Role.DEVELOPER)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    hint = models.CharField(max_length=8, editable=False)
    # The member who made it. It never outranks them, and goes when they do.
    user = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="management_keys")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(_("expires"))
    # What a successor gets, although the key that made this one may have cut its own life short.
    life = models.DurationField(default=timedelta(days=365), editable=False)
    last_used_at = models.DateTimeField(_("last used"), null=True, blank=True)
    replaced = models.BooleanField(default=False, editable=False)

    def __str__(self) -> str:
        return f"{self.name} (…{self.hint})"
