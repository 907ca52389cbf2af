"""Doorbells: a Celery job that says only "there is work for this service".

The work itself is in the database, so a bell may be lost, doubled or heard by any worker.
"""

import asyncio
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from django.conf import settings

from a2a_platform.celery import app
from a2a_platform.protocol import json
from tasks import hints

# How to wake each service of the worker in this process, while it has one that takes work.
local: dict[str, Callable[[], None]] = {}

_IN_PROCESS = app.conf.task_always_eager
_connections: dict[asyncio.AbstractEventLoop, Any] = {}


def _at_once(task: Any, *_: Any, **__: Any) -> Callable[..., None]:
    """Celery's strategy for a bell. Its own keeps a request, a trace and a result, at several times the cost."""

    def handle(message: Any, *_: Any) -> None:
        message.ack()
        task.run(*message.payload[0])

    return handle


@app.task(name="a2a.wake", typing=False, Strategy=f"{__name__}:_at_once")
def wake(services: Iterable[str]) -> None:
    for name in services:
        if wake_up := local.get(name):
            wake_up()


def ring(service: str, *, elsewhere: bool = False) -> None:
    """From any thread, after the commit. This process's own worker hears it first, unless that is too busy."""
    if (service in local and not elsewhere) or _IN_PROCESS:
        wake.run([service])
    else:
        _bells.post(service)


@cache
def _message(services: tuple[str, ...]) -> str:
    """As Celery would leave it in its queue."""
    headers, _, body, _ = app.amqp.as_task_v2("doorbell", wake.name, (services,), ignore_result=True)
    return json.dumps(
        {
            "headers": {name: value for name, value in headers.items() if value},
            "body": json.dumps(body),
            "content-type": "application/json",
            "content-encoding": "utf-8",
            "properties": {"delivery_tag": "doorbell", "delivery_info": {}},
        }
    )


async def _publish(services: list[str]) -> None:
    """Celery's own producer blocks, and a thread for it would wait its turn behind every request on the loop."""
    from redis import asyncio as redis

    loop = asyncio.get_running_loop()
    if loop not in _connections:
        _connections[loop] = redis.ConnectionPool.from_url(settings.REDIS_URL, socket_timeout=None).make_connection()
    connection = _connections[loop]

    async def push() -> None:
        await connection.send_command("LPUSH", settings.CELERY_TASK_DEFAULT_QUEUE, _message(tuple(sorted({*services}))))
        await connection.read_response()

    try:
        await push()
    except redis.ConnectionError:
        # Redis may have closed it while it was idle.
        await push()
    finally:
        if not hints.is_home(loop):
            await _connections.pop(loop).disconnect()


_bells = hints.Post(_publish)
