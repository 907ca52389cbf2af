"""Reading JSON from a server that may answer with anything."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import aclosing
from typing import Any

import httpx2

from a2a_platform.client.errors import ClientError, Unavailable, refusal
from a2a_platform.protocol import bulk
from a2a_platform.protocol.base import Struct

_SMALL_SECONDS = 10
_MAX_SMALL_BYTES = 1024 * 1024


class Shared:
    """Work that those who need it at the same time wait for together, and whose failure they share."""

    def __init__(self) -> None:
        self._task: asyncio.Task[None] | None = None

    async def run(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(work())
            # Or asyncio would log an error for which everyone has stopped waiting.
            self._task.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.shield(self._task)


async def fetch_small(
    http: httpx2.AsyncClient, request: httpx2.Request, *, only_https: bool = False, **options: Any
) -> Struct:
    """A card or a token."""
    body = bytearray()
    try:
        async with (
            asyncio.timeout(_SMALL_SECONDS),
            aclosing(await http.send(request, stream=True, **options)) as response,
        ):
            if only_https and any(hop.url.scheme != "https" for hop in (*response.history, response)):
                raise ClientError("It redirects to plain HTTP, where anyone could change where the credentials go.")
            async for piece in response.aiter_bytes():
                body += piece
                if len(body) > _MAX_SMALL_BYTES:
                    raise ClientError(f"The answer from {request.url.host} is larger than 1 MiB.")
    except TimeoutError:
        raise Unavailable(f"{request.url.host} did not answer within {_SMALL_SECONDS} s.") from None
    return read_object(response, bytes(body))


def read_object(response: httpx2.Response, document: bytes | str) -> Struct:
    """The JSON object in a response's body or in one of its events. Raises the error that it reports."""
    body: Any
    try:
        body, problem = bulk.parse(document), "it is another kind of value"
    except ValueError as error:
        body, problem = None, str(error)
    if failure := refusal(response, body):
        raise failure
    if not isinstance(body, dict):
        raise ClientError(f"{response.url.host} did not answer with a JSON object: {problem}")
    return body
