"""A worker's lease, renewed from a thread of its own so that a busy loop does not lose it."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db.models.functions import Now

from a2a_platform.db.threads import OUTAGES, reconnecting
from tasks.files import storage
from tasks.lifecycle.draft import LEASED
from tasks.models import Lease, Task

logger = logging.getLogger(__name__)

# The fence and the count of wakes of each task that the database says is ours, and when we asked.
Holdings = Callable[[dict[str, tuple[int, int]], float], None]

_RENEWALS = 5


def any_alive() -> bool:
    return Lease.objects.filter(expires_at__gt=Now()).exists()


class Keeper:
    def __init__(self, worker_id: str, report: Holdings) -> None:
        self._id = worker_id
        self._report = report
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep, name="lease", daemon=True)
        self._running = 0
        self._renewed_at = self._unbroken_since = time.monotonic()

    def start(self) -> None:
        self._renew()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(5)
        try:
            reconnecting(Lease.objects.filter(id=self._id).delete)
        except OUTAGES:
            return
        storage.remove_marker(self._id)

    @property
    def expires(self) -> float:
        """At the earliest, by the monotonic clock."""
        return self._renewed_at + settings.A2A_LEASE_SECONDS

    @property
    def holds(self) -> bool:
        return time.monotonic() < self.expires

    @property
    def steady(self) -> bool:
        """After an outage every lease has run out, and the others need a moment to renew theirs before we judge."""
        return self.holds and self._renewed_at - self._unbroken_since > 2 * settings.A2A_LEASE_SECONDS / _RENEWALS

    def _keep(self) -> None:
        failing = False
        while not self._stopping.wait(settings.A2A_LEASE_SECONDS / _RENEWALS / (4 if failing else 1)):
            try:
                reconnecting(self._renew)
                failing = False
            except Exception as error:
                if not failing:
                    logger.warning("The worker cannot renew its lease, and will keep trying: %s", error)
                failing = True
                self._unbroken_since = time.monotonic()

    def _renew(self) -> None:
        asked = time.monotonic()
        fields = {"expires_at": Now() + timedelta(seconds=settings.A2A_LEASE_SECONDS), "running": self._running}
        if not Lease.objects.filter(id=self._id).update(**fields):
            storage.leave_marker(self._id)
            Lease.objects.create(id=self._id, host=socket.gethostname(), pid=os.getpid(), **fields)
        if not self.holds:
            self._unbroken_since = asked
        self._renewed_at = asked
        held = Task.objects.filter(run_state=LEASED, worker=self._id).values_list("id", "fence", "wakes")
        holdings = {task_id: (fence, wakes) for task_id, fence, wakes in held}
        self._running = len(holdings)
        self._report(holdings, asked)
