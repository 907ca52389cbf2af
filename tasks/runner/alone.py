"""The process of a task that runs alone."""

import asyncio
import multiprocessing
import os
import signal
from contextlib import suppress
from multiprocessing.connection import Connection

from a2a_platform.db.threads import in_thread, use_one_connection
from tasks import hints
from tasks.lifecycle.claims import Claimed
from tasks.models import Task
from tasks.runner import runs, watchdog
from tasks.runner.host import patiently


def main(report: Connection, claimed: Claimed) -> None:
    report.send("started")
    use_one_connection()
    asyncio.run(_run(claimed))


async def _run(claimed: Claimed) -> None:
    loop = asyncio.get_running_loop()
    hints.use_this_loop()
    watchdog.watch(loop)
    host = runs.make_host(claimed)
    # Once it has made progress it is in the clear, and goes back among the others.
    host.on_progress = host.drain
    loop.add_signal_handler(signal.SIGTERM, host.drain)
    if worker := multiprocessing.parent_process():
        loop.add_reader(worker.sentinel, os._exit, 0)

    async def poll() -> None:
        row = Task.objects.filter(id=claimed.draft.id).values_list("fence", "wakes")
        while seen := await patiently(lambda: in_thread(row.first)):
            host.compare(*seen)
            await asyncio.sleep(1)

    polling = asyncio.create_task(poll())
    with suppress(asyncio.CancelledError):
        await runs.run(claimed, host)
    polling.cancel()
    # A moment for the last hints to go out. A step's thread may still be running, and is not waited for.
    await asyncio.sleep(0.05)
    os._exit(0)
