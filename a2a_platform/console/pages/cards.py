"""Editing, previewing and importing an agent's card."""

from django.http import HttpResponse
from django.utils.translation import gettext as _

from a2a_platform.console.forms.card import CardForm, ImportForm
from a2a_platform.console.pages.agents import checked, revised
from a2a_platform.console.site import site
from a2a_platform.console.templatetags.console import pretty
from a2a_platform.console.visit import TenantVisit
from a2a_platform.tenants.models import Role
from agents import cards, definition, importing, registry
from agents.models import Revision


@site.tenant_page("agents/<slug:slug>/card/", post=Role.DEVELOPER)
def card(visit: TenantVisit, slug: str) -> HttpResponse:
    return _edit(visit, slug, extended=False)


@site.tenant_page("agents/<slug:slug>/extended-card/", post=Role.DEVELOPER)
def extended_card(visit: TenantVisit, slug: str) -> HttpResponse:
    return _edit(visit, slug, extended=True)


def _edit(visit: TenantVisit, slug: str, *, extended: bool) -> HttpResponse:
    agent = visit.agent(slug)
    form = CardForm(agent.current, extended=extended, **visit.posted)
    return revised(visit, agent, form) or visit.render(
        "agents/card",
        agent=agent,
        form=form,
        extended=extended,
        card=cards.preview(agent, agent.current, extended=extended),
    )


@site.tenant_action("agents/<slug:slug>/card/preview/")
def preview_card(visit: TenantVisit, slug: str) -> HttpResponse:
    agent, extended, shown = visit.agent(slug), "extended" in visit.request.GET, None
    form = CardForm(agent.current, extended=extended, **visit.posted)
    if form.is_valid():
        with form.reporting():
            columns = definition.checked(form.changes(), agent.current).columns()
            draft = Revision(runtime_card=agent.current.runtime_card, **columns)
            shown = pretty(cards.preview(agent, draft, extended=extended))
    return checked(form, shown)


@site.tenant_page("agents/<slug:slug>/card/import/", get=Role.DEVELOPER, post=Role.DEVELOPER)
def import_card(visit: TenantVisit, slug: str) -> HttpResponse:
    agent, form = visit.agent(slug), ImportForm(**visit.posted)
    if form.is_valid():
        with form.reporting():
            if file := form.cleaned_data["card"]:
                imported = importing.from_file(file.read(importing.MAX_FILE_BYTES + 1))
            else:
                imported = importing.from_url(visit.actor, visit.tenant, form.cleaned_data["url"])
            number = registry.update(visit.actor, agent, {"card": imported}).current.number
            return visit.done(_("Saved as revision %s.") % number, "card", slug)
    return visit.render("agents/import", agent=agent, form=form)


@site.tenant_action("agents/<slug:slug>/card/refresh/")
def refresh_card(visit: TenantVisit, slug: str) -> HttpResponse:
    registry.refresh_card(visit.actor, visit.agent(slug))
    return visit.done(_("The agent's own card has been read again."))
