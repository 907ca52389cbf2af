"""Deleting what is no longer wanted. A function that returns True has more to do."""

from datetime import timedelta

from django.contrib.sessions.models import Session
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from oauth2_provider.models import clear_expired

from a2a_platform.tenants.models import Credential, Invitation, ManagementKey, SigninLink, Tenant
from tasks import control
from tasks.models import Task
from tasks.models.task import RunState
from tasks.push.models import owed

_AT_ONCE = 1000
# By then no process remembers the tenant, so no new task can arrive.
_FORGOTTEN_AFTER = timedelta(seconds=4)
# An expired key stays in its list for a while, to explain why something stopped working.
_SHOW_EXPIRED_KEYS = timedelta(days=30)


def apply_retention() -> bool:
    """A task's days count from its end, and it stays while a webhook or its parent has yet to hear of that."""
    more = False
    # A suspended tenant loses nothing, and its owners cannot turn retention off.
    tenants = Tenant.objects.filter(retention_days__isnull=False, suspended=False)
    for tenant_id, days in tenants.values_list("pk", "retention_days"):
        cutoff = timezone.now() - timedelta(days=days or 0)
        # The first condition follows from the second, and is the one that has an index.
        old = Task.objects.filter(tenant=tenant_id, created_at__lt=cutoff, status_at__lt=cutoff)
        settled = old.filter(run_state=RunState.DONE, owes_family=False)
        more |= _purge_some(settled.exclude(Exists(owed().filter(task=OuterRef("pk")))))
    return more


def erase_deleted_tenants() -> bool:
    for tenant in Tenant.objects.filter(deleted_at__lt=timezone.now() - _FORGOTTEN_AFTER):
        if _purge_some(tenant.tasks.all()):
            return True
        tenant.delete()
    return False


def forget_expired_secrets() -> None:
    now = timezone.now()
    clear_expired()
    for model in (Credential, Invitation, SigninLink):
        model.objects.filter(expires_at__lt=now).delete()
    ManagementKey.objects.filter(expires_at__lt=now - _SHOW_EXPIRED_KEYS).delete()
    Session.objects.filter(expire_date__lt=now).delete()


def _purge_some(tasks: QuerySet[Task]) -> bool:
    ids = list(tasks.values_list("pk", flat=True)[:_AT_ONCE])
    return bool(ids) and control.purge(Task.objects.filter(pk__in=ids)) == _AT_ONCE
