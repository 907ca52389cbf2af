"""aiohttp sessions whose only way to a socket is the guard."""

import asyncio
import ssl
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError

from a2a_platform.outbound import connections, policy, tls
from a2a_platform.outbound.addresses import normal_host
from a2a_platform.outbound.errors import TimedOut, Unreachable

# Below the 5 s after which Node and Uvicorn close an idle connection, so that we never write to one as it closes.
_KEEPALIVE_SECONDS = 4


class _GuardedConnector(aiohttp.BaseConnector):
    """The base class pools connections and cannot open one, so there is no unguarded path to fall back on."""

    def __init__(self, tenant: str) -> None:
        super().__init__(limit=0, keepalive_timeout=_KEEPALIVE_SECONDS)
        self._tenant = tenant

    async def _create_connection(self, req: aiohttp.ClientRequest, traces: Any, timeout: Any) -> ResponseHandler:
        host = normal_host(req.url.raw_host or "")
        options: dict[str, Any] = {}
        if req.is_ssl():
            options = {
                "ssl": req.ssl if isinstance(req.ssl, ssl.SSLContext) else tls.default_context(),
                "server_hostname": host,
                "ssl_handshake_timeout": connections.CONNECT_SECONDS,
            }
        sock = await connections.connect(host, req.url.port or 0, tenant=self._tenant, encrypted=req.is_ssl())
        try:
            _, protocol = await self._loop.create_connection(self._factory, sock=sock, **options)
        except ssl.SSLCertVerificationError as error:
            raise Unreachable(f"The certificate of {host} is not trusted: {error.verify_message}.") from None
        except OSError as error:
            reason = getattr(error, "reason", None) or "the connection was closed"
            raise Unreachable(f"The TLS handshake with {host} failed: {reason}.") from None
        return protocol


Sessions = dict[str, aiohttp.ClientSession]
_by_loop: dict[asyncio.AbstractEventLoop, tuple[Sessions, AsyncGenerator[None, None]]] = {}


async def _close_with_loop(loop: asyncio.AbstractEventLoop, sessions: Sessions) -> AsyncGenerator[None, None]:
    """A loop closes its open generators as it shuts down, which is the only such hook that asyncio has."""
    try:
        yield
    finally:
        del _by_loop[loop]
        for opened in sessions.values():
            await opened.close()


async def session(tenant: str) -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    if loop not in _by_loop:
        sessions: Sessions = {}
        _by_loop[loop] = sessions, _close_with_loop(loop, sessions)
        await anext(_by_loop[loop][1])
    sessions, audience = _by_loop[loop][0], policy.audience(tenant)
    if audience not in sessions:
        sessions[audience] = aiohttp.ClientSession(
            connector=_GuardedConnector(audience),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "a2a-platform", "Accept-Encoding": "identity"},
            timeout=aiohttp.ClientTimeout(),
        )
    return sessions[audience]


@contextmanager
def own_errors(host: str | None, seconds: float | None) -> Iterator[None]:
    """aiohttp's messages quote the URL and the peer's bytes, and either may hold a secret."""
    try:
        yield
    except TimeoutError:
        raise TimedOut(f"{host} did not answer within {seconds or 0:g} s.") from None
    except (aiohttp.ClientError, HttpProcessingError, OSError) as error:
        raise Unreachable(f"The exchange with {host} broke off ({type(error).__name__}).") from None
