"""The admin site. It has pages in place of ModelAdmins, because a change goes through the functions that the
management API calls, never through a model's `save`. Every page passes one gate, which finds the tenant and checks
the role.
"""

from collections.abc import Callable
from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.admin import AdminSite
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ObjectDoesNotExist, PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed
from django.shortcuts import redirect
from django.urls import URLPattern, path, re_path
from django.utils.translation import gettext as _
from django.views.i18n import set_language

from a2a_platform.console.problems import REFUSALS, problems_of
from a2a_platform.console.visit import TenantVisit, Visit
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role, User
from a2a_platform.tenants.pages.common import next_path

POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
OPERATOR = "operator"

View = Callable[..., HttpResponseBase]


class ConsoleSite(AdminSite):
    def __init__(self) -> None:
        super().__init__()
        self._pages: list[URLPattern] = []

    def tenant_page(self, route: str, *, get: str | None = Role.VIEWER, post: str | None = None) -> Callable:
        """Register a view of a `TenantVisit`, under its own name. Each method it allows has the role that it needs."""
        return self._registrar(f"tenants/<slug:tenant>/{route}", get, post)

    def tenant_action(self, route: str, role: str = Role.DEVELOPER) -> Callable:
        return self.tenant_page(route, get=None, post=role)

    def page(self, route: str, *, get: str | None = OPERATOR, post: str | None = None) -> Callable:
        """Register a view of a `Visit`, outside any tenant."""
        return self._registrar(route, get, post)

    def _registrar(self, route: str, get: str | None, post: str | None) -> Callable[[View], View]:
        roles = {method: role for method, role in {"GET": get, "HEAD": get, "POST": post}.items() if role}

        def register(view: View) -> View:
            self._pages.append(path(route, self.admin_view(_gated(view, roles)), name=view.__name__))
            return view

        return register

    def get_urls(self) -> list[Any]:
        return [
            *self._pages,
            path("login/", self.login, name="login"),
            # The sign-in page offers it too.
            path("language/", set_language, name="language"),
            re_path(r"^(?P<url>.*)$", self.admin_view(self.catch_all_view), name="unknown"),
        ]

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        guarded = super().admin_view(view, cacheable)

        def with_policy(request: HttpRequest, **arguments: Any) -> HttpResponse:
            # Django's own refusal reverses the admin's sign-out URL, and ours is the platform's.
            allowed = self.has_permission(request)
            response = guarded(request, **arguments) if allowed else self._turn_away(request, request.get_full_path())
            response["Content-Security-Policy"] = POLICY
            return response

        return with_policy

    def has_permission(self, request: HttpRequest) -> bool:
        if not hasattr(request, "actor"):
            user = cast(User, request.user)
            request.actor = Actor.of(user) if user.is_active else Actor("")  # type: ignore[attr-defined]
        actor = _actor(request)
        return actor.operator or bool(actor.roles)

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """The platform's own page throttles attempts, and offers single sign-on."""
        return redirect_to_login(next_path(request) or settings.LOGIN_REDIRECT_URL)

    def _turn_away(self, request: HttpRequest, wanted: str) -> HttpResponse:
        return redirect("account") if request.user.is_authenticated else redirect_to_login(wanted)


def _actor(request: Any) -> Actor:
    return request.actor


def _gated(view: View, roles: dict[str, str]) -> View:
    def gate(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        actor = _actor(request)
        visit, role = Visit(request, actor), roles.get(request.method or "")
        try:
            if "tenant" in arguments:
                visit = TenantVisit(request, actor, actor.tenants().get(slug=arguments.pop("tenant")))
            if role is None:
                return HttpResponseNotAllowed(roles)
            if role == OPERATOR:
                actor.require_operator()
            elif isinstance(visit, TenantVisit):
                actor.require(visit.tenant, role)
            return view(visit, **arguments)
        except (Http404, ObjectDoesNotExist):
            # One wording, so that foreign and missing look the same.
            return visit.refuse(404, _("Not found"), _("It may have been deleted, or the address may be wrong."))
        except PermissionDenied as denial:
            return visit.refuse(403, _("Not allowed"), str(denial))
        except REFUSALS as refusal:
            for _field, problem in problems_of(refusal):
                messages.error(request, problem)
            return visit.back()

    return gate


site = ConsoleSite()
