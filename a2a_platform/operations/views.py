"""Django's views as an ASGI application, on threads that last.

Django's own handler starts a thread, and so a database connection, for each request, and crosses to that thread
twice per middleware. This one runs the whole chain in one crossing.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any

from asgiref.sync import sync_to_async
from django.core import signals
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.http import FileResponse, HttpResponse

from a2a_platform.operations.load import overloaded
from a2a_platform.web.consumer import status_body

_threads = ThreadPoolExecutor(8, thread_name_prefix="view")
# Views are much slower than the A2A endpoints, so far fewer may wait.
_MOST_WAITING = 256


class Views(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._waiting = 0

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            body = await self.read_body(receive)
        except RequestAborted:
            return
        with body:
            response = await self._take_turn(scope, body)
            if response.streaming:
                await self._stream(response, receive, send)
            else:
                await self.send_response(response, send)

    async def _take_turn(self, scope: Any, body: IO[bytes]) -> Any:
        if self._waiting >= _MOST_WAITING:
            error = overloaded()
            return HttpResponse(status_body(error), "application/json", error.http_status, headers=error.headers)
        self._waiting += 1
        try:
            return await sync_to_async(self._respond, thread_sensitive=False, executor=_threads)(scope, body)
        finally:
            self._waiting -= 1

    def _respond(self, scope: Any, body: IO[bytes]) -> Any:
        signals.request_started.send(sender=type(self), scope=scope)
        request, refusal = self.create_request(scope, body)
        response: Any = refusal if request is None else self.get_response(request)
        if response.streaming and response.is_async:
            return response
        try:
            return _whole(response) if response.streaming else response
        finally:
            response.close()

    async def _stream(self, response: Any, receive: Any, send: Any) -> None:
        sending = asyncio.ensure_future(self.send_response(response, send))
        hang_up = asyncio.ensure_future(receive())
        hang_up.add_done_callback(lambda _: sending.cancel())
        try:
            with suppress(asyncio.CancelledError):
                await sending
        finally:
            hang_up.cancel()
            await asyncio.get_running_loop().run_in_executor(_threads, response.close)


def _whole(response: FileResponse) -> HttpResponse:
    """A blocking iterator is read at once, as Django does, so that a slow reader holds no thread."""
    whole = HttpResponse(response.getvalue(), status=response.status_code)
    whole.headers, whole.cookies = response.headers, response.cookies
    return whole
