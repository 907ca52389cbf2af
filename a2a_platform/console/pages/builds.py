"""Uploading an agent's code, and following its build."""

from django.conf import settings
from django.http import HttpResponse
from django.utils.translation import gettext as _

from a2a_platform.console.forms.runtimes import UploadForm
from a2a_platform.console.site import site
from a2a_platform.console.visit import TenantVisit
from a2a_platform.tenants.models import Role
from tasks import builds as building


@site.tenant_page("upload/", get=Role.DEVELOPER, post=Role.DEVELOPER)
def upload(visit: TenantVisit) -> HttpResponse:
    form = UploadForm(initial={"slug": visit.request.GET.get("agent")}, **visit.posted)
    form.fields["bundle"].widget.attrs["data-max-bytes"] = settings.A2A_BUNDLE_MAX_BYTES
    if form.is_valid():
        with form.reporting():
            made = building.submit(visit.actor, visit.tenant, form.cleaned_data["slug"], form.cleaned_data["bundle"])
            return visit.go("build", made.pk)
    return visit.render("builds/upload", form=form, max_bytes=settings.A2A_BUNDLE_MAX_BYTES)


@site.tenant_page("builds/")
def builds(visit: TenantVisit) -> HttpResponse:
    found = visit.tenant.builds.defer("log", "card").order_by("-pk")
    return visit.render(
        "builds/list", page=visit.page(found.filter(agent_slug=visit.search) if visit.search else found)
    )


@site.tenant_page("builds/<int:pk>/")
def build(visit: TenantVisit, pk: int) -> HttpResponse:
    return visit.render("builds/detail", build=visit.tenant.builds.get(pk=pk))


@site.tenant_action("builds/<int:pk>/delete/")
def delete_build(visit: TenantVisit, pk: int) -> HttpResponse:
    building.delete(visit.actor, visit.tenant.builds.get(pk=pk))
    return visit.done(_("Deleted."), "builds")
