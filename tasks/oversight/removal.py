"""Deleting an agent. It disappears at once, and workers then remove its tasks, however many there are."""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from a2a_platform.protocol.types import TERMINAL, TaskState
from a2a_platform.tenants import audit, clients
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role
from agents import directory, registry
from agents.models import Agent
from tasks import control, doorbell
from tasks.models import RunState, Task
from tasks.oversight.search import NOT_COMPLETED
from tasks.push.models import owed

SERVICE = "agent removal"

# A send that found the agent just before may still be committing its task.
_STRAGGLERS = timedelta(seconds=2)
# Clean-up that cannot run, as when its handler has gone, does not keep an agent's data for ever.
_CLEAN_UP = timedelta(minutes=10)
_AT_ONCE = 500


def unfinished(agent: Agent) -> QuerySet[Task]:
    states = [state for state in TaskState if state not in TERMINAL]
    return Task.objects.filter(NOT_COMPLETED, tenant=agent.tenant_id, agent=agent, state__in=states)


def _has_work(agent: Agent) -> bool:
    """A result may reach its caller only by a webhook, which goes with the agent."""
    return unfinished(agent).exists() or owed().filter(task__agent=agent).exists()


def delete_agent(actor: Actor, agent: Agent, unfinished_tasks: str | None = None) -> Agent:
    """If it has unfinished tasks, raises Conflict unless told to "cancel" them or let them "finish".

    With "finish" the agent that is returned has `closing_at`, and otherwise `deleted_at`.
    """
    actor.require(agent.tenant, Role.DEVELOPER)
    with transaction.atomic():
        agent = registry.locked(agent)
        count = unfinished(agent).count()
        if count and unfinished_tasks not in ("cancel", "finish"):
            raise registry.Conflict(
                f"This agent has unfinished tasks ({count}). Set unfinishedTasks to “cancel” them or let them “finish”."
            )
        audit.record(actor, agent.tenant, "agent.delete", agent, {"unfinished": count, "tasks": unfinished_tasks})
        if unfinished_tasks == "finish" and _has_work(agent):
            agent.closing_at = agent.closing_at or timezone.now()
            agent.save(update_fields=["closing_at"])
        else:
            _hide(agent)
        transaction.on_commit(lambda: doorbell.ring(SERVICE))
        directory.wait_for_every_process()
    return agent


def _hide(agent: Agent) -> None:
    clients.forget_agent(agent.tenant, agent.slug)
    agent.host_names.all().delete()
    agent.deleted_at = timezone.now()
    # No URL can spell this slug. The meter counts its last tasks under the name.
    Agent.objects.filter(pk=agent.pk).update(
        slug=f"deleted/{agent.pk}", name=agent.slug, deleted_at=agent.deleted_at, card_due_at=None
    )


def advance() -> float | None:
    """One bounded step for each agent on its way out. Returns the seconds until the next, if there is one."""
    leaving = Agent.objects.filter(Q(closing_at__isnull=False) | Q(deleted_at__isnull=False), tenant__deleted_at=None)
    return min((_remove(agent) if agent.deleted_at else _close(agent) for agent in leaving), default=None)


def _close(agent: Agent) -> float:
    if agent.closing_at and agent.closing_at + _STRAGGLERS < timezone.now() and not _has_work(agent):
        with transaction.atomic(), suppress(Agent.DoesNotExist):
            _hide(registry.locked(agent))
    return 1


def _remove(agent: Agent) -> float:
    assert agent.deleted_at
    age = timezone.now() - agent.deleted_at
    if cancelling := list(unfinished(agent).values_list("id", flat=True)[:_AT_ONCE]):
        control.cancel(cancelling)
        return 0
    if age < _STRAGGLERS:
        return 1
    tasks = Task.objects.filter(agent=agent)
    # A task goes only after its parent has heard that it ended, and its own children have been cancelled.
    ready = tasks if age > _CLEAN_UP else tasks.filter(run_state=RunState.DONE, owes_family=False)
    if control.purge(Task.objects.filter(id__in=list(ready.values_list("id", flat=True)[:_AT_ONCE]))):
        return 0
    if not tasks.exists():
        agent.delete()
    return 1
