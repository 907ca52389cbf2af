"""Limits that keep one receiver from being flooded, and from using up a worker."""

import asyncio
import random
import time
from collections import deque

from django.conf import settings
from yarl import URL

from a2a_platform.outbound.addresses import normal_host
from tasks.push.senders import Sender

MAX_WAIT_SECONDS = 1.0

_NARROWEST, _WIDEST = 8, 128


class Lane:
    """The calls in flight to one URL. It widens while the receiver answers, so one that hangs holds few sockets."""

    def __init__(self) -> None:
        self.users = 0
        self._stalled = False
        self._width = _NARROWEST
        self._answered_at = 0.0
        self._calls = 0
        self._waiting: deque[asyncio.Future[bool]] = deque()

    @property
    def full(self) -> bool:
        return self.users >= self._width * (1 if self._stalled else 4)

    def come_back(self) -> float:
        """Seconds for which to put off a config that found no place."""
        return random.uniform(5, 30) if self._stalled else 0

    async def enter(self, seconds: float) -> bool:
        """False if no place came free in time."""
        if self._calls < self._width:
            self._calls += 1
            return True
        loop = asyncio.get_running_loop()
        turn: asyncio.Future[bool] = loop.create_future()
        self._waiting.append(turn)
        timer = loop.call_later(seconds, lambda: turn.done() or turn.set_result(False))
        try:
            if not await turn and time.monotonic() - self._answered_at >= seconds:
                self._stalled = True
            return turn.result()
        finally:
            timer.cancel()

    def leave(self, answered: bool | None) -> None:
        """`answered` is None if no call was made."""
        self._calls -= 1
        if answered:
            self._stalled, self._answered_at = False, time.monotonic()
            self._width = min(self._width + 1, _WIDEST)
        elif answered is not None:
            self._width = max(self._width // 2, _NARROWEST)
        while self._waiting and self._calls < self._width:
            if not (turn := self._waiting.popleft()).done():
                self._calls += 1
                turn.set_result(True)


class Rate:
    """A2A_WEBHOOK_RATE for each tenant and host, with a second's worth as a burst."""

    def __init__(self) -> None:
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
            # Those turned away come back spread out at the same rate, not all at once to be turned away again.
            back = self._next_return[key] = max(self._next_return.get(key, 0), now + MAX_WAIT_SECONDS) + gap
            return back - now
        if key not in self._next_call and len(self._next_call) % 1000 == 999:
            self._forget_idle(now)
        self._next_call[key] = turn
        if turn > now:
            await asyncio.sleep(turn - now)
        return 0

    def _forget_idle(self, now: float) -> None:
        self._next_call = {key: turn for key, turn in self._next_call.items() if turn > now - 1}
        self._next_return = {key: turn for key, turn in self._next_return.items() if turn > now}
