"""What has happened: webhook attempts, usage and the audit log."""

from datetime import timedelta

from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from a2a_platform.console import figures, spreadsheet
from a2a_platform.console.site import site
from a2a_platform.console.visit import TenantVisit, Visit
from a2a_platform.tenants.models import AuditEntry
from tasks.oversight import search
from tasks.push import attempts
from tasks.push.models import Attempt, Outcome
from tasks.usage import meter

_USAGE_DAYS = 30


@site.tenant_page("webhooks/")
def webhooks(visit: TenantVisit) -> HttpResponse:
    found = Attempt.objects.filter(tenant=visit.tenant).order_by("-at")
    edge = None
    if failures := "failures" in visit.request.GET:
        # No index finds failures, so they are looked for in a window.
        edge = found.values_list("at", flat=True)[search.WINDOW : search.WINDOW + 1].first()
        found = (found.filter(at__gte=edge) if edge else found).exclude(outcome=Outcome.DELIVERED)
    return visit.render("webhooks", page=visit.page(found), failures=failures, searched_back_to=edge)


@site.tenant_action("webhooks/<int:pk>/resend/")
def resend_webhook(visit: TenantVisit, pk: int) -> HttpResponse:
    attempt = attempts.resend(visit.actor, Attempt.objects.get(tenant=visit.tenant, pk=pk))
    if attempt.outcome == Outcome.DELIVERED:
        return visit.done(_("The receiver took the call."))
    messages.error(visit.request, _("The call failed again: %s") % (attempt.error or f"HTTP {attempt.status}"))
    return visit.back()


@site.tenant_page("usage/")
def usage(visit: TenantVisit) -> HttpResponse:
    recent = visit.tenant.usage.filter(day__gt=timezone.now().date() - timedelta(days=_USAGE_DAYS))
    page = visit.page(figures.summed(recent, "agent", "client_id"))
    clients = visit.tenant.clients.filter(client_id__in=[row["client_id"] for row in page.rows])
    names = dict(clients.values_list("client_id", "name"))
    for row in page.rows:
        row["client"] = names.get(row["client_id"], row["client_id"])
    return visit.render("usage", page=page, days=_USAGE_DAYS)


@site.tenant_page("usage.csv")
def usage_csv(visit: TenantVisit) -> HttpResponse:
    columns = ("day", "agent", "client_id", *meter.COUNTS)
    rows = visit.tenant.usage.order_by("-day", "agent", "client_id").values_list(*columns)
    return spreadsheet.response(f"{visit.tenant.slug}-usage.csv", columns, rows)


@site.tenant_page("audit/")
def audit(visit: TenantVisit) -> HttpResponse:
    return _audit(visit, visit.tenant.audit_entries.all())


@site.page("audit/")
def operator_audit(visit: Visit) -> HttpResponse:
    return _audit(visit, AuditEntry.objects.select_related("tenant"))


def _audit(visit: Visit, entries: QuerySet[AuditEntry]) -> HttpResponse:
    if text := visit.search:
        entries = entries.filter(Q(actor__icontains=text) | Q(action__icontains=text) | Q(target__icontains=text))
    return visit.render("audit", page=visit.page(entries.order_by("-pk")))
