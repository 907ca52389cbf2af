"""What every worker does for webhooks: lease the configs that are due, and deliver them side by side."""

import asyncio
import logging
import resource
import time
from collections import Counter, defaultdict
from functools import partial

from django.conf import settings

from a2a_platform.db.threads import OUTAGES, in_thread
from tasks.push import attempts, store
from tasks.push.calls import TIMEOUT_SECONDS
from tasks.push.delivery import Delivery
from tasks.push.pacing import Lane, Rate
from tasks.runner.services import Service, register

logger = logging.getLogger(__name__)

_MAX_DELIVERIES = 8192
_MAX_TENANT_BYTES = 128 * 1024 * 1024
_MAX_IDLE_LANES = 1000
# The poll finds later retries soon enough.
_TIMER_SECONDS = 10


@register
class Dispatcher(Service):
    name = "push"

    def __init__(self, worker_id: str) -> None:
        super().__init__(worker_id)
        files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._capacity = _MAX_DELIVERIES if files == resource.RLIM_INFINITY else min(_MAX_DELIVERIES, files // 2)
        self._deliveries: dict[asyncio.Task[None], Delivery] = {}
        self._lanes: defaultdict[int, Lane] = defaultdict(Lane)
        self._held: Counter[int] = Counter()
        self._bytes: Counter[int] = Counter()
        self._rate = Rate()
        # Whether the last claim left something out for lack of room.
        self._short_of_room = False

    async def work(self) -> float | None:
        free = self._capacity - len(self._deliveries)
        # What waits for a hanging lane is taken and put off, or every claim would have to step over it.
        lanes = [key for key, lane in self._lanes.items() if lane.full and not lane.hanging]
        # A tenant holds no more than is left free, so there is always room for another.
        tenants = [key for key, held in self._held.items() if held >= free or self._bytes[key] > _MAX_TENANT_BYTES]
        self._short_of_room = bool(tenants)
        limit, leased_at = min(store.CLAIM_SIZE, (free + 1) // 2), time.monotonic()
        configs = await store.claim(store.Wish(limit, lanes, tenants, settings.A2A_TRACING)) if limit else []
        for config in configs:
            self._start(config, leased_at)
        if len(self._lanes) > len(self._deliveries) + _MAX_IDLE_LANES:
            self._lanes = defaultdict(Lane, {key: lane for key, lane in self._lanes.items() if lane.users})
        return 0 if configs and len(configs) == limit else None

    def _start(self, config: store.Leased, leased_at: float) -> None:
        lane = self._lanes[config.lane]
        delivery = Delivery(config, lane, self._rate, partial(self._weigh, config.tenant_id))
        task = asyncio.create_task(self._deliver(delivery, config, lane, leased_at, crowded=lane.full))
        self._deliveries[task] = delivery
        task.add_done_callback(self._deliveries.pop)
        lane.users += 1
        self._held[config.tenant_id] += 1

    def _weigh(self, tenant_id: int, change: int) -> None:
        self._bytes[tenant_id] += change

    async def _deliver(
        self, delivery: Delivery, config: store.Leased, lane: Lane, leased_at: float, *, crowded: bool
    ) -> None:
        """Whatever goes wrong, the lease runs out and the config is taken up again."""
        delay = None
        try:
            delay = await delivery.run(leased_at, crowded=crowded)
        except OUTAGES:
            pass
        except Exception:
            logger.exception("A webhook could not be delivered", extra={"task": config.task_id})
        was_full = lane.full
        lane.users -= 1
        self._held[config.tenant_id] -= 1
        if not self._held[config.tenant_id]:
            del self._held[config.tenant_id], self._bytes[config.tenant_id]
        if delay is not None and delay < _TIMER_SECONDS:
            self._loop.call_later(delay, self._wanted.set)
        if self._short_of_room or (was_full and not lane.full):
            self._wanted.set()

    async def stop(self) -> None:
        """Let the calls in flight finish, and give their configs back."""
        for delivery in self._deliveries.values():
            delivery.stopping = True
        if self._deliveries:
            await asyncio.wait(list(self._deliveries), timeout=TIMEOUT_SECONDS / 2)
        for task in list(self._deliveries):
            task.cancel()


@register
class Pruner(Service):
    name = "webhook attempts"
    interval = 600

    async def work(self) -> float | None:
        return 0.1 if await in_thread(attempts.prune) else None
