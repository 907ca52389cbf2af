"""What a member does to one task, which comes from `detail.find`. Each returns a task in the same form."""

from asgiref.sync import async_to_sync

from a2a_platform.protocol.errors import UnsupportedOperation
from a2a_platform.protocol.types import TERMINAL, TaskState
from a2a_platform.tenants import audit
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role
from agents.registry import Conflict
from tasks import control
from tasks.models import Task
from tasks.oversight import detail
from tasks.usage.admission import admit_for_tenant


def cancel(actor: Actor, task: Task) -> Task:
    tenant = task.tenant
    actor.require(tenant, Role.DEVELOPER)
    was_unfinished = task.state not in TERMINAL
    control.cancel([task.id])
    task = detail.find(actor, tenant, task.id)
    if task.state != TaskState.CANCELED:
        raise Conflict("The task has already ended.")
    if was_unfinished:
        audit.record(actor, tenant, "task.cancel", task, {"agent": task.agent.slug})
    return task


def rerun(actor: Actor, task: Task) -> Task:
    tenant = task.tenant
    actor.require(tenant, Role.DEVELOPER)
    if task.agent.paused or task.agent.closing_at:
        raise Conflict("The agent is paused, and takes no new task.")
    audit.require_room(actor, tenant, "task.rerun")
    try:
        with async_to_sync(admit_for_tenant)(tenant.pk, len(task.message)):
            new_id = control.rerun(task)
    except UnsupportedOperation as error:
        raise Conflict(error.message) from None
    audit.record(actor, tenant, "task.rerun", task, {"agent": task.agent.slug, "newTask": new_id})
    return detail.find(actor, tenant, new_id)
