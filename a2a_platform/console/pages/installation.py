"""What only the operator sees: workers and the queue, all tenants, and host names to approve."""

from django.db.models import F, Q
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from a2a_platform.console import figures
from a2a_platform.console.forms.tenant import NewTenantForm
from a2a_platform.console.site import OPERATOR, site
from a2a_platform.console.visit import Visit
from a2a_platform.tenants import tenancy
from a2a_platform.tenants.models import Role
from agents import hosts
from agents.models import HostName


@site.page("", get=Role.VIEWER)
def index(visit: Visit) -> HttpResponse:
    tenants = visit.actor.tenants().order_by("slug").values_list("slug", flat=True)
    if not visit.actor.operator:
        return redirect("admin:dashboard", tenants[:1].get())
    shown = figures.installation()
    # Until there are tasks to rank them by, it offers the first few.
    return visit.render("installation/overview", **shown, days=figures.DAYS, tenants=tenants[:10])


@site.page("tenants/")
def tenants(visit: Visit) -> HttpResponse:
    found = visit.actor.tenants().order_by("slug").defer("webhook_certificate_key")
    if visit.search:
        found = found.filter(Q(slug__icontains=visit.search) | Q(name__icontains=visit.search))
    return visit.render("installation/tenants", page=visit.page(found))


@site.page("new-tenant/", post=OPERATOR)
def new_tenant(visit: Visit) -> HttpResponse:
    form = NewTenantForm(**visit.posted)
    if form.is_valid():
        with form.reporting():
            tenant, key = tenancy.create_tenant(visit.actor, **form.document())
            return visit.reveal(_("Its first management key"), key, reverse("admin:dashboard", args=[tenant.slug]))
    return visit.render("installation/new_tenant", form=form)


@site.page("hosts/")
def host_names(visit: Visit) -> HttpResponse:
    found = HostName.objects.filter(agent__tenant__deleted_at=None).select_related("agent__tenant")
    page = visit.page(found.order_by(F("approved_at").desc(nulls_first=True), "pk"))
    return visit.render("installation/hosts", page=page)


@site.page("hosts/<int:pk>/approve/", get=None, post=OPERATOR)
def approve_host(visit: Visit, pk: int) -> HttpResponse:
    hosts.approve(visit.actor, HostName.objects.get(pk=pk))
    return visit.done(_("Approved."))
