"""The quotas on tasks and stored bytes. They refuse new tasks, and never touch one that was accepted.

A process reads a tenant's standing, and adds what it has admitted since. It reads again once it has used an eighth of
the room that was left, so that several processes together do not overshoot, and a tenant far from its quotas costs one
batched read in five seconds.
"""

import time
from collections import defaultdict
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

from a2a_platform.db.cache import Cache
from a2a_platform.tenants.callers import Caller, authenticate
from a2a_platform.tenants.limits import exceeded
from a2a_platform.tenants.quotas import Limit
from tasks.usage.standing import Standing, standings

_SHARE_OF_ROOM = 8
# What an admitted task is assumed to add in output, when deciding whether to read again.
_LIKELY_BYTES = 1024 * 1024
_REMEMBER_FULL_SECONDS = 0.25
_MAX_READINGS = 20

_TASKS, _BYTES = "max_active_tasks", "max_stored_bytes"
_REFUSALS = {_TASKS: ("queued and running tasks", 1), _BYTES: ("stored bytes", 60)}


@dataclass(slots=True)
class _Tally:
    """All that this process has admitted for one account, and the tasks and bytes that have reached the database."""

    admitted_tasks: int = 0
    admitted_bytes: int = 0
    saved: tuple[int, int] = (0, 0)


_tallies: defaultdict[int, defaultdict[str, _Tally]] = defaultdict(lambda: defaultdict(_Tally))


@dataclass(frozen=True)
class _Reading:
    standing: Standing
    saved: dict[str, tuple[int, int]]
    at: float


def _read(tenant_ids: list[int]) -> dict[int, _Reading]:
    saved = {
        tenant_id: {account: tally.saved for account, tally in _tallies[tenant_id].copy().items()}
        for tenant_id in tenant_ids
    }
    found = standings(tenant_ids)
    return {tenant_id: _Reading(found[tenant_id], saved[tenant_id], time.monotonic()) for tenant_id in tenant_ids}


_readings = Cache(_read, seconds=5)


async def admit_for_tenant(tenant_id: int, size: int) -> AbstractContextManager[None]:
    """As `admit`, for a task that no caller asked for. Only the tenant's own quotas bind it."""
    anyone = await authenticate(tenant_id, {})
    limits = {quota: tuple(limit for limit in each if limit.whole_tenant) for quota, each in anyone.limits.items()}
    return await admit(replace(anyone, limits=limits), size)


async def admit(caller: Caller, size: int) -> AbstractContextManager[None]:
    """Use it as `with await admit(…):` around saving the task. Raises QuotaExceeded."""
    on_tasks, on_bytes = caller.limits.get(_TASKS, ()), caller.limits.get(_BYTES, ())
    if not (on_tasks or on_bytes):
        return nullcontext()
    for attempt in range(_MAX_READINGS):
        reading = await _readings.get(caller.tenant_id, fresh=attempt > 0)
        assert reading is not None
        doubtful = None
        for quota, limits, amount in ((_TASKS, on_tasks, 1), (_BYTES, on_bytes, size)):
            for limit in limits:
                if not _fits(reading, attempt > 0, caller, quota, limit, amount):
                    doubtful = doubtful or exceeded(limit, *_REFUSALS[quota])
        if not doubtful:
            return _Saving(caller.tenant_id, {limit.account for limit in (*on_tasks, *on_bytes)}, size)
    assert doubtful
    raise doubtful


def _fits(reading: _Reading, current: bool, caller: Caller, quota: str, limit: Limit, amount: int) -> bool:
    """False if only a newer reading can tell. A task that was being saved during this one may be counted twice."""
    used = reading.standing.active if quota == _TASKS else reading.standing.stored
    room = limit.amount - (sum(used.values()) if limit.whole_tenant else used.get(caller.client_pk or 0, 0))
    if amount > room and (current or time.monotonic() - reading.at < _REMEMBER_FULL_SECONDS):
        raise exceeded(limit, *_REFUSALS[quota])
    tally = _tallies[caller.tenant_id][limit.account]
    saved_tasks, saved_bytes = reading.saved.get(limit.account, (0, 0))
    tasks = tally.admitted_tasks - saved_tasks
    wanted = amount + (tasks if quota == _TASKS else tally.admitted_bytes - saved_bytes)
    if current:
        return wanted <= room
    if quota == _BYTES:
        wanted += _LIKELY_BYTES * (1 + tasks)
    return wanted * _SHARE_OF_ROOM <= room


class _Saving(AbstractContextManager[None]):
    def __init__(self, tenant_id: int, accounts: set[str], size: int) -> None:
        self._tallies = list(map(_tallies[tenant_id].__getitem__, accounts))
        self._size = size

    def __enter__(self) -> None:
        for tally in self._tallies:
            tally.admitted_tasks += 1
            tally.admitted_bytes += self._size

    def __exit__(self, *_: object) -> None:
        for tally in self._tallies:
            tally.saved = (tally.saved[0] + 1, tally.saved[1] + self._size)
