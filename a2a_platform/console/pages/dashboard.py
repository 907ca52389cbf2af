"""A tenant's first page."""

from django.http import HttpResponse

from a2a_platform.console import figures
from a2a_platform.console.site import site
from a2a_platform.console.visit import TenantVisit


@site.tenant_page("")
def dashboard(visit: TenantVisit) -> HttpResponse:
    tenant = visit.tenant
    progress = {
        "agent": visit.agents.values_list("slug", flat=True).first(),
        "client": tenant.clients.filter(builtin=False).exists(),
        # Ordered, so that it is answered from the index.
        "task": tenant.tasks.order_by("-created_at").values_list("created_at", flat=True).first(),
    }
    if not (progress["task"] or tenant.usage.exists()):
        return visit.render("welcome", progress=progress)
    return visit.render(
        "dashboard",
        progress=progress,
        days=figures.DAYS,
        sample=figures.SAMPLE,
        volume=figures.volume(tenant.usage.all()),
        latency=figures.latency(tenant.tasks.all()),
        webhooks=figures.webhooks(tenant),
        quotas=figures.quotas(tenant),
    )
