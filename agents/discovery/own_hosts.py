"""On a host name of its own, an agent is the whole site: `/…` is served as `/a2a/{tenant}/{agent}/…`.

The tenant controls that name's DNS, so neither the console nor anything else of the platform's is served there.
"""

from contextlib import suppress
from urllib.parse import urlsplit

from django.conf import settings

from a2a_platform.db.cache import Cache
from a2a_platform.db.threads import OUTAGES
from a2a_platform.web.consumer import Receive, Scope, Send
from agents.discovery.cors import Application, header
from agents.models import HostName


def _read(_: list[None]) -> dict[None, dict[bytes, str]]:
    """All of them under one key, because the cache forgets misses and most hosts are misses."""
    approved = HostName.objects.exclude(approved_at=None).values_list("name", "agent__tenant__slug", "agent__slug")
    return {None: {name.encode(): f"/a2a/{tenant}/{agent}" for name, tenant, agent in approved}}


_bases: Cache[None, dict[bytes, str]] = Cache(_read, seconds=2)


def with_own_hosts(app: Application) -> Application:
    platforms = str(urlsplit(settings.A2A_PUBLIC_URL).hostname).encode()

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            host = (header(scope, b"host") or b"").partition(b":")[0].lower().removesuffix(b".")
            # Probes come by address or by a bare name, and must not wait for the database.
            if host != platforms and b"." in host and not host.rpartition(b".")[2].isdigit():
                with suppress(*OUTAGES):
                    if base := (await _bases.get(None) or {}).get(host):
                        path = base + scope["path"]
                        scope = {**scope, "path": path, "raw_path": base.encode() + scope["raw_path"]}
        await app(scope, receive, send)

    return application
