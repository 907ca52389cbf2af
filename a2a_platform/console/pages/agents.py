"""Agents: registering one, its settings, revisions, secrets and host names."""

from typing import Any

from django.db.models import Q
from django.http import Http404, HttpResponse, JsonResponse
from django.utils.translation import gettext as _

from a2a_platform.console import figures, snippets
from a2a_platform.console.forms.agents import DeleteAgentForm, HostNameForm, SecretForm
from a2a_platform.console.forms.base import Form
from a2a_platform.console.forms.runtimes import FORMS, AgentForm
from a2a_platform.console.site import site
from a2a_platform.console.visit import TenantVisit
from a2a_platform.protocol.card_forms import CARD_PATH
from a2a_platform.tenants.models import Role
from agents import hosts, registry, secrets
from agents.models import Agent
from tasks.oversight import removal

_DIFF_TONES = {"+": "good", "-": "bad", "@": "busy"}


def checked(form: Form, result: str | None) -> JsonResponse:
    """For a script that posts a form aside from its page."""
    return JsonResponse({"errors": form.problems(), "result": result})


def revised(visit: TenantVisit, agent: Agent, form: Any) -> HttpResponse | None:
    """Save a form of an agent's, unless it was opened on an older revision and would undo what has changed since."""
    if not form.is_valid():
        return None
    if form.cleaned_data["revision"] != agent.current.number:
        form.data = form.data.copy()
        form.data["revision"] = agent.current.number
        problem = _("%s changed this agent while you were editing. Save again to overwrite that.")
        form.add_error(None, problem % agent.current.author)
        return None
    with form.reporting():
        number = registry.update(visit.actor, agent, form.changes()).current.number
        news = _("Nothing changed.") if number == agent.current.number else _("Saved as revision %s.") % number
        return visit.done(news, visit.page_name, agent.slug)
    return None


@site.tenant_page("agents/")
def agents(visit: TenantVisit) -> HttpResponse:
    found = visit.agents
    if visit.search:
        found = found.filter(Q(slug__icontains=visit.search) | Q(name__icontains=visit.search))
    return visit.render("agents/list", page=visit.page(found))


@site.tenant_page("new-agent/", get=Role.DEVELOPER)
def choose_runtime(visit: TenantVisit) -> HttpResponse:
    return visit.render("agents/choose")


def _new_form(visit: TenantVisit, runtime: str) -> AgentForm:
    if runtime not in FORMS or runtime == "bundle":
        raise Http404
    return FORMS[runtime](visit.tenant, **visit.posted)


@site.tenant_page("new-agent/<slug:runtime>/", get=Role.DEVELOPER, post=Role.DEVELOPER)
def new_agent(visit: TenantVisit, runtime: str) -> HttpResponse:
    form = _new_form(visit, runtime)
    if form.is_valid():
        with form.reporting():
            made = registry.create(visit.actor, visit.tenant, form.cleaned_data["slug"], form.changes())
            return visit.done(_("The agent is live."), "agent", made.slug)
    return visit.render("agents/new", form=form, test_url=visit.url("test_new_agent", runtime))


@site.tenant_action("new-agent/<slug:runtime>/test/")
def test_new_agent(visit: TenantVisit, runtime: str) -> HttpResponse:
    form = _new_form(visit, runtime)
    form.fields["slug"].required = False
    return _tested(visit, form, "untitled")


@site.tenant_action("agents/<slug:slug>/settings/test/")
def test_agent(visit: TenantVisit, slug: str) -> HttpResponse:
    found = visit.agent(slug)
    return _tested(visit, FORMS[found.current.runtime](visit.tenant, found, **visit.posted), slug)


def _tested(visit: TenantVisit, form: AgentForm, slug: str) -> HttpResponse:
    finding = None
    if form.is_valid():
        with form.reporting():
            slug = form.cleaned_data.get("slug") or slug
            finding = registry.test_connection(visit.actor, visit.tenant, slug, form.changes())
    return checked(form, finding)


@site.tenant_page("agents/<slug:slug>/")
def agent(visit: TenantVisit, slug: str) -> HttpResponse:
    found = visit.agent(slug)
    return visit.render(
        "agents/overview",
        agent=found,
        card_url=found.url + CARD_PATH,
        snippets=snippets.for_agent(found),
        key_variable=snippets.KEY_VARIABLE,
        volume=figures.volume(visit.tenant.usage.filter(agent=slug)),
    )


