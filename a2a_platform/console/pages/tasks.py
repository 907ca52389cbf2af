"""Tasks: the list, one task's timeline, and a context's conversation."""

from datetime import timedelta
from urllib.parse import unquote
from uuid import UUID

from django.http import Http404, HttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from a2a_platform.console import parts, spreadsheet, wording
from a2a_platform.console.site import site
from a2a_platform.console.templatetags.console import pretty
from a2a_platform.console.timeline import Timeline
from a2a_platform.console.visit import Page, TenantVisit
from a2a_platform.protocol.types import TERMINAL, Part, TaskState
from tasks.models import RunState, Task
from tasks.oversight import actions, detail, search
from tasks.push.models import owed

MOST_EXPORTED = 5000

_MOST_CHOICES = 500
_TURNS_PER_PAGE = 10
_PERIODS = {
    "hour": (gettext_lazy("Last hour"), timedelta(hours=1)),
    "day": (gettext_lazy("Last 24 hours"), timedelta(days=1)),
    "week": (gettext_lazy("Last 7 days"), timedelta(days=7)),
    "month": (gettext_lazy("Last 30 days"), timedelta(days=30)),
}


def _found(visit: TenantVisit, size: int, cursor: str) -> search.Page:
    asked = visit.request.GET
    state, period = asked.get("state", ""), _PERIODS.get(asked.get("period", ""))
    filters = search.Filters(
        q=asked.get("q", "")[:256],
        agent=asked.get("agent", ""),
        client=asked.get("client", ""),
        state=state if state in wording.STATES else "",
        run_state=state if state == RunState.HELD else "",
        created_after=period and timezone.now() - period[1],
    )
    return search.page(visit.actor, visit.tenant, filters, cursor=cursor, size=size)


@site.tenant_page("tasks/")
def tasks(visit: TenantVisit) -> HttpResponse:
    asked = visit.request.GET
    found = _found(visit, 50, asked.get("cursor", ""))
    states = [*((state, label) for state, (label, _tone) in wording.STATES.items()), (RunState.HELD, _("Held"))]
    clients = visit.tenant.clients.order_by("name").values_list("client_id", "name")
    menus = [
        ("agent", _("Any agent"), list(visit.agents.values_list("slug", "slug")[:_MOST_CHOICES])),
        ("state", _("Any state"), states),
        ("client", _("Any client"), list(clients[:_MOST_CHOICES])),
        ("period", _("Any time"), [(name, label) for name, (label, _length) in _PERIODS.items()]),
    ]
    for name, _label, choices in menus:
        if asked.get(name) and asked[name] not in dict(choices):
            choices.append((asked[name], asked[name]))
    page = Page(
        [(task, detail.preview(task), _length(task)) for task in found.tasks],
        previous=visit.with_query(cursor="") if asked.get("cursor") else "",
        next=found.cursor and visit.with_query(cursor=found.cursor),
    )
    return visit.render(
        "tasks/list",
        page=page,
        menus=[(name, label, choices, asked.get(name)) for name, label, choices in menus],
        searched_back_to=found.searched_back_to,
        filtered=any(asked.values()),
        most_exported=MOST_EXPORTED,
    )


def _length(task: Task) -> timedelta | None:
    return task.status_at - task.created_at if task.state in TERMINAL else None


def _exported(visit: TenantVisit) -> list[Task]:
    """A file cannot say that its search stopped early, so it goes on through every window."""
    found = _found(visit, MOST_EXPORTED, "")
    rows = found.tasks
    while found.cursor and len(rows) < MOST_EXPORTED:
        found = _found(visit, MOST_EXPORTED - len(rows), found.cursor)
        rows += found.tasks
    return rows


@site.tenant_page("tasks.csv")
def tasks_csv(visit: TenantVisit) -> HttpResponse:
    header = ("id", "context", "agent", "client", "state", "created", "changed", "message")
    rows = (
        (
            *(task.id, task.context_id, task.agent.slug, task.client.name if task.client else ""),
            *(task.state, task.created_at, task.status_at, detail.preview(task)),
        )
        for task in _exported(visit)
    )
    return spreadsheet.response(f"{visit.tenant.slug}-tasks.csv", header, rows)


def _task(visit: TenantVisit, task_id: UUID) -> Task:
    return detail.find(visit.actor, visit.tenant, str(task_id))


@site.tenant_page("tasks/<uuid:task_id>/")
def task(visit: TenantVisit, task_id: UUID) -> HttpResponse:
    found = _task(visit, task_id)
    live = found.run_state != RunState.DONE or (found.has_push and owed().filter(task=found.id).exists())
    version = f"{found.version}-{found.webhook_attempts.count() if found.has_push else 0}"
    if live and visit.request.headers.get("X-Seen") == version:
        return HttpResponse(status=204)
    return visit.render(
        "tasks/detail",
        task=found,
        timeline=Timeline(found),
        end_user=unquote(found.owner.partition(":")[2]),
        live=live,
        version=version,
        length=_length(found),
        can_cancel=found.state not in TERMINAL,
        can_rerun=found.state == TaskState.FAILED,
    )


@site.tenant_page("tasks/<uuid:task_id>/download/")
def task_file(visit: TenantVisit, task_id: UUID) -> HttpResponse:
    """The whole task as JSON, or the `file` that one of its parts carries."""
    whole = detail.Detail(_task(visit, task_id)).wire()
    if "file" not in visit.request.GET:
        return _download(pretty(whole).encode(), "application/json", f"{task_id}.json")
    if (found := parts.files_of(whole).get(visit.request.GET["file"])) is None:
        raise Http404
    part = Part.model_validate(found)
    media_type = part.media_type if part.media_type in parts.IMAGE_TYPES else "application/octet-stream"
    return _download(part.raw or b"", media_type, "".join(filter(str.isprintable, part.filename))[:200] or "file")


def _download(body: bytes, media_type: str, filename: str) -> HttpResponse:
    return HttpResponse(body, media_type, headers={"Content-Disposition": content_disposition_header(True, filename)})


@site.tenant_page("tasks/<uuid:task_id>/context/")
def context(visit: TenantVisit, task_id: UUID) -> HttpResponse:
    """Found through one of its tasks, since a context's id is unique only to its agent and caller."""
    found = _task(visit, task_id)
    same = search.summaries().filter(agent=found.agent_id, context_id=found.context_id, owner=found.owner)
    page = visit.page(same.order_by("-created_at"), _TURNS_PER_PAGE)
    turns = [(one, detail.Detail(one).wire()) for one in reversed(page.rows)]
    return visit.render("tasks/context", task=found, page=page, turns=turns)


@site.tenant_action("tasks/<uuid:task_id>/cancel/")
def cancel_task(visit: TenantVisit, task_id: UUID) -> HttpResponse:
    actions.cancel(visit.actor, _task(visit, task_id))
    return visit.go("task", task_id)


@site.tenant_action("tasks/<uuid:task_id>/rerun/")
def rerun_task(visit: TenantVisit, task_id: UUID) -> HttpResponse:
    new = actions.rerun(visit.actor, _task(visit, task_id))
    return visit.done(_("This new task goes on from the step that failed."), "task", new.id)
