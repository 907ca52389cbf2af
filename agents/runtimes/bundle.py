"""A tenant's own code, built from an upload and run in a sandbox."""

from dataclasses import dataclass

from django.db.models import Q

from a2a_platform.db.threads import in_thread
from a2a_platform.protocol.base import Struct
from a2a_platform.sdk.host import Host, Invocation
from agents.bundles import shelf
from agents.bundles.config import Config
from agents.bundles.models import Build
from agents.bundles.pool import pool
from agents.bundles.resident import Bundle
from agents.runtimes.base import ConfigError, Place, Program

__all__ = ["Config", "card", "program"]


@dataclass(frozen=True)
class Sandboxed:
    bundle: Bundle
    config: Config

    async def execute(self, invocation: Invocation, host: Host) -> None:
        await pool.execute(self.bundle, invocation, host)


async def card(config: Config, place: Place) -> Struct:
    return (await in_thread(_find, config, place)).card or {}


async def program(config: Config, place: Place) -> Program:
    build = await in_thread(_find, config, place)
    if build.platform not in ("", shelf.PLATFORM):
        raise ConfigError(
            "build", f"Its packages were built for {build.platform}, and this worker is {shelf.PLATFORM}."
        )
    return Sandboxed(Bundle(place.tenant_slug, build.built, tuple(config.allowed_hosts)), config)


def _find(config: Config, place: Place) -> Build:
    own = Q(agent=None, agent_slug=place.agent_slug) | Q(agent=place.agent_id or 0)
    builds = Build.objects.filter(own, tenant_id=place.tenant_id).exclude(built="").exclude(state=Build.State.FAILED)
    build = builds.defer("log").filter(pk=config.build).first()
    if build is None:
        raise ConfigError("build", "This agent has no successful build with that id. Upload a bundle to make one.")
    return build