@site.tenant_page("agents/<slug:slug>/settings/", post=Role.DEVELOPER)
def agent_settings(visit: TenantVisit, slug: str) -> HttpResponse:
    found = visit.agent(slug)
    form = FORMS[found.current.runtime](visit.tenant, found, **visit.posted)
    return revised(visit, found, form) or visit.render(
        "agents/settings", agent=found, form=form, test_url=visit.url("test_agent", slug)
    )


@site.tenant_action("agents/<slug:slug>/pause/")
def pause_agent(visit: TenantVisit, slug: str) -> HttpResponse:
    registry.set_paused(visit.actor, visit.agent(slug), True)
    return visit.done(_("The agent is paused, and takes no new tasks."))


@site.tenant_action("agents/<slug:slug>/resume/")
def resume_agent(visit: TenantVisit, slug: str) -> HttpResponse:
    registry.set_paused(visit.actor, visit.agent(slug), False)
    return visit.done(_("The agent is live."))


@site.tenant_page("agents/<slug:slug>/delete/", get=Role.DEVELOPER, post=Role.DEVELOPER)
def delete_agent(visit: TenantVisit, slug: str) -> HttpResponse:
    found, form = visit.agent(slug), DeleteAgentForm(slug, **visit.posted)
    if form.is_valid():
        gone = removal.delete_agent(visit.actor, found, form.cleaned_data["unfinished"]).deleted_at
        return visit.done(_("Deleted.") if gone else _("It will be deleted once its tasks have finished."), "agents")
    return visit.render("agents/delete", agent=found, form=form, unfinished=figures.counted(removal.unfinished(found)))


@site.tenant_page("agents/<slug:slug>/revisions/")
def revisions(visit: TenantVisit, slug: str) -> HttpResponse:
    found = visit.agent(slug)
    listed = found.revisions.order_by("-number").only("agent", "number", "runtime", "author", "note", "created_at")
    return visit.render("agents/revisions", agent=found, page=visit.page(listed))


@site.tenant_page("agents/<slug:slug>/revisions/<int:number>/")
def revision(visit: TenantVisit, slug: str, number: int) -> HttpResponse:
    found = visit.agent(slug)
    shown = found.revisions.get(number=number)
    against_live = "live" in visit.request.GET
    other = found.current if against_live else registry.previous(shown)
    lines = [(_DIFF_TONES.get(line[0], ""), line) for line in registry.diff(other, shown).split("\n")[2:]]
    return visit.render("agents/revision", agent=found, revision=shown, lines=lines, against_live=against_live)


@site.tenant_action("agents/<slug:slug>/revisions/<int:number>/rollback/")
def roll_back(visit: TenantVisit, slug: str, number: int) -> HttpResponse:
    registry.rollback(visit.actor, visit.agent(slug), number)
    return visit.done(_("Rolled back to revision %s.") % number, "revisions", slug)


@site.tenant_page("agents/<slug:slug>/secrets/", post=Role.DEVELOPER)
def agent_secrets(visit: TenantVisit, slug: str) -> HttpResponse:
    found, form = visit.agent(slug), SecretForm(**visit.posted)
    if form.is_valid():
        with form.reporting():
            secrets.write(visit.actor, found, **form.document())
            return visit.done(_("Saved."), "agent_secrets", slug)
    listed = found.secrets.defer("value").order_by("name")
    return visit.render("agents/secrets", agent=found, form=form, secrets=listed)


@site.tenant_action("agents/<slug:slug>/secrets/<int:pk>/delete/")
def delete_secret(visit: TenantVisit, slug: str, pk: int) -> HttpResponse:
    found = visit.agent(slug)
    secrets.delete(visit.actor, found, found.secrets.defer("value").get(pk=pk).name)
    return visit.done(_("Deleted."))


@site.tenant_page("agents/<slug:slug>/hosts/", post=Role.DEVELOPER)
def agent_hosts(visit: TenantVisit, slug: str) -> HttpResponse:
    found, form = visit.agent(slug), HostNameForm(**visit.posted)
    if form.is_valid():
        with form.reporting():
            hosts.request(visit.actor, found, **form.document())
            return visit.done(_("The name will work once the operator approves it."), "agent_hosts", slug)
    return visit.render("agents/hosts", agent=found, form=form, hosts=found.host_names.order_by("name"))


@site.tenant_action("agents/<slug:slug>/hosts/<int:pk>/remove/")
def remove_host(visit: TenantVisit, slug: str, pk: int) -> HttpResponse:
    hosts.remove(visit.actor, visit.agent(slug).host_names.get(pk=pk))
    return visit.done(_("Removed."))
