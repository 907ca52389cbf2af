"""Clients. A secret is in the answer to the POST that made it, and is kept nowhere."""

from django.db.models import F, Q
from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from a2a_platform.console import snippets
from a2a_platform.console.forms.access import ClientForm, RotationForm
from a2a_platform.console.site import site
from a2a_platform.console.visit import TenantVisit
from a2a_platform.tenants.clients import Secrets, create_client, revoke_client, rotate_secrets, update_client
from a2a_platform.tenants.models import Client, Role


def _client(visit: TenantVisit, client_id: str) -> Client:
    return visit.tenant.clients.get(client_id=client_id, builtin=False)


@site.tenant_page("clients/")
def clients(visit: TenantVisit) -> HttpResponse:
    found = visit.tenant.clients.filter(builtin=False).order_by(F("revoked_at").desc(nulls_first=True), "name", "pk")
    if visit.search:
        found = found.filter(Q(name__icontains=visit.search) | Q(client_id=visit.search))
    return visit.render("clients/list", page=visit.page(found))


@site.tenant_page("new-client/", get=Role.DEVELOPER, post=Role.DEVELOPER)
def new_client(visit: TenantVisit) -> HttpResponse:
    form = ClientForm(visit.tenant, initial={"agents": visit.request.GET.getlist("agent")}, **visit.posted)
    if form.is_valid():
        with form.reporting():
            made, secrets = create_client(visit.actor, visit.tenant, **form.document())
            return (
                _reveal(visit, made, secrets) if secrets.api_key else visit.done(_("Saved."), "client", made.client_id)
            )
    return visit.render("clients/new", form=form)


def _reveal(visit: TenantVisit, client: Client, secrets: Secrets) -> HttpResponse:
    agents = visit.agents
    agent = (agents if Client.EVERY_AGENT in client.agents else agents.filter(slug__in=client.agents)).first()
    return visit.render(
        "clients/secrets",
        client=client,
        secrets=secrets,
        agent=agent,
        snippets=agent and snippets.for_agent(agent, client.client_id, secrets),
        address=visit.url("client", client.client_id),
    )


@site.tenant_page("clients/<slug:client_id>/", post=Role.DEVELOPER)
def client(visit: TenantVisit, client_id: str) -> HttpResponse:
    found = _client(visit, client_id)
    form = ClientForm(visit.tenant, found, **visit.posted)
    if form.is_valid():
        with form.reporting():
            update_client(visit.actor, _client(visit, client_id), **form.document())
            return visit.done(_("Saved."), "client", client_id)
    credentials = found.credentials.exclude(expires_at__lte=timezone.now()).order_by("-pk")
    return visit.render(
        "clients/detail",
        client=found,
        form=form,
        credentials=credentials,
        editable=visit.develops and not found.revoked_at,
    )


@site.tenant_page("clients/<slug:client_id>/rotate/", get=Role.DEVELOPER, post=Role.DEVELOPER)
def rotate_client(visit: TenantVisit, client_id: str) -> HttpResponse:
    found, form = _client(visit, client_id), RotationForm(**visit.posted)
    if form.is_valid():
        with form.reporting():
            return _reveal(visit, found, rotate_secrets(visit.actor, found, **form.document()))
    return visit.render("clients/rotate", client=found, form=form)


@site.tenant_action("clients/<slug:client_id>/revoke/")
def revoke(visit: TenantVisit, client_id: str) -> HttpResponse:
    revoke_client(visit.actor, _client(visit, client_id))
    return visit.done(_("Revoked."))
