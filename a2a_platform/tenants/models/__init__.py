from a2a_platform.tenants.models.clients import (
    AccessToken,
    AuthorizationCode,
    Client,
    Consent,
    Credential,
    IDToken,
    RefreshToken,
    Scope,
)
from a2a_platform.tenants.models.people import (
    EndUser,
    IdentityProvider,
    Invitation,
    ManagementKey,
    Membership,
    Role,
    SigninLink,
    User,
)
from a2a_platform.tenants.models.tenant import AuditEntry, SigningKey, Tenant

__all__ = [
    "AccessToken",
    "AuditEntry",
    "AuthorizationCode",
    "Client",
    "Consent",
    "Credential",
    "EndUser",
    "IDToken",
    "IdentityProvider",
    "Invitation",
    "ManagementKey",
    "Membership",
    "RefreshToken",
    "Role",
    "Scope",
    "SigninLink",
    "SigningKey",
    "Tenant",
    "User",
]
