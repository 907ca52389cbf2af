"""The parameters of A2A 1.0's operations."""

from typing import Annotated

from pydantic import Field, StrictBool

from a2a_platform.protocol.base import Count, Strings, Struct, Timestamp, WireModel
from a2a_platform.protocol.types import Message, TaskState

Required = Annotated[str, Field(min_length=1)]


class Request(WireModel):
    tenant: str = ""


class AuthenticationInfo(WireModel):
    scheme: Required
    credentials: str = ""


class TaskPushNotificationConfig(Request):
    id: str = ""
    task_id: str = ""
    url: Required
    token: str = ""
    authentication: AuthenticationInfo | None = None


class SendMessageConfiguration(WireModel):
    accepted_output_modes: Strings = Field(default_factory=list)
    task_push_notification_config: TaskPushNotificationConfig | None = None
    history_length: Count | None = None
    return_immediately: StrictBool = False


class SendMessageRequest(Request):
    message: Message
    configuration: SendMessageConfiguration | None = None
    metadata: Struct | None = None


class GetTaskRequest(Request):
    id: Required
    history_length: Count | None = None


class ListTasksRequest(Request):
    context_id: str = ""
    status: TaskState = TaskState.UNSPECIFIED
    page_size: Annotated[Count, Field(ge=1, le=100)] = 50
    page_token: str = ""
    history_length: Count | None = None
    status_timestamp_after: Timestamp | None = None
    include_artifacts: StrictBool = False


class CancelTaskRequest(Request):
    id: Required
    metadata: Struct | None = None


class SubscribeToTaskRequest(Request):
    id: Required


class GetTaskPushNotificationConfigRequest(Request):
    task_id: Required
    id: Required


class DeleteTaskPushNotificationConfigRequest(GetTaskPushNotificationConfigRequest):
    pass


class ListTaskPushNotificationConfigsRequest(Request):
    task_id: Required
    page_size: Count = 0
    page_token: str = ""


class GetExtendedAgentCardRequest(Request):
    pass
