"""Start a task, hang up, and be told when it needs you.

    A2A_CLIENT_ID=... A2A_API_KEY=... python examples/webhook_receiver.py http://127.0.0.1:8000/a2a/acme/echo "Hello"

This listens on loopback, so the platform must run with A2A_OUTBOUND_ALLOW=127.0.0.1/32.
"""

import asyncio
import os
import secrets
import socket
import sys
import uuid

import aiohttp
from aiohttp import web

from a2a_platform.protocol.types import INTERRUPTED, TERMINAL, Task
from a2a_platform.sdk.webhooks import Notification, Verifier


async def main(agent_url: str, text: str) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    my_url = f"http://127.0.0.1:{listener.getsockname()[1]}/webhook"
    token = secrets.token_urlsafe()
    verifier = Verifier(
        issuer=agent_url.rstrip("/").rpartition("/")[0],
        audience=my_url,
        subject=os.environ["A2A_CLIENT_ID"],
        token=token,
    )
    done = asyncio.Event()

    async with aiohttp.ClientSession(headers={"X-API-Key": os.environ["A2A_API_KEY"], "A2A-Version": "1.0"}) as http:

        async def call(method: str, params: dict) -> dict:
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            async with http.post(agent_url, json=request) as response:
                answer = await response.json()
            if "error" in answer:
                raise RuntimeError(answer["error"]["message"])
            return answer["result"]

        async def on_notification(notification: Notification) -> None:
            update = notification.event.status_update
            if update and update.status.state in TERMINAL | INTERRUPTED:
                task = Task.model_validate(await call("GetTask", {"id": notification.task_id}))
                print(f"{task.status.state}: {task.text}")
                done.set()

        async def webhook(request: web.Request) -> web.Response:
            answer = await verifier.ahandle(request.headers, await request.read(), on_notification)
            return web.Response(status=answer.status, body=answer.body)

        app = web.Application()
        app.router.add_post("/webhook", webhook)
        runner = web.AppRunner(app)
        await runner.setup()
        await web.SockSite(runner, listener).start()

        message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"text": text}]}
        config = {"url": f"{my_url}#events=status", "token": token}
        configuration = {"returnImmediately": True, "taskPushNotificationConfig": config}
        await call("SendMessage", {"message": message, "configuration": configuration})
        await done.wait()
        await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
