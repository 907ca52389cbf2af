"""Doorbells: a Celery job that says only "there is work for this service".

The work itself is in the database, so a bell may be lost, doubled or heard by any worker.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from kombu import Producer

from a2a_platform.celery import app
from a2a_platform.protocol import json
from tasks import hints

# How to wake each service of the worker in this process, while it has one that takes work.
local: dict[str, Callable[[], None]] = {}

_IN_PROCESS = app.conf.task_always_eager
# Bells rung while one is being sent go together in the next.
_unsent: set[str] = set()
_sender = ThreadPoolExecutor(1, thread_name_prefix="doorbell")


@app.task(name="a2a.wake", typing=False)
def wake(services: Iterable[str]) -> None:
    for name in services:
        if wake_up := local.get(name):
            wake_up()


def ring(service: str, *, elsewhere: bool = False) -> None:
    """From any thread, after the commit. This process's own worker hears it first, unless that is too busy."""
    if (service in local and not elsewhere) or _IN_PROCESS:
        wake.run([service])
    elif service not in _unsent:
        _unsent.add(service)
        _sender.submit(_publish)


@cache
def _producer() -> Producer:
    return Producer(app.connection_for_write(), auto_declare=False)


@cache
def _message(services: tuple[str, ...]) -> dict[str, Any]:
    headers, _, body, _ = app.amqp.as_task_v2("doorbell", wake.name, (services,), ignore_result=True)
    return {
        "headers": headers,
        "body": json.dumps(body),
        "content_type": "application/json",
        "content_encoding": "utf-8",
    }


def _publish() -> None:
    """The message never varies, and building it anew, as `apply_async` does, costs more than sending it."""
    services = tuple(sorted(_unsent.copy()))
    _unsent.difference_update(services)
    try:
        if services:
            _producer().publish(routing_key=app.conf.task_default_queue, **_message(services))
    except Exception as error:
        _producer.cache_clear()
        hints.report_outage(error)
