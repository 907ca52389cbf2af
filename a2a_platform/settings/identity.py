"""People, clients and OAuth."""

from a2a_platform.settings.environment import A2A_CLUSTER, A2A_PUBLIC_URL, REDIS_URL

IDENTITY_MIDDLEWARE: list[str] = []

AUTH_USER_MODEL = "tenants.User"
LOGIN_URL = "/accounts/signin/"
LOGIN_REDIRECT_URL = "/admin/"
LOGOUT_REDIRECT_URL = LOGIN_URL
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]

# Where web processes count requests and streams together. A lone process counts in its own memory.
A2A_LEDGER_URL = REDIS_URL if A2A_CLUSTER else ""

OAUTH2_PROVIDER_APPLICATION_MODEL = "tenants.Client"
OAUTH2_PROVIDER_ACCESS_TOKEN_MODEL = "tenants.AccessToken"
OAUTH2_PROVIDER_REFRESH_TOKEN_MODEL = "tenants.RefreshToken"
OAUTH2_PROVIDER_ID_TOKEN_MODEL = "tenants.IDToken"
OAUTH2_PROVIDER_GRANT_MODEL = "tenants.AuthorizationCode"
OAUTH2_PROVIDER = {
    "OAUTH2_VALIDATOR_CLASS": "a2a_platform.tenants.oauth.validator.Validator",
    "OIDC_ISS_ENDPOINT": A2A_PUBLIC_URL,
    "ACCESS_TOKEN_EXPIRE_SECONDS": 3600,
    "REFRESH_TOKEN_EXPIRE_SECONDS": 30 * 24 * 3600,
    "REFRESH_TOKEN_REUSE_PROTECTION": True,
    # Plain HTTP is for native apps, and a client can register it for loopback only.
    "ALLOWED_REDIRECT_URI_SCHEMES": ["https", "http"],
    "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
    "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
}
