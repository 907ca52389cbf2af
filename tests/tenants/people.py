"""A person's browser, and shortcuts that several test modules share."""

import secrets

from a2a_platform.tenants.actors import COMMAND_LINE
from a2a_platform.tenants.models import EndUser, Membership, Tenant, User
from a2a_platform.tenants.signin import signin_link
from tests.harness.clients import http_client, send_params

ECHO = "tests.handlers.tenants:echo"
PASSWORD = "correct horse battery"


class Browser:
    """Keeps cookies and submits forms. It follows redirects only when told to."""

    def __init__(self, platform):
        self.http = http_client(base_url=platform.url)
        self.get = self.http.get

    def submit(self, url, page=None, **fields):
        self.get(page or url)
        return self.http.post(url, data={"csrfmiddlewaretoken": self.http.cookies["csrftoken"], **fields})

    def sign_on(self, path):
        """The callback's answer."""
        return self.get(self.get(self.get(path).headers["location"]).headers["location"])

    @property
    def signed_in(self):
        return self.get("/accounts/").status_code == 200


def row(tenant):
    return Tenant.objects.get(slug=tenant.slug)


def unique(prefix="u"):
    return f"{prefix}{secrets.token_hex(5)}"


def person(tenant, role=None):
    """A member or, without a role, an end user, already signed in. The browser has them as `.user`."""
    user = User.objects.create(username=unique(), password="!")
    if role:
        Membership.objects.create(tenant=row(tenant), user=user, role=role)
    else:
        EndUser.objects.create(tenant=row(tenant), user=user)
    browser = Browser(tenant.platform)
    browser.get(signin_link(COMMAND_LINE, user=user))
    browser.user = user
    return browser


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def token_request(platform, client, **form):
    form = {"grant_type": "client_credentials", **form}
    return platform.http.post("/oauth/token/", data=form, auth=(client["clientId"], client["clientSecret"]))


def send(platform, agent, headers, text="hi", **configuration):
    """The HTTP response to a message sent over REST."""
    body = send_params(text, configuration)
    return platform.http.post(f"{agent.url}/message:send", json=body, headers={"A2A-Version": "1.0", **headers})


def list_tasks(platform, agent, headers):
    return platform.http.get(f"{agent.url}/tasks", headers={"A2A-Version": "1.0", **headers})
