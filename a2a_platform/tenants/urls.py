from django.urls import path, re_path

from a2a_platform.tenants.oauth import endpoints
from a2a_platform.tenants.pages import account, consent, invitation, signin

urlpatterns = [
    path(".well-known/oauth-authorization-server", endpoints.metadata, name="oauth-metadata"),
    # A redirect would lose the form, so the last slash is optional.
    re_path(r"^oauth/token/?$", endpoints.Token.as_view(), name="oauth-token"),
    re_path(r"^oauth/revoke/?$", endpoints.Revocation.as_view(), name="oauth-revoke"),
    path("oauth/authorize/", consent.authorize, name="oauth-authorize"),
    path("accounts/", account.account, name="account"),
    path("accounts/apps/<slug:client_id>/disconnect/", account.disconnect, name="disconnect"),
    path("accounts/signin/", signin.signin, name="signin"),
    path("accounts/signout/", signin.signout, name="signout"),
    path("accounts/link/<slug:secret>/", signin.link, name="signin-link"),
    path("accounts/invitations/<slug:secret>/", invitation.invitation, name="invitation"),
    path("accounts/sso/", signin.sso, name="sso"),
    path("accounts/sso/callback/", signin.sso_callback, name="sso-callback"),
    path("accounts/tenants/<slug:tenant>/sso/", signin.sso, name="sso"),
    path("accounts/tenants/<slug:tenant>/sso/callback/", signin.sso_callback, name="sso-callback"),
]
