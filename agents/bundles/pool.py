"""This worker's sandboxes, and what happens to the tasks of one that dies.

Its tasks are dealt into a few groups, each of which replays in a new sandbox of its own, and so on until a sandbox
dies that only ever had one task. That task is the guilty one, and it alone fails.
"""

import asyncio
import contextvars
import logging
from itertools import count

from a2a_platform.protocol.types import TaskState
from a2a_platform.sdk.content import to_message
from a2a_platform.sdk.host import End, Hold, Host, Invocation, Log, Op
from agents.bundles import NoRoom
from agents.bundles.relay import Relay
from agents.bundles.resident import IDLE, Bundle, Died, Resident
from agents.bundles.room import Room
from agents.bundles.sandbox.command import Unavailable

log = logging.getLogger(__name__)

_GROUPS = 4
_MAX_SUSPECTS = 10_000

# A bundle, and None for the process that its tasks share or else the name of a group.
Key = tuple[Bundle, tuple[int, int] | None]


class Pool:
    def __init__(self) -> None:
        self._residents: dict[Key, Resident] = {}
        self._room = Room()
        self._lives: set[asyncio.Task[None]] = set()
        # For each run whose sandbox has ended: the group in which to replay, or its last word.
        self._fates: dict[Relay, tuple[int, int] | list[Op] | None] = {}
        # The group of each task that went back to the database for its replay. Without it, none would be found guilty.
        self._suspects: dict[str, tuple[int, int]] = {}
        self._deaths = count()

    async def execute(self, bundle: Bundle, invocation: Invocation, host: Host) -> None:
        relay = Relay(invocation, host)
        group = self._suspects.pop(invocation.task_id, None)
        try:
            while relay.can_restart:
                resident = self._residents.get((bundle, group))
                if resident is None or resident.evicted:
                    resident = self._open((bundle, group))
                try:
                    resident.join(relay)
                    await relay.released.wait()
                finally:
                    resident.leave(relay)
                if relay.committing:
                    await asyncio.wait([relay.committing])
                if relay.said_last_word or relay not in self._fates:
                    return
                fate = self._fates.pop(relay)
                if isinstance(fate, list):
                    return await host.commit(fate)
                group = fate
                relay.released.clear()
            if group:
                self._suspects[invocation.task_id] = group
                if len(self._suspects) > _MAX_SUSPECTS:
                    del self._suspects[next(iter(self._suspects))]
        finally:
            self._fates.pop(relay, None)
            if relay.committing:
                relay.committing.cancel()

    async def close(self) -> None:
        for life in self._lives:
            life.cancel()
        await asyncio.gather(*self._lives, return_exceptions=True)

    def _open(self, key: Key) -> Resident:
        resident = self._residents[key] = Resident(key[0], lingers=key[1] is None)
        self._lives.add(life := asyncio.create_task(self._live(key, resident), context=contextvars.Context()))
        life.add_done_callback(self._lives.discard)
        return resident

    async def _live(self, key: Key, resident: Resident) -> None:
        try:
            await self._room.enter(resident)
            if resident.runs:
                await resident.live()
        except Died as death:
            self._judge(resident, death, shared=key[1] is None)
        except Exception as error:
            explained = isinstance(error, Unavailable | NoRoom)
            if not explained:
                log.exception("The bundle %s cannot be started.", resident.bundle.built)
            unfetched = "The bundle could not be fetched from the storage. The operator's log has the details."
            hold: list[Op] = [Hold(str(error) if explained else unfetched)]
            self._fates |= dict.fromkeys(resident.runs, hold)
        finally:
            if self._residents.get(key) is resident:
                del self._residents[key]
            self._room.leave(resident)
            for relay in resident.runs:
                relay.released.set()

    def _judge(self, resident: Resident, death: Died, *, shared: bool) -> None:
        notes: list[Op] = [Log("ERROR", death.notes)] if death.notes else []
        fate: list[Op] | None
        if death.reason == IDLE:
            # These arrived as it was stopping, or outlasted its eviction.
            fate = None
        elif resident.card is None:
            # It started when it was built, so what has changed is no fault of these tasks.
            fate = [*notes, Hold(f"The agent {death.reason} before its handler was ready.")]
        elif resident.given == 1 and (death.stopped or not shared):
            reason = f"The agent {death.reason}."
            fate = [*notes, Log("ERROR", reason), End(TaskState.FAILED, to_message(reason))]
        else:
            number = next(self._deaths)
            self._fates |= {relay: (number, index % _GROUPS) for index, relay in enumerate(resident.runs)}
            return
        self._fates |= dict.fromkeys(resident.runs, fate)


pool = Pool()
