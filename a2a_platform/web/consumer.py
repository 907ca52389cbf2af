"""The base of every endpoint that is served ahead of Django's middleware."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import parse_qsl

from channels.consumer import AsyncConsumer

from a2a_platform.db.threads import OUTAGES, report_outage
from a2a_platform.protocol import json
from a2a_platform.protocol.errors import A2AError, InternalError, MethodNotAllowed, TooLarge, Unavailable

logger = logging.getLogger(__name__)

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]


class Disconnected(Exception):
    """The client has gone."""


class HttpConsumer(AsyncConsumer):
    """One request. `handle` answers it, or raises an A2AError.

    Channels' own dispatch opens a channel per request and hops to a shared thread per message; neither is needed here.
    """

    methods: ClassVar[tuple[str, ...]] = ("GET", "HEAD")
    started = False
    media_type = "application/json"

    async def handle(self) -> None:
        raise NotImplementedError

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.scope = scope
        self.receive = receive
        self.base_send = send
        self.method: str = scope["method"]
        self.params: dict[str, str] = scope["url_route"]["kwargs"]
        self.headers: dict[str, str] = {}
        for raw_name, raw_value in scope["headers"]:
            name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
            self.headers[name] = f"{self.headers[name]},{value}" if name in self.headers else value
        try:
            if self.method not in self.methods:
                allowed = ", ".join(self.methods)
                raise MethodNotAllowed(f"This URL takes {allowed}.", headers={"Allow": allowed})
            await self.handle()
        except Disconnected:
            pass
        except A2AError as error:
            await self.refuse(error)
        except OUTAGES as error:
            report_outage("The database is unavailable", error)
            await self.refuse(Unavailable("The database is unavailable; try again.", headers={"Retry-After": "1"}))
        except Exception:
            logger.exception("A request failed")
            await self.refuse(InternalError("Internal error."))
        finally:
            # What it holds may refer back to it, and would then wait for the garbage collector, body and all.
            self.__dict__.clear()

    @cached_property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.scope["query_string"].decode("latin-1")))

    async def body(self) -> bytes:
        """Our Daphne has refused a large body already; under another server this is the first check."""
        chunks, size = [], 0
        declared = self.headers.get("content-length", "")
        if not (declared.isdecimal() and int(declared[:20]) > json.MAX_BODY_BYTES):
            while size <= json.MAX_BODY_BYTES:
                message = await self.receive()
                if message["type"] == "http.disconnect":
                    raise Disconnected
                chunks.append(message.get("body", b""))
                size += len(chunks[-1])
                if not message.get("more_body") and size <= json.MAX_BODY_BYTES:
                    return b"".join(chunks)
        raise TooLarge(f"The request body is larger than {json.MAX_BODY_BYTES >> 20} MiB.")

    @contextmanager
    def while_connected(self) -> Iterator[None]:
        """Raises Disconnected from the block as soon as the client goes."""
        request = asyncio.current_task()
        assert request

        async def watch() -> None:
            while (await self.receive())["type"] != "http.disconnect":
                pass
            request.cancel()

        watcher = asyncio.create_task(watch())
        try:
            yield
        except asyncio.CancelledError:
            if watcher.done() and not request.uncancel():
                raise Disconnected from None
            raise
        finally:
            watcher.cancel()

    async def start(self, status: int, headers: Mapping[str, str]) -> None:
        self.started = True
        pairs = [(name.lower().encode(), value.encode("latin-1")) for name, value in headers.items()]
        await self.base_send({"type": "http.response.start", "status": status, "headers": pairs})

    async def write(self, chunk: bytes, *, last: bool = False) -> None:
        await self.base_send({"type": "http.response.body", "body": chunk, "more_body": not last})

    async def respond(self, body: bytes, status: int = 200, headers: Mapping[str, str] | None = None) -> None:
        """A whole response, in `media_type` unless `headers` has a Content-Type."""
        await self.start(status, {"Content-Type": self.media_type, "Content-Length": str(len(body)), **(headers or {})})
        await self.write(b"" if self.method == "HEAD" else body, last=True)

    async def refuse(self, error: A2AError) -> None:
        """In mid-response the status has gone out, so all that is left is to return, which drops the connection."""
        if not self.started:
            await self.respond(status_body(error), error.http_status, error.headers)


def status_body(error: A2AError) -> bytes:
    """The error as google.rpc.Status, the REST binding's form."""
    fields = {"code": error.http_status, "status": error.rpc_status, "message": error.message}
    return json.dumps({"error": {**fields, "details": error.details()}}).encode()
