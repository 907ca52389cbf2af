"""Signing in by password, by one-time link or through an identity provider, and signing out."""

import time
from contextlib import AbstractContextManager
from datetime import timedelta
from urllib.parse import urlencode

from django.contrib import auth
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render, resolve_url
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from a2a_platform.tenants import throttle
from a2a_platform.tenants.models import IdentityProvider
from a2a_platform.tenants.oidc import providers
from a2a_platform.tenants.pages.common import destination, next_path, notice, page
from a2a_platform.tenants.signin import redeem_link

LINK_USED_AT = "link_used_at"
# A provider cannot tell us that someone has left, so its people come back to it this often.
_SSO_SESSION = timedelta(hours=12)


def password_attempt(request: HttpRequest, username: str) -> AbstractContextManager[throttle.Attempt]:
    """One address alone cannot fail often enough to lock a person out everywhere."""
    address, username = throttle.address(request), username.lower()
    return throttle.attempt(
        throttle.bucket("password", username, address, burst=5, per_minute=2),
        throttle.bucket("password of", username, burst=30, per_minute=10),
        throttle.bucket("password from", address, burst=50, per_minute=20),
    )


def too_many_attempts(request: HttpRequest, throttled: throttle.Throttled) -> HttpResponse:
    text = _("Try again in %(seconds)d seconds.") % {"seconds": throttled.seconds}
    response = notice(request, 429, _("Too many failed attempts"), text)
    response["Retry-After"] = throttled.seconds
    return response


@page
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def signin(request: HttpRequest) -> HttpResponse:
    form = AuthenticationForm(request, request.POST if request.method == "POST" else None)
    if form.is_bound:
        try:
            # The field's own reading of the name, so that no other spelling has a count of its own.
            with password_attempt(
                request, form.fields["username"].to_python(form.data.get("username")) or ""
            ) as attempt:
                attempt.succeeded = form.is_valid()
        except throttle.Throttled as throttled:
            return too_many_attempts(request, throttled)
        if attempt.succeeded:
            auth.login(request, form.get_user())
            return HttpResponseRedirect(destination(form.get_user(), next_path(request)))
    slug = request.GET.get("tenant", "").strip().lower()
    own = _provider(slug) if slug else None
    if own and "sso" in request.GET:
        return HttpResponseRedirect(f"{own.signin_path}?{urlencode({'next': next_path(request)})}")
    context = {
        "form": form,
        "next": next_path(request),
        "tenant_provider": own,
        "shared_provider": _provider(None),
        "ask_for_tenant": own is None and IdentityProvider.objects.exclude(tenant=None).exclude(client_id="").exists(),
        "no_such_provider": "sso" in request.GET,
    }
    return render(request, "accounts/signin.html", context)


@page
@require_POST
def signout(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return HttpResponseRedirect(next_path(request) or resolve_url("signin"))


@page
@require_GET
def link(request: HttpRequest, secret: str) -> HttpResponse:
    user = redeem_link(secret)
    if user is None:
        text = _("It has been used or has expired. “a2a-platform signin” prints a new one.")
        return notice(request, 404, _("This link no longer works"), text, offer_signin=True)
    auth.login(request, user)
    request.session[LINK_USED_AT] = time.time()
    return HttpResponseRedirect(destination(user))


@page
@require_GET
def sso(request: HttpRequest, tenant: str | None = None) -> HttpResponse:
    from a2a_platform.tenants.oidc import flow

    provider = _provider(tenant)
    if provider is None:
        return _sso_failed(request, 404, _("Single sign-on is not set up here."))
    try:
        url, kept = flow.begin(provider)
    except flow.ProviderError as error:
        return _sso_failed(request, 424, str(error))
    request.session["sso"] = {**kept, "provider": provider.pk, "next": next_path(request)}
    return HttpResponseRedirect(url)


@page
@require_GET
def sso_callback(request: HttpRequest, tenant: str | None = None) -> HttpResponse:
    from a2a_platform.tenants.oidc import flow

    provider, kept = _provider(tenant), request.session.pop("sso", None)
    began_here = provider and kept and kept["provider"] == provider.pk
    if not (provider and began_here and constant_time_compare(kept["state"], request.GET.get("state", ""))):
        return _sso_failed(request, 400, _("This sign-in was not started in this browser, or is already over."))
    if "code" not in request.GET:
        return _sso_failed(request, 403, _("The identity provider did not sign you in."))
    try:
        claims = flow.finish(provider, request.GET["code"], kept)
    except flow.ProviderError as error:
        return _sso_failed(request, 424, str(error))
    user = providers.admit(provider, claims, flow.groups_in(claims, provider.groups_claim))
    auth.login(request, user)
    request.session.set_expiry(_SSO_SESSION)
    return HttpResponseRedirect(destination(user, kept["next"]))


def _provider(slug: str | None) -> IdentityProvider | None:
    """The one that signs people in to that tenant, or to the installation."""
    if slug and not slug.isprintable():
        return None
    return IdentityProvider.objects.filter(tenant__slug=slug).exclude(client_id="").select_related("tenant").first()


def _sso_failed(request: HttpRequest, status: int, text: str) -> HttpResponse:
    return notice(request, status, _("Single sign-on failed"), text, offer_signin=True)
