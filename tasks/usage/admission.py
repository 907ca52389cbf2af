"""The quotas on tasks and stored bytes. They refuse new tasks, and never touch one that was accepted.

A process reads a tenant's standing, and adds what it has admitted since. It reads again once it has used an eighth of
the room that was left, so that several processes together do not overshoot, and a tenant far from its quotas costs one
batched read in five seconds.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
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

# By tenant, then by quota and account: all that this process has admitted, and the part that has reached the database.
_Totals = Counter[tuple[str, str]]
_admitted: defaultdict[int, _Totals] = defaultdict(Counter)
_saved: defaultdict[int, _Totals] = defaultdict(Counter)


@dataclass(frozen=True)
class _Reading:
    standing: Standing
    saved: _Totals
    at: float


def _read(tenant_ids: list[int]) -> dict[int, _Reading]:
    saved = {tenant_id: Counter(_saved.get(tenant_id)) for tenant_id in tenant_ids}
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
    amounts = {_TASKS: 1, _BYTES: size}
    needs = [(quota, limit, amounts[quota]) for quota in amounts for limit in caller.limits.get(quota, ())]
    if not needs:
        return nullcontext()
    for attempt in range(_MAX_READINGS):
        reading = await _readings.get(caller.tenant_id, fresh=attempt > 0)
        assert reading is not None
        doubtful = [need for need in needs if not _fits(reading, attempt > 0, caller, *need)]
        if not doubtful:
            break
    else:
        quota, limit, _ = doubtful[0]
        raise exceeded(limit, *_REFUSALS[quota])
    taken = Counter({(quota, limit.account): amounts[quota] for _, limit, _ in needs for quota in amounts})
    return _saving(caller.tenant_id, taken)


def _fits(reading: _Reading, current: bool, caller: Caller, quota: str, limit: Limit, amount: int) -> bool:
    """False if only a newer reading can tell. A task that was being saved during this one may be counted twice."""
    used = reading.standing.active if quota == _TASKS else reading.standing.stored
    room = limit.amount - (used.total() if limit.whole_tenant else used[caller.client_pk or 0])
    if amount > room and (current or time.monotonic() - reading.at < _REMEMBER_FULL_SECONDS):
        raise exceeded(limit, *_REFUSALS[quota])
    admitted = _admitted[caller.tenant_id]
    wanted = amount + admitted[quota, limit.account] - reading.saved[quota, limit.account]
    if current:
        return wanted <= room
    if quota == _BYTES:
        wanted += _LIKELY_BYTES * (1 + admitted[_TASKS, limit.account] - reading.saved[_TASKS, limit.account])
    return wanted * _SHARE_OF_ROOM <= room


@contextmanager
def _saving(tenant_id: int, amounts: _Totals) -> Iterator[None]:
    _admitted[tenant_id].update(amounts)
    try:
        yield
    finally:
        _saved[tenant_id].update(amounts)
