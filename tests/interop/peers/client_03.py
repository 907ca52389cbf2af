"""The scenario of test_official_clients.py, on a2a-sdk 0.3. It knows the card's URL and an API key."""

import asyncio
import json
import sys

import httpx
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory, create_text_message_object
from a2a.client.auth import AuthInterceptor, CredentialService
from a2a.client.errors import A2AClientJSONRPCError
from a2a.utils import get_message_text, get_text_parts

job = json.loads(sys.argv[1])
ERRORS = {-32001: "TaskNotFoundError", -32004: "UnsupportedOperationError"}


class Key(CredentialService):
    def __init__(self, card):
        self.card = card

    async def get_credentials(self, name, context):
        return job["apiKey"] if isinstance(self.card.security_schemes[name].root, types.APIKeySecurityScheme) else None


async def send(client, text, task_id=None):
    """The last thing that the client yields: a message, or the task as it has put it together, and an update."""
    message = create_text_message_object(content=text)
    message.task_id = task_id
    return [event async for event in client.send_message(message)][-1]


def result(task):
    return "".join(get_text_parts(task.artifacts[0].parts))


async def error_of(work):
    try:
        await work
    except Exception as error:
        return ERRORS[error.error.code] if isinstance(error, A2AClientJSONRPCError) else repr(error)


async def main():
    http = httpx.AsyncClient()
    card = await A2ACardResolver(http, job["url"]).get_agent_card()

    def client(**options):
        factory = ClientFactory(ClientConfig(httpx_client=http, **options))
        return factory.create(card, interceptors=[AuthInterceptor(Key(card))])

    streaming, blocking, polling = client(), client(streaming=False), client(streaming=False, polling=True)
    report = {}

    task, update = await send(streaming, "count 20")
    assert update.final
    report["streamed"] = [result(task), task.status.state]

    asked, update = await send(streaming, "ask")
    assert update.final
    done, _ = await send(blocking, "Ada", asked.id)
    report["turns"] = [asked.status.state, get_message_text(asked.status.message), done.status.state, result(done)]
    report["reply"] = get_message_text(await send(streaming, "hi"))

    push = types.PushNotificationConfig(url=job["webhook"], token="secret")
    task, _ = await send(client(streaming=False, polling=True, push_notification_configs=[push]), "count 3")
    report["pushed"] = task.id

    task, _ = await send(polling, "sleep")
    await polling.set_task_callback(types.TaskPushNotificationConfig(task_id=task.id, push_notification_config=push))
    read = await polling.get_task_callback(types.GetTaskPushNotificationConfigParams(id=task.id))
    report["config"] = read.push_notification_config.url
    report["cancelled"] = (await polling.cancel_task(types.TaskIdParams(id=task.id))).status.state

    report["errors"] = [
        await error_of(blocking.get_task(types.TaskQueryParams(id="missing"))),
        await error_of(send(streaming, "hi", "missing")),
        await error_of(anext(streaming.resubscribe(types.TaskIdParams(id=done.id)))),
    ]
    print(json.dumps(report))


asyncio.run(main())
