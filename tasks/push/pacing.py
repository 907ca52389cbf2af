"""Limits that keep one receiver from being flooded, and from using up a worker."""

import asyncio
import math
import random
import time
from collections import Counter, deque

from django.conf import settings
from yarl import URL

from a2a_platform.outbound.addresses import normal_host
from a2a_platform.tenants.ledger import Draw, draw_together
from tasks.push.senders import Sender

MAX_WAIT_SECONDS = 1.0

_NARROWEST, _WIDEST = 8, 128
_HANG_SECONDS = 5


class Lane:
    """The calls in flight to one URL. It widens while the receiver answers, so one that hangs holds few sockets."""

    def __init__(self) -> None:
        self.users = 0
        # Its calls run into their timeouts, and none is answered.
        self.hanging = False
        self._width = _NARROWEST
        self._answered_at = time.monotonic()
        self._calls = 0
        self._waiting: deque[asyncio.Future[bool]] = deque()

    @property
    def full(self) -> bool:
        return self.users >= self._width * (1 if self.hanging else 4)

    def come_back(self, owed_for: float) -> float:
        """Seconds for which to put off a config that found no place.

        Behind a hanging receiver it backs off as if it had been tried, so that a backlog costs ever less to keep.
        """
        if self.hanging:
            return min(max(owed_for, 20), 3600) * random.uniform(0.25, 1)
        return random.uniform(2, 6) if time.monotonic() - self._answered_at > _HANG_SECONDS else 0

    async def enter(self, seconds: float) -> bool:
        """False if no place came free in time."""
        if self._calls < self._width:
            self._calls += 1
            return True
        loop = asyncio.get_running_loop()
        turn: asyncio.Future[bool] = loop.create_future()
        self._waiting.append(turn)
        timer = loop.call_later(seconds, lambda: None if turn.done() else turn.set_result(False))
        try:
            return await turn
        finally:
            timer.cancel()

    def note(self, seconds: float, *, answered: bool) -> None:
        now = time.monotonic()
        if answered:
            self.hanging, self._answered_at = False, now
            self._width = min(self._width + 1, _WIDEST)
        else:
            self.hanging |= min(seconds, now - self._answered_at) > _HANG_SECONDS
            self._width = max(self._width // 2, _NARROWEST)

    def leave(self) -> None:
        self._calls -= 1
        while self._waiting and self._calls < self._width:
            if not (turn := self._waiting.popleft()).done():
                self._calls += 1
                turn.set_result(True)


class Rate:
    """A2A_WEBHOOK_RATE for each tenant and host, with a second's worth as a burst.

    A process spaces its own calls, and draws a tenth of a second's at a time from the ledger that all of them share.
    """

    def __init__(self, purpose: str = "calls") -> None:
        self._purpose = purpose
        self._credit: Counter[tuple[int, str]] = Counter()
        self._next_call: dict[tuple[int, str], float] = {}
        self._next_return: dict[tuple[int, str], float] = {}

    async def admit(self, sender: Sender, url: str) -> float:
        """Wait for a turn and give 0; or, if that would take long, give the seconds after which to come back."""
        if sender.unlimited:
            return 0
        key = sender.id, normal_host(URL(url).raw_host or "")
        now, gap = time.monotonic(), 1 / settings.A2A_WEBHOOK_RATE
        turn = max(self._next_call.get(key, 0), now - 1) + gap
        if turn - now > MAX_WAIT_SECONDS:
            return self._come_back(key)
        if key not in self._next_call and len(self._next_call) % 1000 == 999:
            self._forget_idle(now)
        self._next_call[key] = turn
        if turn > now:
            await asyncio.sleep(turn - now)
        if not self._credit[key]:
            rate = settings.A2A_WEBHOOK_RATE
            # The block on top makes up for what was drawn ahead, so a process that is alone is never turned away here.
            block = math.ceil(rate / 10)
            drawn = await draw_together(
                Draw(f"webhook {self._purpose} {sender.id} {key[1]}", rate, rate + block, block)
            )
            self._credit[key] += drawn.granted
        if not self._credit[key]:
            return self._come_back(key)
        self._credit[key] -= 1
        return 0

    def _come_back(self, key: tuple[int, str]) -> float:
        """Those turned away come back spread out at the same rate, not all at once to be turned away again."""
        now, gap = time.monotonic(), 1 / settings.A2A_WEBHOOK_RATE
        self._next_return[key] = max(self._next_return.get(key, 0), now + MAX_WAIT_SECONDS) + gap
        return self._next_return[key] - now

    def _forget_idle(self, now: float) -> None:
        self._next_call = {key: turn for key, turn in self._next_call.items() if turn > now - 1}
        self._next_return = {key: turn for key, turn in self._next_return.items() if turn > now}
        self._credit = Counter({key: self._credit[key] for key in self._next_call})
