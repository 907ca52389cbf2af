"""Doorbells: a Celery job that says only "there is work for this service".

The work itself is in the database, so a bell may be lost, doubled or heard by any worker.
"""

import logging
from collections.abc import Callable

from celery import shared_task
from kombu.exceptions import OperationalError

from a2a_platform.db.batch import Batcher
from tasks import hints

logger = logging.getLogger(__name__)

# How to wake each service of the worker in this process, while it has one that takes work.
local: dict[str, Callable[[], None]] = {}


@shared_task(name="a2a.wake", typing=False)
def wake(services: list[str]) -> None:
    for name in services:
        if wake_up := local.get(name):
            wake_up()


def ring(service: str, *, elsewhere: bool = False) -> None:
    """From any thread, after the commit. This process's own worker hears it first, unless that is too busy."""
    if service in local and not elsewhere:
        wake.run([service])
    else:
        hints.soon(lambda: _ring(service))


def _publish(services: list[str]) -> list[None]:
    try:
        wake.apply_async((sorted(set(services)),), argsrepr="", kwargsrepr="")
    except OperationalError as error:
        hints.report_outage(error)
    return [None] * len(services)


_ring: Batcher[str, None] = Batcher.in_thread(_publish)
