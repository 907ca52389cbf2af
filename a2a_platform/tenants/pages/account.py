"""A person's own page: their password, and the apps that act for them."""

import time
from typing import cast

from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from a2a_platform.tenants import audit, throttle
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.clients import withdraw_consent
from a2a_platform.tenants.models import Client, User
from a2a_platform.tenants.pages.common import page
from a2a_platform.tenants.pages.signin import LINK_USED_AT, password_attempt, too_many_attempts

# A one-time link stands in for the old password for this long.
_RESET_SECONDS = 3600


@page
@login_required
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def account(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    by_link = time.time() - request.session.get(LINK_USED_AT, 0) < _RESET_SECONDS
    form_class = PasswordChangeForm if user.has_usable_password() and not by_link else SetPasswordForm
    # A password would let a provider's people in after it has shut them out.
    form = None if user.provider_id else form_class(user, request.POST if request.method == "POST" else None)
    if form and form.is_bound:
        try:
            with password_attempt(request, user.username) as attempt:
                attempt.succeeded = not form.has_error("old_password")
        except throttle.Throttled as throttled:
            return too_many_attempts(request, throttled)
        if form.is_valid():
            with transaction.atomic():
                form.save()
                audit.record(Actor.of(user), user.home, "password.change", user)
            update_session_auth_hash(request, user)
            request.session.pop(LINK_USED_AT, None)
            return HttpResponseRedirect(f"{reverse('account')}?changed")
    apps = Client.objects.filter(consents__user=user, builtin=False).select_related("tenant").order_by("name")
    return render(request, "accounts/account.html", {"form": form, "apps": apps, "changed": "changed" in request.GET})


@page
@login_required
@require_POST
def disconnect(request: HttpRequest, client_id: str) -> HttpResponse:
    withdraw_consent(user=request.user, application__client_id=client_id)
    return HttpResponseRedirect(reverse("account"))
