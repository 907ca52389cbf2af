"""HTTP requests through the guard, bounded in time and size. aiohttp is imported at the first one."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from a2a_platform.outbound.errors import Forbidden, TooLarge
from a2a_platform.outbound.policy import check_url
from a2a_platform.protocol import json

if TYPE_CHECKING:
    from collections.abc import AsyncGenerator

    import aiohttp

MAX_BYTES = 1024 * 1024

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def json(self) -> Any:
        """Raises ValueError."""
        return json.parse(self.body)


class Stream:
    """A response whose body is still arriving. Header names are matched in any case."""

    def __init__(self, response: "aiohttp.ClientResponse", timeout: float | None, max_bytes: int | None) -> None:
        self.status = response.status
        self.headers: Mapping[str, str] = response.headers
        self._response = response
        self._timeout = timeout
        self._max_bytes = max_bytes

    async def chunks(self) -> "AsyncGenerator[bytes, None]":
        from a2a_platform.outbound.pool import own_errors

        host, size = self._response.url.host, 0
        while not self._response.content.at_eof():
            with own_errors(host, self._timeout):
                async with asyncio.timeout(self._timeout):
                    chunk = await self._response.content.readany()
            size += len(chunk)
            if self._max_bytes is not None and size > self._max_bytes:
                raise TooLarge(f"The answer from {host} is larger than {self._max_bytes} bytes.")
            if chunk:
                yield chunk

    async def read(self) -> bytes:
        async with aclosing(self.chunks()) as chunks:
            return b"".join([chunk async for chunk in chunks])


@asynccontextmanager
async def stream(
    method: str,
    url: str,
    *,
    tenant: str,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    timeout: float | None = 60,
    max_bytes: int | None = 256 * MAX_BYTES,
    tls: ssl.SSLContext | None = None,
) -> AsyncIterator[Stream]:
    """`timeout` bounds each silence: the wait for the headers, and for every chunk. `tls` presents a certificate."""
    from a2a_platform.outbound import pool

    target = check_url(url, tenant)
    for name, value in (headers or {}).items():
        if not _HEADER_NAME.fullmatch(name) or _CONTROL.search(value):
            raise Forbidden("A header's name or value contains a character that HTTP does not allow.")
    session = await pool.session(tenant)
    with pool.own_errors(target.host, timeout):
        async with asyncio.timeout(timeout):
            response = await session.request(
                method, target, headers=headers, data=body, allow_redirects=False, ssl=tls or True
            )
    try:
        yield Stream(response, timeout, max_bytes)
    finally:
        # Keeps the connection if the body has all arrived, and closes it otherwise.
        response.release()


async def fetch(
    method: str,
    url: str,
    *,
    tenant: str,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    timeout: float = 10,
    max_bytes: int = MAX_BYTES,
    tls: ssl.SSLContext | None = None,
) -> Response:
    """`timeout` bounds the whole exchange. Any status is an answer; only OutboundError is raised."""
    from a2a_platform.outbound.pool import own_errors

    with own_errors(check_url(url, tenant).host, timeout):
        async with (
            asyncio.timeout(timeout),
            stream(
                method, url, tenant=tenant, headers=headers, body=body, timeout=None, max_bytes=max_bytes, tls=tls
            ) as answer,
        ):
            return Response(answer.status, answer.headers, await answer.read())


def fetch_blocking(method: str, url: str, *, tenant: str, **options: Any) -> Response:
    """`fetch` for a thread that runs no event loop, such as a Django view's."""
    return asyncio.run(fetch(method, url, tenant=tenant, **options))
