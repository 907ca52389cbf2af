"""Management keys, a tenant's or the operator's, and signing keys."""

from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from a2a_platform.console.forms.access import ManagementKeyForm
from a2a_platform.console.site import OPERATOR, site
from a2a_platform.console.visit import TenantVisit, Visit
from a2a_platform.tenants import keys
from a2a_platform.tenants.management_keys import create_key, revoke_key, rotate_key, visible_keys
from a2a_platform.tenants.models import Role, Tenant
from agents.cards import JWKS_PATH


@site.tenant_page("settings/keys/", post=Role.VIEWER)
def management_keys(visit: TenantVisit) -> HttpResponse:
    return _keys(visit, visit.tenant, "change_key")


@site.page("keys/", post=OPERATOR)
def operator_keys(visit: Visit) -> HttpResponse:
    return _keys(visit, None, "change_operator_key")


@site.tenant_action("settings/keys/<int:pk>/", Role.VIEWER)
def change_key(visit: TenantVisit, pk: int) -> HttpResponse:
    return _change(visit, visit.tenant, pk, "management_keys")


@site.page("keys/<int:pk>/", get=None, post=OPERATOR)
def change_operator_key(visit: Visit, pk: int) -> HttpResponse:
    return _change(visit, None, pk, "operator_keys")


def _keys(visit: Visit, tenant: Tenant | None, change: str) -> HttpResponse:
    form = ManagementKeyForm(visit.actor, tenant, **visit.posted)
    if form.is_valid():
        with form.reporting():
            secret = create_key(visit.actor, tenant, **form.document())[1]
            return visit.reveal(_("Your new management key"), secret, visit.request.path)
    page = visit.page(visible_keys(visit.actor, tenant).select_related("user").order_by("-pk"))
    return visit.render("settings/keys", form=form, page=page, change=change, now=timezone.now())


def _change(visit: Visit, tenant: Tenant | None, pk: int, listing: str) -> HttpResponse:
    key = visible_keys(visit.actor, tenant).get(pk=pk)
    if "revoke" in visit.request.GET:
        revoke_key(visit.actor, key)
        return visit.done(_("Revoked."))
    return visit.reveal(_("Your new management key"), rotate_key(visit.actor, key)[1], visit.url(listing))


@site.tenant_page("settings/signing-keys/", post=Role.OWNER)
def signing_keys(visit: TenantVisit) -> HttpResponse:
    if visit.posted:
        keys.rotate(visit.actor, visit.tenant)
        return visit.done(_("The next key is published, and starts signing shortly."), "signing_keys")
    listed = keys.published().filter(tenant=visit.tenant).order_by("-signs_from")
    return visit.render("settings/signing_keys", keys=listed, jwks_url=visit.tenant.issuer + JWKS_PATH)


@site.tenant_action("settings/signing-keys/<int:pk>/revoke/", Role.OWNER)
def revoke_signing_key(visit: TenantVisit, pk: int) -> HttpResponse:
    keys.revoke(visit.actor, keys.published().get(tenant=visit.tenant, pk=pk))
    return visit.done(_("Revoked."))
