"""What the pages outside the console share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from a2a_platform.tenants.models import User

# No form-action: browsers apply it to redirects too, and these forms lead to a provider or back to an app.
_POLICY = "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"


def page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: str) -> HttpResponse:
        response = view(request, **arguments)
        response["Content-Security-Policy"] = _POLICY
        return response

    return guarded


def notice(request: HttpRequest, status: int, title: str, text: str, **context: Any) -> HttpResponse:
    return render(request, "accounts/notice.html", {"title": title, "text": text, **context}, status=status)


def next_path(request: HttpRequest) -> str:
    """Where the person was going, if that is on this site."""
    wanted = request.POST.get("next") or request.GET.get("next", "")
    local = wanted.startswith("/") and wanted.isprintable() and len(wanted) < 2000
    return wanted if local and url_has_allowed_host_and_scheme(wanted, None) else ""


def destination(user: User, wanted: str = "") -> str:
    """Someone who manages nothing has no console to go to."""
    console = settings.LOGIN_REDIRECT_URL
    if wanted and not wanted.startswith(console):
        return wanted
    return (wanted or console) if user.is_staff else reverse("account")
