"""What a page is given: who is looking, at which tenant, and the ways to answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from a2a_platform.console.forms.base import Form
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role, Tenant
from agents.models import Agent

PAGE_SIZE = 50
_SWITCHER_SIZE = 30
_SECTIONS = {
    **dict.fromkeys(("agents", "new-agent", "upload", "builds"), "agents"),
    **dict.fromkeys(("clients", "new-client"), "clients"),
    "tasks": "tasks",
    "end-users": "members",
    "settings": "general",
    "new-tenant": "tenants",
}


@dataclass
class Page:
    """Rows are never counted: one more than fits says that there is a next page."""

    rows: Sequence[Any]
    previous: str = ""
    next: str = ""


@dataclass
class Visit:
    request: HttpRequest
    actor: Actor

    @property
    def posted(self) -> dict[str, Any]:
        """What binds a form, if this is a POST."""
        return {"data": self.request.POST, "files": self.request.FILES} if self.request.method == "POST" else {}

    @property
    def page_name(self) -> str:
        return getattr(self.request.resolver_match, "url_name", "")

    @property
    def section(self) -> str:
        """The page whose entry in the menu stands for this one."""
        route = getattr(self.request.resolver_match, "route", "")
        first = route.removeprefix("admin/").removeprefix("tenants/<slug:tenant>/").partition("/")[0]
        return _SECTIONS.get(first, self.page_name)

    @property
    def search(self) -> str:
        """What was typed in a list's search box. PostgreSQL refuses NUL."""
        return self.request.GET.get("q", "").replace("\0", "").strip()[:200]

    @property
    def switcher(self) -> QuerySet[Tenant]:
        tenants = self.actor.tenants().order_by("slug").only("slug", "name")
        # The operator has a page with all of them.
        return tenants[:_SWITCHER_SIZE] if self.actor.operator else tenants

    def url(self, name: str, *arguments: Any) -> str:
        return reverse(f"admin:{name}", args=arguments)

    def render(self, template: str, status: int = 200, **context: Any) -> HttpResponse:
        if any(isinstance(value, Form) and value.is_bound and not value.is_valid() for value in context.values()):
            status = 400
        return render(self.request, f"console/{template}.html", {"visit": self, **context}, status=status)

    def refuse(self, status: int, title: str, text: str) -> HttpResponse:
        return self.render("refusal", status, title=title, text=text)

    def reveal(self, title: str, secret: str, onward: str) -> HttpResponse:
        """A secret is in this one answer, and is kept nowhere: not even in the session."""
        return self.render("reveal", title=title, secret=secret, address=onward)

    def go(self, name: str, *arguments: Any) -> HttpResponse:
        return HttpResponseRedirect(self.url(name, *arguments))

    def done(self, news: str, name: str = "", *arguments: Any) -> HttpResponse:
        """Say what happened, on the named page or on the one that the form was on."""
        messages.success(self.request, news)
        return self.go(name, *arguments) if name else self.back()

    def back(self) -> HttpResponse:
        home = reverse("admin:index")
        referer = self.request.headers.get("Referer", "")
        if self.request.method != "POST" or not url_has_allowed_host_and_scheme(referer, self.request.get_host()):
            return HttpResponseRedirect(home)
        local = urlsplit(referer)._replace(scheme="", netloc="").geturl()
        return HttpResponseRedirect(local if local.startswith(home) else home)

    def with_query(self, **changes: Any) -> str:
        query = self.request.GET.copy()
        for name, value in changes.items():
            query[name] = str(value)
        return f"?{query.urlencode()}"

    def page(self, rows: Any, size: int = PAGE_SIZE) -> Page:
        asked = self.request.GET.get("page", "")
        number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 6 else 1
        found = list(rows[(number - 1) * size : number * size + 1])
        return Page(
            found[:size],
            self.with_query(page=number - 1) if number > 1 else "",
            self.with_query(page=number + 1) if len(found) > size else "",
        )


@dataclass
class TenantVisit(Visit):
    tenant: Tenant

    @cached_property
    def develops(self) -> bool:
        return self.actor.may(self.tenant, Role.DEVELOPER)

    @cached_property
    def owns(self) -> bool:
        return self.actor.may(self.tenant, Role.OWNER)

    @property
    def role(self) -> str:
        return str(Role(self.actor.role(self.tenant) or Role.VIEWER).label)

    def url(self, name: str, *arguments: Any) -> str:
        return super().url(name, self.tenant.slug, *arguments)

    @property
    def agents(self) -> QuerySet[Agent]:
        return self.tenant.agents.existing().select_related("revision").order_by("slug")

    def agent(self, slug: str) -> Agent:
        return self.agents.get(slug=slug)
