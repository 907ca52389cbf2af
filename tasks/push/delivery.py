"""Working off one leased config: call, record, and only then call again.

So a worker that takes over repeats at most the one call that was in flight, and never goes back behind it.
"""

import random
import time
from collections.abc import Callable
from typing import Any

from tasks.push import attempts, calls, entitlement, retries, store
from tasks.push.backlog import Backlog
from tasks.push.bodies import Call
from tasks.push.models import STOPPED, Outcome
from tasks.push.pacing import Lane, Rate
from tasks.push.senders import senders

_LANE_WAIT_SECONDS = 2
# A call starts only while the lease has room for all of it.
_START_WITHIN = store.LEASE_SECONDS - calls.TIMEOUT_SECONDS - 1
_SUSPENDED_SECONDS = 30
_RESTART_AFTER_SECONDS = 24 * 3600

Step = tuple[float | None, dict[str, Any] | None]


class Delivery:
    """`weigh` is told whenever the bytes held in memory change, and by how much."""

    def __init__(self, config: store.Leased, lane: Lane, rate: Rate, weigh: Callable[[int], None]) -> None:
        self.stopping = False
        self._config = config
        self._lane = lane
        self._rate = rate
        self._backlog = Backlog(config)
        self._weigh = weigh
        self._weight = 0

    async def run(self, leased_at: float, *, crowded: bool) -> float | None:
        """Gives the seconds until the config is due again, if it was let go with calls still owed."""
        try:
            while True:
                delay, attempt = self._put_off() if crowded else await self._step(leased_at)
                if delay is None and self.stopping:
                    delay = 0
                leased_at = time.monotonic()
                horizon = await store.record(store.Progress(self._config, delay, attempt))
                if horizon is None:
                    return delay
                self._config.horizon = horizon
        finally:
            self._weigh(-self._weight)

    def _put_off(self) -> Step:
        return self._lane.come_back(time.time() - self._config.since), None

    async def _step(self, leased_at: float) -> Step:
        config = self._config
        sender = await senders.get(config.tenant_id)
        if sender is None or sender.suspended:
            # A pause must not use up a call's days. A short one leaves `since`, and so the body's links, as they are.
            if time.time() - config.since > _RESTART_AFTER_SECONDS:
                config.since = int(time.time())
            return _SUSPENDED_SECONDS * random.uniform(0.5, 1.5), None
        # No task is left if it was purged just as this config was made.
        if config.task_id is None or (objection := await entitlement.objection(config)) == entitlement.REVOKED:
            config.cursor = STOPPED
            return None, None
        call = await self._backlog.next_call()
        weight = self._backlog.size + (len(call.body) if call else 0)
        self._weigh(weight - self._weight)
        self._weight = weight
        if call is None:
            config.cursor = config.horizon
            return None, None
        if objection:
            # As a failed attempt, so that the tenant sees why, and a right that was taken by mistake loses nothing.
            return self._settle(call, calls.Answer(0, error=objection))
        if not await self._lane.enter(_LANE_WAIT_SECONDS):
            return self._put_off()
        try:
            if wait := await self._rate.admit(sender, config.url):
                return wait, None
            if self.stopping or time.monotonic() - leased_at > _START_WITHIN:
                return None, None
            answer = await attempts.make(sender, config, call)
            self._lane.note(answer.seconds, answered=answer.status is not None)
        finally:
            self._lane.leave()
        return self._settle(call, answer)

    def _settle(self, call: Call, answer: calls.Answer) -> Step:
        config, now = self._config, int(time.time())
        # Calls behind one that ran out of time get one attempt each, but a question or an ending gets its own days.
        if call.essential and not config.failures and now - config.since >= retries.WINDOW_SECONDS:
            config.since = now
        left = config.since + retries.WINDOW_SECONDS - now
        outcome = retries.judge(answer.status, attempt=config.failures + 1, ending=call.ending, expired=left <= 0)
        attempt = attempts.columns(config, call, answer, outcome)
        if outcome == Outcome.RETRYING:
            config.failures += 1
            return min(retries.delay(config.failures, answer.retry_after), left), attempt
        config.failures = 0
        if outcome == Outcome.GONE:
            config.cursor = STOPPED
        elif call.more_pieces:
            config.piece += 1
        else:
            config.cursor, config.piece = self._backlog.cursor_after(call), 0
            if outcome != Outcome.EXPIRED:
                config.since = now
        return None, attempt
