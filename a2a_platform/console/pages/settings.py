"""A tenant's settings, and what the operator can do to it."""

from collections.abc import Callable
from copy import copy
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from a2a_platform.console import figures
from a2a_platform.console.forms.agents import ConfirmedForm
from a2a_platform.console.forms.base import Form
from a2a_platform.console.forms.tenant import GeneralForm, QuotasForm, WebhookRulesForm, stored
from a2a_platform.console.site import OPERATOR, site
from a2a_platform.console.visit import TenantVisit
from a2a_platform.tenants import tenancy
from a2a_platform.tenants.models import Role
from tasks.push import settings as webhook_settings
from tasks.usage import export


def _edit(visit: TenantVisit, kind: type[Form], save: Callable[..., object], **context: Any) -> HttpResponse:
    form = kind(initial=stored(visit.tenant, kind), **visit.posted)
    if form.is_valid():
        with form.reporting():
            # A copy, since a value that is refused would stay on the row, and show in the page around the form.
            save(visit.actor, copy(visit.tenant), **form.document())
            return visit.done(_("Saved."), visit.page_name)
    return visit.render(f"settings/{visit.page_name}", form=form, **context)


@site.tenant_page("settings/", post=Role.OWNER)
def general(visit: TenantVisit) -> HttpResponse:
    return _edit(visit, GeneralForm, tenancy.update_tenant)


@site.tenant_page("settings/quotas/", post=OPERATOR)
def quotas(visit: TenantVisit) -> HttpResponse:
    return _edit(visit, QuotasForm, tenancy.set_quotas, quotas=figures.quotas(visit.tenant))


@site.tenant_page("settings/webhooks/", post=Role.OWNER)
def webhook_rules(visit: TenantVisit) -> HttpResponse:
    return _edit(visit, WebhookRulesForm, webhook_settings.update)


@site.tenant_action("settings/export/", Role.OWNER)
def export_tenant(visit: TenantVisit) -> HttpResponseBase:
    return export.response(visit.actor, visit.tenant)


@site.tenant_action("settings/suspend/", OPERATOR)
def suspend_tenant(visit: TenantVisit) -> HttpResponse:
    tenancy.set_suspended(visit.actor, visit.tenant, True)
    return visit.back()


@site.tenant_action("settings/resume/", OPERATOR)
def resume_tenant(visit: TenantVisit) -> HttpResponse:
    tenancy.set_suspended(visit.actor, visit.tenant, False)
    return visit.done(_("The tenant is back in service."))


@site.tenant_page("settings/delete/", get=OPERATOR, post=OPERATOR)
def delete_tenant(visit: TenantVisit) -> HttpResponse:
    form = ConfirmedForm(visit.tenant.slug, **visit.posted)
    if not form.is_valid():
        return visit.render("settings/delete", form=form)
    tenancy.delete_tenant(visit.actor, visit.tenant)
    messages.success(visit.request, _("Deleted."))
    return redirect("admin:tenants")
