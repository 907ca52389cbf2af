"""A person who uses the console over HTTP, as a browser without scripts would."""

import secrets

from bs4 import BeautifulSoup

from a2a_platform.tenants import signin
from a2a_platform.tenants.actors import COMMAND_LINE
from a2a_platform.tenants.models import Membership, Tenant, User
from tests.harness.clients import http_client


def new_user(tenant=None, role=None):
    """Without a tenant, an operator."""
    user = User.objects.create(username=f"u{secrets.token_hex(5)}", is_operator=tenant is None)
    if role:
        Membership.objects.create(tenant=Tenant.objects.get(slug=tenant.slug), user=user, role=role)
    return user


def link_for(user):
    return signin.signin_link(COMMAND_LINE, user=user)


class Member:
    """Paths are relative to the tenant's pages, unless they start with a slash."""

    def __init__(self, tenant, user=None):
        self.user, self.base = user, f"/admin/tenants/{tenant.slug}/"
        self.http = http_client(base_url=tenant.platform.url)
        self.http.get("/accounts/signin/")
        if user:
            self.http.get(link_for(user))

    def _url(self, path):
        return path if path.startswith("/") else self.base + path

    def get(self, path, **options):
        return self.http.get(self._url(path), **options)

    def post(self, path, data=None, **options):
        headers = {"X-CSRFToken": self.http.cookies["csrftoken"], "Referer": f"{self.http.base_url}{self.base}audit/"}
        return self.http.post(self._url(path), data=data, headers=headers, **options)

    def page(self, path, **options):
        response = self.get(path, **options)
        assert response.status_code == 200
        return parsed(response)

    def form(self, path):
        """What a browser would send from the page's main form, untouched."""
        return values_of(self.page(path))

    def submit(self, path, changes=None, *, status=200, files=None):
        """Fill the form in, and return the page that it leads to. A value of None clears a checkbox."""
        data = {name: value for name, value in (self.form(path) | (changes or {})).items() if value is not None}
        return self.act(path, data, status=status, files=files)

    def act(self, path, data=None, *, status=200, **options):
        response = self.post(path, data, follow_redirects=True, **options)
        page = parsed(response)
        assert response.status_code == status, errors_of(page)
        return page


def parsed(response):
    page = BeautifulSoup(response.text, "html.parser")
    for template in page.select("template"):
        template.extract()
    return page


def values_of(page):
    values = {}
    for field in page.select_one("main form[novalidate]").select("input[name], select, textarea"):
        if field.name == "textarea":
            values[field["name"]] = field.text.removeprefix("\n").replace("\n", "\r\n")
        elif field.name == "select":
            values[field["name"]] = (field.select_one("[selected]") or field.option)["value"]
        elif field.get("type") not in ("checkbox", "radio", "file"):
            values[field["name"]] = field.get("value", "")
        elif field.has_attr("checked"):
            values.setdefault(field["name"], []).append(field.get("value", "on"))
    return values


def errors_of(page):
    """By the name of the field that each stands beside."""
    found = (problems for problems in page.select(".errorlist") if problems.li)
    return {problems["id"].removeprefix("id_").removesuffix("_error"): problems.text for problems in found}


def words(element):
    return " ".join(element.get_text(" ").split())
