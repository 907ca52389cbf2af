"""The guard as an httpx transport, for the model providers' and MCP's libraries. Import it only where they are."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import Any

import httpx2

from a2a_platform.outbound import client
from a2a_platform.outbound.errors import OutboundError, TimedOut

# aiohttp frames and decodes bodies itself.
_FRAMING = frozenset({"accept-encoding", "connection", "content-encoding", "content-length", "transfer-encoding"})


@contextmanager
def _httpx_errors(otherwise: type[httpx2.TransportError]) -> Iterator[None]:
    """The OutboundError stays as `__cause__`."""
    try:
        yield
    except OutboundError as error:
        raise (httpx2.ReadTimeout if isinstance(error, TimedOut) else otherwise)(str(error)) from error


class _Body(httpx2.AsyncByteStream):
    def __init__(self, answer: client.Stream, held: AsyncExitStack) -> None:
        self._answer = answer
        self._held = held

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _httpx_errors(httpx2.ReadError):
            async for chunk in self._answer.chunks():
                yield chunk

    async def aclose(self) -> None:
        await self._held.aclose()


class GuardedTransport(httpx2.AsyncBaseTransport):
    """Holds nothing itself: connections are pooled per event loop. If httpx follows a redirect, each hop is judged."""

    def __init__(self, tenant: str, *, max_bytes: int = 64 * client.MAX_BYTES) -> None:
        self._tenant = tenant
        self._max_bytes = max_bytes

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        held = AsyncExitStack()
        with _httpx_errors(httpx2.ConnectError):
            answer = await held.enter_async_context(
                client.stream(
                    request.method,
                    str(request.url),
                    tenant=self._tenant,
                    headers={name: value for name, value in request.headers.items() if name not in _FRAMING},
                    body=await request.aread() or None,
                    timeout=request.extensions.get("timeout", {}).get("read") or 600,
                    max_bytes=self._max_bytes,
                )
            )
        headers = [
            (name.encode(), value.encode(errors="surrogateescape"))
            for name, value in answer.headers.items()
            if name.lower() not in _FRAMING
        ]
        return httpx2.Response(answer.status, headers=headers, stream=_Body(answer, held))


def httpx_client(tenant: str, **options: Any) -> httpx2.AsyncClient:
    """Without `trust_env=False`, a proxy variable in the environment could mount a transport around the guard."""
    return httpx2.AsyncClient(transport=GuardedTransport(tenant), trust_env=False, **options)
