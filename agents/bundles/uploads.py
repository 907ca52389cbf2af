"""Taking a tenant's zip. A worker builds it, and deploys it if the build succeeds."""

import secrets
from collections.abc import Sequence
from typing import IO, Any

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Sum
from pydantic import ValidationError

from a2a_platform.protocol.errors import InvalidParams
from a2a_platform.tenants import audit
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role, Tenant
from agents import registry
from agents.bundles import archive
from agents.bundles.config import Config
from agents.bundles.models import Build
from agents.models import Revision

MAX_UNFINISHED = 10


def submit(
    actor: Actor,
    tenant: Tenant,
    slug: str,
    upload: IO[bytes],
    *,
    access: str | None = None,
    allowed_hosts: Sequence[str] | None = None,
) -> Build:
    """The agent need not exist. A setting that is None stays as the agent has it. Raises InvalidParams or Conflict."""
    actor.require(tenant, Role.DEVELOPER)
    registry.check_slug(slug)
    options = _options(access, allowed_hosts)
    if tenant.builds.filter(state__in=Build.UNFINISHED).count() >= MAX_UNFINISHED:
        raise registry.Conflict(f"This tenant has {MAX_UNFINISHED} builds under way. Try again when one has finished.")
    try:
        source = archive.tidied(upload.read(settings.A2A_BUNDLE_MAX_BYTES + 1), settings.A2A_BUNDLE_MAX_BYTES)
    except archive.BadArchive as error:
        raise InvalidParams("bundle", str(error)) from None
    check_quota(tenant, len(source))
    audit.require_room(actor, tenant, "bundle.upload")
    name = default_storage.save(storage_name(tenant.pk), ContentFile(source))
    with transaction.atomic():
        build = Build.objects.create(
            tenant=tenant,
            agent=tenant.agents.filter(slug=slug).first(),
            agent_slug=slug,
            author=actor.name[:300],
            options=options,
            source=name,
            size=len(source),
        )
        audit.record(actor, tenant, "bundle.upload", slug, {"build": build.pk})
    return build


def check_quota(tenant: Tenant, more: int) -> None:
    stored = tenant.builds.aggregate(size=Sum("size", default=0))["size"]
    if tenant.max_stored_bytes is not None and stored + more > tenant.max_stored_bytes:
        raise registry.Conflict("This tenant's bundles have used up its quota of stored bytes. Delete old builds.")


def storage_name(tenant_id: int) -> str:
    return f"bundles/{tenant_id}/{secrets.token_hex(16)}.zip"


def _options(access: str | None, allowed_hosts: Sequence[str] | None) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if access is not None:
        if access not in Revision.Access.values:
            raise InvalidParams("access", "Input should be 'private' or 'public'")
        options["access"] = access
    if allowed_hosts is not None:
        try:
            options["allowedHosts"] = Config.model_validate({"build": 1, "allowedHosts": allowed_hosts}).allowed_hosts
        except ValidationError as error:
            raise InvalidParams.of(error) from None
    return options
