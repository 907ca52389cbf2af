"""Claims ready tasks and runs them, hundreds at a time, on the worker's loop."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.conf import settings

from a2a_platform.db.batch import Batcher
from a2a_platform.db.threads import OUTAGES, in_thread
from a2a_platform.telemetry import metrics
from tasks import doorbell
from tasks.lifecycle import sweep
from tasks.lifecycle.claims import Claimed, Claimer, Haul
from tasks.lifecycle.draft import LEASED
from tasks.models import Task
from tasks.runner import isolation, runs
from tasks.runner.host import DatabaseHost
from tasks.runner.leases import Keeper
from tasks.runner.services import Service

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Active:
    task: asyncio.Task[None]
    fence: int
    since: float
    host: DatabaseHost | None = None


class Runner(Service):
    name = "tasks"

    def __init__(self, worker_id: str) -> None:
        super().__init__(worker_id)
        self.lease = Keeper(worker_id, partial(self._loop.call_soon_threadsafe, self._reconcile))  # type: ignore[arg-type]
        claimer = Claimer(worker_id)
        self._claim: Batcher[Any, Haul] = Batcher.hot(claimer.claim_each)
        self._active: dict[str, _Active] = {}
        self._by_tenant: Counter[int] = Counter()
        self._count = 0
        self._limited = False
        self._unaccounted: set[tuple[str, int]] = set()
        self._isolation = isolation.Isolation()
        self._chores: set[asyncio.Task[Any]] = set()
        metrics.runs.set_function(lambda: self._count)

    async def work(self) -> float | None:
        if not self.lease.holds:
            return None
        before, covered_until = self._count, self.lease.expires
        haul = await self._claim((settings.A2A_WORKER_RUNS - self._count, +self._by_tenant))
        self._limited, ended = haul.limited, before > self._count
        for claimed in haul.tasks:
            self._start(claimed, covered_until)
        if haul.more and haul.tasks:
            doorbell.ring(self.name, elsewhere=True)
        return 0 if haul.more or (haul.limited and ended) else None

    def _start(self, claimed: Claimed, covered_until: float) -> None:
        draft = claimed.draft
        self.hear([(draft.id, draft.fence, 0)])
        task = asyncio.create_task(self._run(claimed, covered_until), context=Context())
        active = self._active[draft.id] = _Active(task, draft.fence, time.monotonic())
        self._by_tenant[draft.tenant_id] += 1
        self._count += 1
        task.add_done_callback(partial(self._ended, draft.id, draft.tenant_id, active))

    async def _run(self, claimed: Claimed, covered_until: float) -> None:
        host = self._active[claimed.draft.id].host = runs.make_host(claimed)
        host.covered_until = covered_until
        try:
            await (self._isolation.run if claimed.draft.strikes >= isolation.STRIKES else runs.run)(claimed, host)
        finally:
            host.close()

    def _ended(self, task_id: str, tenant_id: int, active: _Active, task: asyncio.Task[None]) -> None:
        if self._active.get(task_id) is active:
            del self._active[task_id]
        self._by_tenant[tenant_id] -= 1
        self._count -= 1
        if not task.cancelled() and task.exception():
            logger.error("A run failed", exc_info=task.exception(), extra={"task": task_id})
        if self._limited:
            self._wanted.set()

    def hear(self, pokes: list[Any]) -> None:
        for task_id, fence, wakes in pokes:
            if (active := self._active.get(task_id)) and active.host:
                active.host.compare(fence, wakes)

    def _reconcile(self, holdings: dict[str, tuple[int, int]], asked: float) -> None:
        """Makes up for lost hints, and for a claim whose answer was lost."""
        older = {task_id: active for task_id, active in self._active.items() if active.since < asked}
        self.hear([(task_id, *holdings.get(task_id, (active.fence + 1, 0))) for task_id, active in older.items()])
        for task_id, (fence, _) in holdings.items():
            if (active := self._active.get(task_id)) and active.host and active.fence == fence:
                active.host.covered_until = asked + settings.A2A_LEASE_SECONDS
        unaccounted = {(task_id, fence) for task_id, (fence, _) in holdings.items() if task_id not in self._active}
        # Seen twice, since a run may have ended, or a claim not have been heard of, just as the lease was renewed.
        if lost := [task_id for task_id, _ in unaccounted & self._unaccounted]:
            chore = asyncio.create_task(self._give_back(id__in=lost))
            self._chores.add(chore)
            chore.add_done_callback(self._chores.discard)
        self._unaccounted = unaccounted

    async def _give_back(self, **only: Any) -> None:
        ours = Task.objects.filter(run_state=LEASED, worker=self.worker_id, **only)
        with suppress(*OUTAGES):
            while await in_thread(sweep.make_ready, ours):
                pass

    async def stop(self) -> None:
        """Each run hands its task over as soon as it is between steps."""
        # A claim may still be under way, and what it gets is given back below.
        with suppress(*OUTAGES):
            await asyncio.shield(self._claim((0, Counter())))
        running = [active.task for active in self._active.values()]
        for active in self._active.values():
            if active.host:
                active.host.drain()
        if running:
            logger.info("The worker is stopping, and handing its tasks over: %d", len(running))
            await asyncio.wait(running, timeout=settings.A2A_GRACE_SECONDS)
        for task in running:
            task.cancel()
        await self._give_back()
