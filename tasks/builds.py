"""Builds uploaded bundles on the workers, and deploys those that succeed.

A worker holds a build by a lease, so another takes it over if that one dies. A tenant's builds run one at a time and
in order, so its last upload is the one that ends up live, and its queue holds up nobody else's.
"""

import asyncio
import logging
import math
import time
from contextlib import suppress
from datetime import timedelta
from typing import IO, TYPE_CHECKING, Any

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.http import Http404
from django.utils import timezone

from a2a_platform.db.threads import OUTAGES, in_thread
from a2a_platform.protocol.errors import A2AError
from a2a_platform.tenants import audit
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role, Tenant
from agents import registry
from agents.bundles import shelf, uploads
from agents.bundles.models import Build, UnfitWorker
from tasks import doorbell
from tasks.lifecycle.draft import DONE
from tasks.lifecycle.journal import storable
from tasks.models import Lease, Task
from tasks.runner.services import Service, register

if TYPE_CHECKING:
    from agents.bundles.builder import Built

log = logging.getLogger(__name__)

_AT_ONCE = 2
_MAX_CRASHES = 3

_RENEW_SECONDS = 0.5
_TIDY_SECONDS = 3600
_TRIAL_SECONDS = 10
_MAX_LOG_BYTES = 128 * 1024
_KEEP_FAILED = timedelta(days=7)


@register
class Builds(Service):
    name = "builds"

    def __init__(self, worker_id: str) -> None:
        super().__init__(worker_id)
        self._building: set[asyncio.Task[None]] = set()
        self._tidy_at = time.monotonic() + 60
        self._trial_at = 0.0
        self._unfit = False

    async def work(self) -> None:
        if time.monotonic() > self._trial_at:
            await self._try_sandbox()
        while len(self._building) < _AT_ONCE and (build := await in_thread(_claim, self._unfit)):
            self._building.add(attempt := asyncio.create_task(_Attempt(build).run()))
            attempt.add_done_callback(self._building.discard)
            attempt.add_done_callback(lambda _: self.wake())
        if time.monotonic() > self._tidy_at:
            self._tidy_at = time.monotonic() + _TIDY_SECONDS
            await asyncio.to_thread(shelf.tidy)
            await in_thread(remove_failed)

    async def _try_sandbox(self) -> None:
        """Once, or until one starts."""
        from agents.bundles.sandbox import trial

        self._trial_at = time.monotonic() + _TRIAL_SECONDS
        reason = storable(await trial.obstacle())
        if reason or self._unfit:
            await in_thread(_note_obstacle, self.worker_id, reason)
        self._unfit = bool(reason)
        if not reason:
            self._trial_at = math.inf

    async def stop(self) -> None:
        for attempt in self._building:
            attempt.cancel()
        await asyncio.gather(*self._building, return_exceptions=True)


def submit(actor: Actor, tenant: Tenant, slug: str, upload: IO[bytes], **options: Any) -> Build:
    """As `uploads.submit`, but raises Conflict where no worker could build it."""
    actor.require(tenant, Role.DEVELOPER)
    if reason := _common_obstacle():
        raise registry.Conflict(reason)
    build = uploads.submit(actor, tenant, slug, upload, **options)
    doorbell.ring(Builds.name)
    return build


def delete(actor: Actor, build: Build) -> None:
    """Frees its storage. A rollback to a revision that ran it would then hold that revision's tasks."""
    actor.require(build.tenant, Role.DEVELOPER)
    with transaction.atomic():
        agent = build.tenant.agents.select_for_update(no_key=True).filter(slug=build.agent_slug).first()
        revisions = agent.revisions.filter(runtime="bundle").only("config") if agent else ()
        using = [revision.pk for revision in revisions if revision.config["build"] == build.pk]
        if not build.finished or (agent and agent.revision_id in using):
            raise registry.Conflict("This build is live, or is still being built.")
        if agent and Task.objects.filter(agent=agent, revision_id__in=using).exclude(run_state=DONE).exists():
            raise registry.Conflict("Tasks that started on this build have not finished.")
        audit.record(actor, build.tenant, "bundle.delete", build.agent_slug, {"build": build.pk})
        build.delete()


def remove_failed() -> None:
    Build.objects.filter(state=Build.State.FAILED, finished_at__lt=timezone.now() - _KEEP_FAILED).defer("log").delete()


def _lease_end() -> Any:
    return Now() + timedelta(seconds=settings.A2A_LEASE_SECONDS)


def _note_obstacle(worker_id: str, reason: str) -> None:
    UnfitWorker.objects.exclude(pk__in=Lease.objects.values("pk")).delete()
    if reason:
        UnfitWorker.objects.update_or_create(pk=worker_id, defaults={"reason": reason})
    else:
        UnfitWorker.objects.filter(pk=worker_id).delete()


