"""A2A's four operations on push configs. None of them ever returns a token or credentials."""

from dataclasses import replace
from functools import partial
from typing import Any

from a2a_platform.db.threads import in_thread
from a2a_platform.protocol import json, requests
from a2a_platform.protocol.errors import InvalidParams, TaskNotFound
from a2a_platform.protocol.ids import new_id
from tasks import reading
from tasks.endpoints.access import Access
from tasks.endpoints.operation import Operation
from tasks.lifecycle import funnel
from tasks.push import configs, registration
from tasks.push.models import PushConfig


async def _require_own(access: Access, task_id: str) -> None:
    access.check(await reading.read(reading.Wanted(task_id, as_of=1)))


def _wire(task_id: str, name: str, url: str, scheme: str) -> dict[str, Any]:
    return {"id": name, "taskId": task_id, "url": url} | ({"authentication": {"scheme": scheme}} if scheme else {})


async def _stored(access: Access, task_id: str) -> dict[int, dict[str, Any]]:
    """All of the task's configs, which are few, oldest first."""
    await _require_own(access, task_id)
    rows = PushConfig.objects.filter(task_id=task_id).order_by("pk").values_list("pk", "name", "url", "scheme")
    return {pk: _wire(task_id, *columns) for pk, *columns in await in_thread(lambda: list(rows.all()))}


async def create(access: Access, config: requests.TaskPushNotificationConfig) -> str:
    if not config.task_id:
        raise InvalidParams("taskId", "Field required")
    # Before anything that could send a challenge.
    await _require_own(access, config.task_id)
    prepared = await registration.check(access.caller, config, access.version)
    prepared = replace(prepared, name=prepared.name or new_id())
    await funnel.change(config.task_id, partial(configs.put, prepared))
    return json.dumps(_wire(config.task_id, prepared.name, prepared.url, prepared.scheme))


async def get(access: Access, request: requests.GetTaskPushNotificationConfigRequest) -> str:
    stored = list((await _stored(access, request.task_id)).values())
    found = [config for config in stored if config["id"] == request.id]
    # The official SDKs ask for a task's one config by the task's id.
    if request.id == request.task_id:
        found += stored
    if not found:
        raise TaskNotFound("The task has no such push config.")
    return json.dumps(found[0])


async def list_all(access: Access, request: requests.ListTaskPushNotificationConfigsRequest) -> str:
    after = request.page_token or "0"
    if not (after.isdecimal() and len(after) < 20):
        raise InvalidParams("pageToken", "This is not a token from this list")
    rest = [item for item in (await _stored(access, request.task_id)).items() if item[0] > int(after)]
    page = rest[: request.page_size or None]
    token = str(page[-1][0]) if len(page) < len(rest) else ""
    return json.dumps({"configs": [config for _, config in page], "nextPageToken": token})


async def delete(access: Access, request: requests.DeleteTaskPushNotificationConfigRequest) -> str:
    for pk, config in (await _stored(access, request.task_id)).items():
        if config["id"] == request.id:
            await in_thread(PushConfig.objects.filter(pk=pk).delete)
    return "{}"


OPERATIONS = {
    "CreateTaskPushNotificationConfig": Operation(requests.TaskPushNotificationConfig, "push", create),
    "GetTaskPushNotificationConfig": Operation(requests.GetTaskPushNotificationConfigRequest, "push", get),
    "ListTaskPushNotificationConfigs": Operation(requests.ListTaskPushNotificationConfigsRequest, "push", list_all),
    "DeleteTaskPushNotificationConfig": Operation(requests.DeleteTaskPushNotificationConfigRequest, "push", delete),
}
