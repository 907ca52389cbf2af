"""The scenario of test_official_clients.py, on a2a-sdk 1.x. It knows the card's URL and an OAuth client."""

import asyncio
import json
import sys

import httpx
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.client.auth import AuthInterceptor, CredentialService
from a2a.helpers import get_artifact_text, get_message_text, new_text_message

job = json.loads(sys.argv[1])


class Tokens(CredentialService):
    def __init__(self, card):
        self.card, self.token = card, None

    async def get_credentials(self, name, context):
        url = self.card.security_schemes[name].oauth2_security_scheme.flows.client_credentials.token_url
        if url and not self.token:
            grant = httpx.post(url, data={"grant_type": "client_credentials"}, auth=(job["clientId"], job["secret"]))
            self.token = grant.json()["access_token"]
        return self.token if url else None


def state(status):
    return types.TaskState.Name(status.state).removeprefix("TASK_STATE_").lower().replace("_", "-")


async def send(client, text, task_id=None, **configuration):
    message = new_text_message(text, role=types.Role.ROLE_USER, task_id=task_id)
    request = types.SendMessageRequest(message=message, configuration=configuration)
    return [event async for event in client.send_message(request)]


async def error_of(work):
    try:
        await work
    except Exception as error:
        return type(error).__name__


async def main():
    async with httpx.AsyncClient() as http:
        card = await A2ACardResolver(http, job["url"]).get_agent_card()
    options = {"supported_protocol_bindings": [job["binding"]], "use_client_preference": True}
    streaming, blocking = [
        await create_client(job["url"], ClientConfig(streaming=streams, **options), [AuthInterceptor(Tokens(card))])
        for streams in (True, False)
    ]
    report = {}

    events = await send(streaming, "count 20")
    chunks = [get_artifact_text(event.artifact_update.artifact, "") for event in events]
    report["streamed"] = ["".join(chunks), state(events[-1].status_update.status)]

    asked = (await send(streaming, "ask"))[-1].status_update
    done = (await send(blocking, "Ada", asked.task_id))[-1].task
    report["turns"] = [state(asked.status), get_message_text(asked.status.message)]
    report["turns"] += [state(done.status), get_artifact_text(done.artifacts[0])]
    report["reply"] = get_message_text((await send(streaming, "hi"))[0].message)

    push = {"url": job["webhook"], "token": "secret"}
    task = (await send(blocking, "count 3", return_immediately=True, task_push_notification_config=push))[0].task
    report["pushed"] = task.id

    task = (await send(blocking, "sleep", return_immediately=True))[0].task
    made = await blocking.create_task_push_notification_config(
        types.TaskPushNotificationConfig(task_id=task.id, url=job["webhook"])
    )
    read = await blocking.get_task_push_notification_config(
        types.GetTaskPushNotificationConfigRequest(task_id=task.id, id=made.id)
    )
    report["config"] = read.url
    report["cancelled"] = state((await blocking.cancel_task(types.CancelTaskRequest(id=task.id))).status)

    report["errors"] = [
        await error_of(blocking.get_task(types.GetTaskRequest(id="missing"))),
        await error_of(send(streaming, "hi", "missing")),
        await error_of(anext(streaming.subscribe(types.SubscribeToTaskRequest(id=done.id)))),
    ]
    print(json.dumps(report))


asyncio.run(main())