def _common_obstacle() -> str:
    """Why no live worker can start a sandbox. Empty if one can, or if there is none yet to ask."""
    live = [*Lease.objects.filter(expires_at__gt=Now()).values_list("pk", flat=True)]
    reasons = [*UnfitWorker.objects.filter(pk__in=live).values_list("reason", flat=True)]
    return reasons[0] if live and len(reasons) == len(live) else ""


def _claim(unfit: bool) -> Build | None:
    """A worker without a sandbox takes a build, which then fails with the reason, only if no other could do better."""
    unfinished = Build.objects.filter(state__in=Build.UNFINISHED)
    if not unfinished.exists() or (unfit and not _common_obstacle()):
        return None
    free = unfinished.filter(Q(leased_until=None) | Q(leased_until__lt=Now()))
    first = free.exclude(Exists(unfinished.filter(tenant=OuterRef("tenant"), pk__lt=OuterRef("pk"))))
    for build in first.select_related("tenant").order_by("pk")[:5]:
        # A worker that stops in good order gives up its lease.
        build.crashes += build.leased_until is not None
        mine = {"state": Build.State.BUILDING, "attempts": build.attempts + 1, "leased_until": _lease_end()}
        if free.filter(pk=build.pk, attempts=build.attempts).update(**mine, crashes=build.crashes):
            build.attempts += 1
            return build
    return None


class _Attempt:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._log = bytearray(build.log.encode())

    @property
    def _row(self) -> QuerySet[Build]:
        """Empty once another worker has taken over."""
        return Build.objects.filter(pk=self._build.pk, attempts=self._build.attempts, state=Build.State.BUILDING)

    def _say(self, text: bytes) -> None:
        self._log += text
        if len(self._log) > _MAX_LOG_BYTES:
            # The end of a log is what says why a build failed.
            self._log[_MAX_LOG_BYTES // 2 : -_MAX_LOG_BYTES // 4] = b"\n[...]\n"

    def _write(self, **columns: Any) -> bool:
        return bool(self._row.update(log=storable(self._log.decode(errors="replace")), **columns))

    async def run(self) -> None:
        work = asyncio.create_task(self._work())
        try:
            while not (await asyncio.wait([work], timeout=_RENEW_SECONDS))[0]:
                with suppress(*OUTAGES):
                    if not await in_thread(self._write, leased_until=_lease_end()):
                        return
            work.result()
        except asyncio.CancelledError:
            # The worker is stopping, so another need not wait for the lease.
            await in_thread(self._write, leased_until=None)
            raise
        except Exception:
            # The lease runs out, and the build is tried again.
            log.exception("%s was interrupted.", self._build)
        finally:
            work.cancel()
            await asyncio.wait([work])

    async def _work(self) -> None:
        from agents.bundles import builder

        build = self._build
        try:
            if build.crashes >= _MAX_CRASHES:
                raise builder.BuildFailed("The build was interrupted too often. The operator's log may say why.")
            if build.attempts > 1:
                self._say(b"The build was interrupted, and starts again.\n")
            if not build.built:
                built = await builder.build(build, (await in_thread(self._config))["allowedHosts"], self._say)
                if not await self._keep(built):
                    return
            await asyncio.to_thread(self._deploy)
        except builder.BuildFailed as failure:
            await self._fail(str(failure))
        except A2AError as refusal:
            await self._fail(refusal.message)
        except (PermissionDenied, Http404):
            await self._fail("This tenant has been suspended or deleted.")

    async def _keep(self, built: "Built") -> bool:
        """A result that no row names would stay in the storage for ever."""
        if not (kept := await in_thread(self._write, **vars(built))):
            await asyncio.to_thread(default_storage.delete, built.built)
        return kept

    async def _fail(self, problem: str) -> None:
        await in_thread(self._write, state=Build.State.FAILED, problem=storable(problem), finished_at=Now())

    def _config(self) -> dict[str, Any]:
        build = self._build
        live = build.tenant.agents.select_related("revision").filter(slug=build.agent_slug, revision__runtime="bundle")
        hosts = agent.current.config["allowedHosts"] if (agent := live.first()) else ["*"]
        return {"build": build.pk, "allowedHosts": build.options.get("allowedHosts", hosts)}

    def _deploy(self) -> None:
        """Safe to repeat: deploying what is live makes no revision."""
        build = self._build
        try:
            build.tenant.refresh_from_db()
            fields = {"runtime": "bundle", "config": self._config()}
            if "access" in build.options:
                fields["access"] = build.options["access"]
            if self._write(leased_until=_lease_end()):
                author = Actor(build.author, roles={build.tenant_id: Role.DEVELOPER})
                agent = registry.deploy(author, build.tenant, build.agent_slug, fields)
                self._write(state=Build.State.DEPLOYED, agent=agent, revision=agent.current.number, finished_at=Now())
        finally:
            # This thread is none of those whose connections last: the registry waits for those, to ask for the card.
            connection.close()
