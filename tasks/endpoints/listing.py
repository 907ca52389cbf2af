"""ListTasks: newest status first, paged by a cursor."""

import base64
from datetime import datetime
from typing import Any

from a2a_platform.db import hot, sql
from a2a_platform.db.threads import in_thread
from a2a_platform.protocol.errors import InvalidParams
from a2a_platform.protocol.ids import is_id
from a2a_platform.protocol.requests import ListTasksRequest
from a2a_platform.protocol.types import TaskState
from tasks import reading, rendering
from tasks.endpoints.access import Access
from tasks.endpoints.sending import check_context_id


async def list_tasks(access: Access, request: ListTasksRequest) -> str:
    check_context_id("contextId", request.context_id)
    rows, total = await in_thread(_matches, access, request)
    ids = reading.within_budget(row[:2] for row in rows[: request.page_size])
    token = _token(sql.moment(rows[len(ids) - 1][2]), ids[-1]) if len(rows) > len(ids) else ""
    found = await hot.run(reading.read_many, list(map(reading.Wanted, ids)), artifacts=request.include_artifacts)
    listed = ",".join(
        rendering.task(stored.snapshot, request.history_length, artifacts=request.include_artifacts)
        for stored in found
        if stored
    )
    return f'{{"tasks":[{listed}],"nextPageToken":"{token}","pageSize":{request.page_size},"totalSize":{total}}}'


def _matches(access: Access, request: ListTasksRequest) -> tuple[list[tuple[Any, ...]], int]:
    """One more than a page, as (id, size, time), and the count of all. Its plan depends on the values."""
    caller, since = access.caller, request.status_timestamp_after
    if not (caller.owner or request.context_id):
        # Anonymous callers share one owner, so only a context's id tells them apart.
        return [], 0
    filters = {
        "client_id = %(client)s": caller.reads_users,
        "owner = %(owner)s": not caller.reads_users,
        "context_id = %(context)s": request.context_id,
        "state = %(state)s": request.status != TaskState.UNSPECIFIED,
        "status_at >= %(since)s": since,
    }
    tasks = " AND ".join(["FROM tasks_task WHERE agent_id = %(agent)s AND announced", *filter(filters.get, filters)])
    values = {
        "agent": access.agent.id,
        "client": caller.client_pk,
        "owner": caller.owner,
        "context": request.context_id,
        "state": request.status.value,
        "since": since and sql.stored_moment(since),
    }
    rest = tasks
    if request.page_token:
        values["at"], values["last"] = _position(request.page_token)
        rest += " AND status_at <= %(at)s AND (status_at < %(at)s OR id < %(last)s)"
    order = f"ORDER BY status_at DESC, tasks_task.id DESC LIMIT {request.page_size + 1}"
    rows = sql.fetch(f"SELECT CAST(id AS TEXT), inline_size, status_at {rest} {order}", **values)
    whole = len(rows) <= request.page_size and not request.page_token
    return rows, len(rows) if whole else sql.fetch(f"SELECT count(*) {tasks}", **values)[0][0]


def _token(at: datetime, task_id: str) -> str:
    return base64.urlsafe_b64encode(f"{at:%Y-%m-%dT%H:%M:%S.%f} {task_id}".encode()).decode()


def _position(token: str) -> tuple[Any, str]:
    try:
        moment, task_id = base64.urlsafe_b64decode(token).decode().split()
        at = datetime.fromisoformat(f"{moment}Z")
    except ValueError:
        task_id = ""
    if not is_id(task_id):
        raise InvalidParams("pageToken", "This is not a token from an earlier page")
    return sql.stored_moment(at), task_id
