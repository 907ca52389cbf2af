"""Members, invitations, end users and single sign-on."""

from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from a2a_platform.console.forms.access import InstallationProviderForm, InvitationForm, ProviderForm
from a2a_platform.console.site import OPERATOR, site
from a2a_platform.console.visit import TenantVisit, Visit
from a2a_platform.tenants import members as people
from a2a_platform.tenants.models import IdentityProvider, Role, Tenant
from a2a_platform.tenants.oidc import providers


@site.tenant_page("members/", post=Role.OWNER)
def members(visit: TenantVisit) -> HttpResponse:
    form = InvitationForm(**visit.posted)
    if form.is_valid():
        with form.reporting():
            link = people.invite(visit.actor, visit.tenant, **form.document())[1]
            return visit.reveal(_("An invitation for one person, good for a week"), link, visit.request.path)
    return visit.render(
        "people/members",
        form=form,
        roles=Role.choices,
        page=visit.page(visit.tenant.memberships.select_related("user").order_by("pk")),
        invitations=people.open_invitations().filter(tenant=visit.tenant).order_by("-pk")[:200],
    )


@site.tenant_action("members/<int:pk>/role/", Role.OWNER)
def set_role(visit: TenantVisit, pk: int) -> HttpResponse:
    people.set_role(visit.actor, visit.tenant.memberships.get(pk=pk), visit.request.POST.get("role", ""))
    return visit.done(_("Saved."))


@site.tenant_action("members/<int:pk>/remove/", Role.VIEWER)
def remove_member(visit: TenantVisit, pk: int) -> HttpResponse:
    membership = visit.tenant.memberships.get(pk=pk)
    people.remove_member(visit.actor, membership)
    return redirect("admin:index") if membership.user_id == visit.actor.user_id else visit.done(_("Removed."))


@site.tenant_action("invitations/<int:pk>/withdraw/", Role.OWNER)
def withdraw_invitation(visit: TenantVisit, pk: int) -> HttpResponse:
    people.withdraw_invitation(visit.actor, visit.tenant.invitations.get(pk=pk))
    return visit.done(_("Removed."))


@site.tenant_page("end-users/")
def end_users(visit: TenantVisit) -> HttpResponse:
    page = visit.page(visit.tenant.end_users.select_related("user").order_by("-pk"))
    return visit.render("people/end_users", page=page)


@site.tenant_action("end-users/<int:pk>/remove/", Role.OWNER)
def remove_end_user(visit: TenantVisit, pk: int) -> HttpResponse:
    people.remove_end_user(visit.actor, visit.tenant.end_users.get(pk=pk))
    return visit.done(_("Removed."))


@site.tenant_page("settings/sso/", post=Role.OWNER)
def sso(visit: TenantVisit) -> HttpResponse:
    return _provider(visit, visit.tenant, editable=visit.owns)


@site.page("sso/", post=OPERATOR)
def operator_sso(visit: Visit) -> HttpResponse:
    return _provider(visit, None, editable=True)


def _provider(visit: Visit, tenant: Tenant | None, *, editable: bool) -> HttpResponse:
    provider = providers.provider_of(tenant)
    if visit.posted and "remove" in visit.request.GET:
        if provider is None:
            raise Http404
        providers.remove_provider(visit.actor, provider)
        return visit.done(_("Removed."), visit.page_name)
    form = (ProviderForm if tenant else InstallationProviderForm)(provider, **visit.posted)
    if form.is_valid():
        with form.reporting():
            providers.set_provider(visit.actor, tenant, **form.document())
            return visit.done(_("Saved."), visit.page_name)
    redirect_uri = IdentityProvider(tenant=tenant).redirect_uri
    return visit.render("settings/sso", form=form, provider=provider, redirect_uri=redirect_uri, editable=editable)
