"""The playground. The page calls the agent's real endpoint; all that it gets from here is a token."""

from django.conf import settings
from django.http import HttpResponse, JsonResponse

from a2a_platform.console import snippets, wording
from a2a_platform.console.site import site
from a2a_platform.console.visit import TenantVisit
from a2a_platform.tenants import clients
from a2a_platform.tenants.models import Role


@site.tenant_page("playground/", get=Role.DEVELOPER)
def playground(visit: TenantVisit) -> HttpResponse:
    slugs = list(visit.agents.values_list("slug", flat=True))
    slug = visit.request.GET.get("agent") or next(iter(slugs), None)
    if slug is None:
        return visit.render("playground")
    agent = visit.agent(slug if slug in slugs else "")
    return visit.render(
        "playground",
        public_url=settings.A2A_PUBLIC_URL,
        states=wording.STATES,
        agent=agent,
        slugs=slugs,
        examples=snippets.examples(agent)[:4],
        extensions=snippets.required_extensions(agent),
    )


@site.tenant_action("agents/<slug:slug>/playground-token/")
def playground_token(visit: TenantVisit, slug: str) -> HttpResponse:
    return JsonResponse({"token": clients.playground_token(visit.actor, visit.tenant, visit.agent(slug).url)})
