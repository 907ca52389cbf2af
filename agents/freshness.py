"""Keeps each agent's own card as its runtime gives it now. Workers call these, any number at once."""

import asyncio
import logging
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from a2a_platform.db.threads import in_thread
from a2a_platform.protocol.errors import InvalidParams
from a2a_platform.tenants.actors import SCHEDULE
from agents import definition, registry
from agents.models import Agent
from agents.runtimes import RuntimeConfig

logger = logging.getLogger(__name__)

_AT_ONCE = 20
_RETRY = timedelta(minutes=5)


async def refresh_due() -> bool:
    """For runtimes with CARD_SECONDS. True if more may be due."""
    claimed = await in_thread(_claim)
    await asyncio.gather(*(_refresh(agent, record=True) for agent in claimed))
    return len(claimed) == _AT_ONCE


async def refresh_installed() -> None:
    """Installed code changes only with a restart, so a worker calls this once, as it starts."""
    installed = _serving().filter(revision__runtime="installed").order_by("pk")

    def after(pk: int) -> list[Agent]:
        return list(installed.filter(pk__gt=pk)[:200])

    agents = await in_thread(after, 0)
    while agents:
        for agent in agents:
            await _refresh(agent, record=False)
        agents = await in_thread(after, agents[-1].pk)


def _serving() -> QuerySet[Agent]:
    agents = Agent.objects.existing().filter(closing_at=None, tenant__suspended=False)
    return agents.select_related("tenant", "revision").prefetch_related("credentials")


def _claim() -> list[Agent]:
    now = timezone.now()
    due = Agent.objects.filter(card_due_at__lte=now)
    candidates = _serving().filter(card_due_at__lte=now).order_by("card_due_at")[:_AT_ONCE]
    return [agent for agent in candidates if due.filter(pk=agent.pk).update(card_due_at=now + _RETRY)]


def _config(agent: Agent) -> RuntimeConfig:
    return definition.config_of(definition.checked({}, agent.current), agent)


async def _refresh(agent: Agent, *, record: bool) -> None:
    """On failure the last good card stays. Without `record`, nothing is written when nothing has changed."""
    try:
        # In a thread, since the first use of a runtime imports it.
        config = await asyncio.to_thread(_config, agent)
        card = await definition.ask_card(agent.current.runtime, config, definition.place_of(agent))
        if record or agent.card_problem or card != agent.current.runtime_card:
            await in_thread(registry.adopt_card, SCHEDULE, agent, card)
    except InvalidParams as error:
        if error.message != agent.card_problem:
            unchanged = Agent.objects.filter(pk=agent.pk, revision=agent.revision_id)
            await in_thread(unchanged.update, card_problem=error.message)
    except Agent.DoesNotExist:
        pass
    except Exception:
        logger.exception("The card of %s could not be refreshed", agent.url)
