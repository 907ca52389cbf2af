"""A worker: one lease, and one event loop on which its runs and services share a thread."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import uvloop
from django.conf import settings
from django.utils.module_loading import autodiscover_modules

from a2a_platform.db import hot
from a2a_platform.db.threads import in_thread
from a2a_platform.protocol.ids import new_id
from tasks import doorbell, hints
from tasks.lifecycle import news, sweep
from tasks.runner import services, watchdog
from tasks.runner.leases import Keeper
from tasks.runner.runner import Runner

# For steps that are plain functions.
_THREADS = 256


class _Reaper(services.Service):
    name = "reaper"

    def __init__(self, worker_id: str, lease: Keeper) -> None:
        super().__init__(worker_id)
        self._lease = lease

    async def work(self) -> None:
        if self._lease.steady:
            await in_thread(sweep.reap)


class Worker:
    def __init__(self) -> None:
        self.id = new_id()
        self._loop = uvloop.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(_THREADS, thread_name_prefix="step"))

    def start(self) -> None:
        autodiscover_modules("services")
        threading.Thread(target=self._spin, name="worker", daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    def _spin(self) -> None:
        while True:
            try:
                self._loop.run_forever()
            except (SystemExit, KeyboardInterrupt):
                # Raised in an asyncio task of some handler's, which has failed by it; the others go on.
                continue

    async def _start(self) -> None:
        hot.use_this_loop()
        hints.use_this_loop()
        watchdog.watch(self._loop)
        self._runner = runner = Runner(self.id)
        await in_thread(runner.lease.start)
        self._services = [runner, _Reaper(self.id, runner.lease), *(kind(self.id) for kind in services.registered)]
        doorbell.local.update({service.name: service.wake for service in self._services})
        self._serving = [asyncio.create_task(service.serve()) for service in self._services]
        self._listening = asyncio.create_task(hints.listen(news.worker_channel(self.id), runner.hear))

    def stop(self) -> None:
        doorbell.local.clear()
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._runner.lease.stop()

    async def _stop(self) -> None:
        for serving in self._serving:
            serving.cancel()
        stopping = [asyncio.create_task(service.stop()) for service in self._services]
        await asyncio.wait(stopping, timeout=settings.A2A_GRACE_SECONDS + 2)
        # A moment for the last doorbells to go out.
        await asyncio.sleep(0.05)
