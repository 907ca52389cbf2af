from django.urls import path, re_path

from a2a_platform.tenants.oauth import endpoints

urlpatterns = [
    path(".well-known/oauth-authorization-server", endpoints.metadata, name="oauth-metadata"),
    # A redirect would lose the form, so the last slash is optional.
    re_path(r"^oauth/token/?$", endpoints.Token.as_view(), name="oauth-token"),
    re_path(r"^oauth/revoke/?$", endpoints.Revocation.as_view(), name="oauth-revoke"),
]
