"""Who gets a worker's sandboxes when more are wanted than it may keep.

A tenant gets another only while it holds fewer than are free, so each leaves room for the next. If all are taken
nonetheless, a tenant that has none gets one from whoever has most.
"""

import asyncio
import time
from collections import Counter

from django.conf import settings

from agents.bundles import NoRoom
from agents.bundles.resident import Resident

_RETRY_SECONDS = 0.05
# After this its tasks are held, which tells the tenant why and lets another worker take them.
_WAIT_SECONDS = 60


class Room:
    def __init__(self) -> None:
        # Oldest first, both.
        self._inside: list[Resident] = []
        self._waiting: list[Resident] = []

    async def enter(self, resident: Resident) -> None:
        """Returns once it may start, or has no runs left. Raises NoRoom."""
        deadline = time.monotonic() + _WAIT_SECONDS
        self._waiting.append(resident)
        try:
            while resident.runs and not self._admit(resident):
                if time.monotonic() > deadline:
                    raise NoRoom("The worker has no sandbox to spare for this tenant. The task will be tried again.")
                await asyncio.sleep(_RETRY_SECONDS)
        finally:
            self._waiting.remove(resident)

    def leave(self, resident: Resident) -> None:
        if resident in self._inside:
            self._inside.remove(resident)

    def _admit(self, resident: Resident) -> bool:
        held = Counter(other.bundle.tenant for other in self._inside)
        tenant, most = resident.bundle.tenant, settings.A2A_SANDBOX_MAX
        queue = sorted(self._waiting, key=lambda other: held[other.bundle.tenant])
        ahead = queue.index(resident)
        if held[tenant] + ahead < most - len(self._inside):
            self._inside.append(resident)
            return True
        # Past half, only its own can make room for it.
        crowd = [other for other in self._inside if other.bundle.tenant == tenant or 2 * held[tenant] < most]
        if idle := [other for other in crowd if not other.runs]:
            min(idle, key=lambda other: other.idle_since).dismiss()
        elif not held[tenant]:
            self._evict(wanted=len({other.bundle.tenant for other in queue[: ahead + 1]}) - (most - len(self._inside)))
        return False

    def _evict(self, wanted: int) -> None:
        """The newest, which has the least work to lose. Nobody gives up their last."""
        staying = [other for other in self._inside if not other.evicted]
        held = Counter(other.bundle.tenant for other in staying)
        if staying and len(self._inside) - len(staying) < wanted:
            victim = max(reversed(staying), key=lambda other: held[other.bundle.tenant])
            if held[victim.bundle.tenant] > 1:
                victim.evict()
