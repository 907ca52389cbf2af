"""Who is calling which agent, and which tasks are theirs."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from a2a_platform.db.threads import OUTAGES
from a2a_platform.protocol.errors import NotFound, TaskNotFound
from a2a_platform.telemetry import logs
from a2a_platform.tenants import callers, limits
from a2a_platform.tenants.callers import Caller
from agents import directory
from agents.directory import LiveAgent
from tasks import reading
from tasks.lifecycle.draft import Draft
from tasks.reading import Stored

_RECHECK_SECONDS = 1


@dataclass(slots=True)
class Access:
    agent: LiveAgent
    caller: Caller
    headers: dict[str, str]
    # Tells the client that a slow answer is still coming.
    keep_alive: Callable[[], Awaitable[None]]
    # "1.0" or "0.3".
    version: str = "1.0"
    # The extensions that a send activated.
    extensions: list[str] = field(default_factory=list)
    scope: str | None = None
    checked_at: float = 0
    # Whether a backend has been shown one of its users' tasks.
    borrowed: bool = False

    async def require(self, scope: str | None, *, credentials: bool = False) -> None:
        agent, self.scope, self.checked_at = self.agent, self.scope or scope, time.monotonic()
        public = agent.public and not credentials
        await callers.authorize(self.caller, agent_slug=agent.slug, agent_url=agent.url, public=public, scope=scope)

    async def recheck(self) -> None:
        """For a response that stays open, which a revocation must close."""
        if time.monotonic() - self.checked_at > _RECHECK_SECONDS:
            with suppress(*OUTAGES):
                self.agent = await _find(self.agent.tenant_slug, self.agent.slug)
                self.caller = await callers.authenticate(self.agent.tenant_id, self.headers)
                await self.require(self.scope)
                if self.borrowed and not self.caller.reads_users:
                    raise TaskNotFound

    def check(self, task: Draft | Stored | None, *, reads: bool = False) -> None:
        """The one test of ownership. Another's task looks exactly like one that does not exist."""
        caller = self.caller
        if not (task and task.agent_id == self.agent.id and task.announced):
            raise TaskNotFound
        if not (task.owner == caller.owner or (reads and caller.reads_users and task.client_id == caller.client_pk)):
            raise TaskNotFound
        self.borrowed |= task.owner != caller.owner

    async def read(self, task_id: str, as_of: int | None = None) -> Stored:
        stored = await reading.read(reading.Wanted(task_id, as_of))
        self.check(stored, reads=True)
        assert stored
        return stored


async def _find(tenant: str, slug: str) -> LiveAgent:
    agent = await directory.find(tenant, slug)
    if agent is None:
        raise NotFound("There is no such agent.")
    return agent


async def enter(tenant: str, slug: str, headers: dict[str, str], keep_alive: Callable[[], Awaitable[None]]) -> Access:
    """Everything that can be refused before the body is looked at."""
    agent = await _find(tenant, slug)
    logs.about(tenant=tenant, agent=slug)
    access = Access(agent, await callers.authenticate(agent.tenant_id, headers), headers, keep_alive)
    await access.require(None)
    await limits.count_request(access.caller)
    return access
