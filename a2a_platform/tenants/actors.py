"""Who is making a change, and whether they may."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404
from django.utils.translation import gettext as _

from a2a_platform.tenants.models import ManagementKey, Role, Tenant, User


def covers(held: str, needed: str) -> bool:
    return Role.values.index(held) >= Role.values.index(needed)


@dataclass(frozen=True)
class Actor:
    """A person, a management key or the platform itself."""

    name: str
    operator: bool = False
    roles: Mapping[int, str] = field(default_factory=dict)
    user_id: int | None = None
    key_id: int | None = None
    key_expires_at: datetime | None = None

    @classmethod
    def of(cls, user: User) -> "Actor":
        return cls(user.label, user.is_operator, dict(user.memberships.values_list("tenant_id", "role")), user.pk)

    @classmethod
    def of_key(cls, key: ManagementKey) -> "Actor":
        roles = {} if key.tenant_id is None else {key.tenant_id: key.role}
        return cls(f"key {key}", key.tenant_id is None, roles, key.user_id, key.pk, key.expires_at)

    def tenants(self) -> QuerySet[Tenant]:
        """Those that it can see."""
        existing = Tenant.objects.filter(deleted_at=None)
        return existing if self.operator else existing.filter(pk__in=list(self.roles))

    def role(self, tenant: Tenant) -> str | None:
        return Role.OWNER if self.operator else self.roles.get(tenant.pk)

    def may(self, tenant: Tenant, role: str) -> bool:
        try:
            self.require(tenant, role)
        except (Http404, PermissionDenied):
            return False
        return True

    def require(self, tenant: Tenant, role: str) -> None:
        """To an outsider the tenant does not exist. The members of a suspended tenant can only look."""
        held = self.role(tenant)
        if held is None or tenant.deleted_at:
            raise Http404
        if not covers(held, role):
            raise PermissionDenied(_("This needs the role “%(role)s”.") % {"role": role})
        if tenant.suspended and role != Role.VIEWER and not self.operator:
            raise PermissionDenied(_("This tenant is suspended."))

    def require_operator(self) -> None:
        if not self.operator:
            raise PermissionDenied(_("Only the operator can do this."))


COMMAND_LINE = Actor("command line", operator=True)
SCHEDULE = Actor("schedule", operator=True)
