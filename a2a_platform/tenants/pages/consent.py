"""OAuth's authorization endpoint: a person lets a client call agents for them."""

import re
from typing import Any, cast
from urllib.parse import urlencode, urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods
from oauth2_provider.exceptions import FatalClientError, OAuthToolkitError
from oauth2_provider.oauth2_backends import get_oauthlib_core
from oauthlib.common import add_params_to_uri
from oauthlib.oauth2 import InvalidRequestError, OAuth2Error

from a2a_platform.tenants import members
from a2a_platform.tenants.models import Client, Scope, User
from a2a_platform.tenants.oauth.validator import check_resources
from a2a_platform.tenants.pages.common import notice, page

_MAX_QUERY_LENGTH = 1800
_S256_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")


@page
@require_http_methods(["GET", "POST"])
def authorize(request: HttpRequest) -> HttpResponse:
    """The form posts back to the same URL, so both methods read and check the request from the query."""
    query = request.GET.urlencode()
    if "%00" in query or len(query) > _MAX_QUERY_LENGTH:
        return _unusable(request, _("The request is too long, or holds a null character."))
    clients = Client.objects.select_related("tenant")
    client = clients.filter(client_id=request.GET.get("client_id", "")).first()
    if client is None or not client.is_usable(request) or not client.redirect_uris:
        return _unusable(request, _("The app is unknown, or cannot act for people."))
    # Before any redirect to the app, so that this page is no open redirector (RFC 9700 §4.11.2).
    if not request.user.is_authenticated:
        return HttpResponseRedirect(
            f"{settings.LOGIN_URL}?{urlencode({'next': request.get_full_path(), 'tenant': client.tenant.slug})}"
        )
    if not members.belongs(cast(User, request.user), client.tenant):
        text = _("This app is for the people of another tenant. Ask for an invitation, or use another account.")
        return notice(request, 403, _("Your account has no access"), text, offer_signout=True)
    try:
        return _ask_or_answer(request, client)
    except FatalClientError as fatal:
        return _unusable(request, fatal.oauthlib_error.description)


def _ask_or_answer(request: HttpRequest, client: Client) -> HttpResponse:
    oauth, asked = get_oauthlib_core(), {}
    try:
        scopes, asked = oauth.validate_authorization_request(request)
        granting = _checked(request, client, asked)
        if request.method == "POST":
            return HttpResponseRedirect(
                oauth.create_authorization_response(request, scopes, granting, "allow" in request.POST)[0]
            )
    except FatalClientError:
        raise
    except (OAuthToolkitError, OAuth2Error) as refusal:
        error = getattr(refusal, "oauthlib_error", refusal)
        error.state = request.GET.get("state")
        back = asked.get("redirect_uri") or error.redirect_uri
        if not (back and client.redirect_uri_allowed(back)):
            return _unusable(request, error.description)
        return HttpResponseRedirect(add_params_to_uri(back, [*error.twotuples, ("iss", settings.A2A_PUBLIC_URL)]))
    context = {
        "client": client,
        "scopes": [Scope(scope).label for scope in scopes],
        "agents": _reached(client, granting["resource"]),
        "destination": urlsplit(asked["redirect_uri"]).hostname,
    }
    return render(request, "accounts/consent.html", context)


def _reached(client: Client, resources: list[str]) -> list[str]:
    """The tenant's own URL is a resource too, and narrows nothing."""
    slugs = [url.removeprefix(client.tenant.issuer).strip("/") for url in resources]
    return slugs if slugs and all(slugs) else client.agents


def _checked(request: HttpRequest, client: Client, asked: dict[str, Any]) -> dict[str, Any]:
    if asked.get("code_challenge_method") != "S256" or not _S256_CHALLENGE.fullmatch(asked.get("code_challenge", "")):
        raise InvalidRequestError("PKCE with code_challenge_method=S256 is required.")
    resources = request.GET.getlist("resource")
    check_resources(client, resources)
    # This is not an OpenID provider, so its parameters are not stored.
    return {"redirect_uri": asked["redirect_uri"], "resource": resources, "nonce": None, "claims": None}


def _unusable(request: HttpRequest, reason: str) -> HttpResponse:
    return notice(request, 400, _("The app sent a request that cannot be used"), reason)
