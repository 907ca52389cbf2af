"""A2A's operations, by their 1.0 names."""

from a2a_platform.protocol import json, requests
from a2a_platform.protocol.errors import TaskNotCancelable
from a2a_platform.protocol.types import TaskState
from agents import cards
from tasks import rendering
from tasks.endpoints import listing, sending, subscribing
from tasks.endpoints.access import Access
from tasks.endpoints.operation import Operation
from tasks.lifecycle import funnel
from tasks.lifecycle.draft import Draft
from tasks.push import operations as push


async def get_task(access: Access, request: requests.GetTaskRequest) -> str:
    return rendering.task((await access.read(request.id)).snapshot, request.history_length)


async def cancel_task(access: Access, request: requests.CancelTaskRequest) -> str:
    def cancel(draft: Draft) -> None:
        access.check(draft)
        if draft.finished and draft.state != TaskState.CANCELED:
            raise TaskNotCancelable(f"The task has already ended, as {draft.state}.")
        draft.stop(TaskState.CANCELED)

    await funnel.change(request.id, cancel, hot=True)
    return rendering.task((await access.read(request.id)).snapshot)


async def get_extended_card(access: Access, _: requests.GetExtendedAgentCardRequest) -> str:
    await access.require(None, credentials=True)
    return json.dumps(await cards.extended_card(access.agent))


OPERATIONS = {
    "SendMessage": Operation(requests.SendMessageRequest, "send", sending.send),
    "SendStreamingMessage": Operation(requests.SendMessageRequest, "send", sending.stream, streams=True),
    "GetTask": Operation(requests.GetTaskRequest, "read", get_task),
    "ListTasks": Operation(requests.ListTasksRequest, "read", listing.list_tasks),
    "CancelTask": Operation(requests.CancelTaskRequest, "send", cancel_task),
    "SubscribeToTask": Operation(requests.SubscribeToTaskRequest, "read", subscribing.subscribe, streams=True),
    "GetExtendedAgentCard": Operation(requests.GetExtendedAgentCardRequest, None, get_extended_card),
    **push.OPERATIONS,
}
