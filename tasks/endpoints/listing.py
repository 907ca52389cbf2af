"""ListTasks: newest status first, paged by a cursor."""

import base64
from datetime import datetime

from django.db.models import Q

from a2a_platform.db.threads import in_thread
from a2a_platform.protocol.errors import InvalidParams
from a2a_platform.protocol.ids import is_id
from a2a_platform.protocol.requests import ListTasksRequest
from a2a_platform.protocol.types import TaskState
from tasks import reading, rendering
from tasks.endpoints.access import Access
from tasks.endpoints.sending import check_context_id
from tasks.models import Task


async def list_tasks(access: Access, request: ListTasksRequest) -> str:
    check_context_id("contextId", request.context_id)
    return await in_thread(_page, access, request)


def _page(access: Access, request: ListTasksRequest) -> str:
    caller = access.caller
    own = {"client_id": caller.client_pk} if caller.reads_users else {"owner": caller.owner}
    tasks = Task.objects.filter(agent_id=access.agent.id, announced=True, **own)
    if request.context_id:
        tasks = tasks.filter(context_id=request.context_id)
    elif not caller.owner:
        # Anonymous callers share one owner, so only a context's id tells them apart.
        tasks = tasks.none()
    if request.status != TaskState.UNSPECIFIED:
        tasks = tasks.filter(state=request.status)
    if request.status_timestamp_after:
        tasks = tasks.filter(status_at__gte=request.status_timestamp_after)
    rest = tasks.filter(_after(request.page_token)) if request.page_token else tasks
    rows = list(
        rest.order_by("-status_at", "-id").values_list("id", "inline_size", "status_at")[: request.page_size + 1]
    )
    ids = reading.within_budget(row[:2] for row in rows[: request.page_size])
    more = len(rows) > len(ids)
    total = tasks.count() if more or request.page_token else len(rows)
    token = _token(rows[len(ids) - 1][2], ids[-1]) if more else ""
    found = reading.read_many([reading.Wanted(task_id) for task_id in ids], artifacts=request.include_artifacts)
    listed = ",".join(
        rendering.task(stored.snapshot, request.history_length, artifacts=request.include_artifacts)
        for stored in found
        if stored
    )
    return f'{{"tasks":[{listed}],"nextPageToken":"{token}","pageSize":{request.page_size},"totalSize":{total}}}'


def _token(at: datetime, task_id: str) -> str:
    return base64.urlsafe_b64encode(f"{at:%Y-%m-%dT%H:%M:%S.%f} {task_id}".encode()).decode()


def _after(token: str) -> Q:
    try:
        moment, task_id = base64.urlsafe_b64decode(token).decode().split()
        at = datetime.fromisoformat(f"{moment}Z")
    except ValueError:
        task_id = ""
    if not is_id(task_id):
        raise InvalidParams("pageToken", "This is not a token from an earlier page")
    return Q(status_at__lte=at) & (Q(status_at__lt=at) | Q(id__lt=task_id))
