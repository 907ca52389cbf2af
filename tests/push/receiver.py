"""A real webhook receiver on loopback, which records every call and answers as it is told to."""

import asyncio
import json
import socket
import threading
import time
from dataclasses import dataclass

from aiohttp import web

from a2a_platform.protocol.types import merge_artifact
from tests.harness import eventually

HANG = "hang"
DROP = "drop"


@dataclass
class Call:
    path: str
    headers: dict
    body: bytes
    at: float
    certificate: dict | None
    status: int | str | None = None

    @property
    def id(self):
        return self.headers["webhook-id"]

    @property
    def event(self):
        return json.loads(self.body)

    @property
    def state(self):
        """Such as "COMPLETED", or None if the call is not a status change."""
        carrier = self.event.get("statusUpdate") or self.event.get("task")
        return carrier and carrier["status"]["state"].removeprefix("TASK_STATE_")


def artifacts_of(calls):
    artifacts = {}
    for call in calls:
        if update := call.event.get("artifactUpdate"):
            merge_artifact(artifacts, update)
    return list(artifacts.values())


def text_of(artifacts):
    return "".join(part.get("text", "") for artifact in artifacts for part in artifact["parts"])


class Receiver:
    """`respond(call)` gives a status, an aiohttp response, HANG or DROP. It can be replaced at any time."""

    def __init__(self, respond=lambda call: 204, tls=None, host="127.0.0.1"):
        self.respond = respond
        self.calls = []
        listener = socket.create_server((host, 0), backlog=1024)
        self.base = f"{'https' if tls else 'http'}://{host}:{listener.getsockname()[1]}"
        self.url = f"{self.base}/hook"
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=[self._serve(listener, tls)])
        self._thread.daemon = True
        self._thread.start()

    async def _serve(self, listener, tls):
        runner = web.ServerRunner(web.Server(self._handle), shutdown_timeout=0.1)
        await runner.setup()
        await web.SockSite(runner, listener, ssl_context=tls, backlog=1024).start()
        await self._stop.wait()
        await runner.cleanup()

    async def _handle(self, request):
        certificate = request.get_extra_info("peercert")
        try:
            body = await request.content.read()
        except ConnectionError:
            return web.Response(status=400)
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = Call(request.path, headers, body, time.time(), certificate)
        answer = self.respond(call)
        call.status = getattr(answer, "status", answer)
        self.calls.append(call)
        if answer is HANG:
            await self._stop.wait()
        if answer in (HANG, DROP):
            if request.transport:
                request.transport.abort()
            return web.Response()
        return web.Response(status=answer) if isinstance(answer, int) else answer

    def accepted(self, path="/hook"):
        return [call for call in self.calls if call.path == path and call.status in (200, 204)]

    def until(self, state="COMPLETED", path="/hook", timeout=30):
        """The accepted calls, once one of them announces `state`."""
        eventually(lambda: any(call.state == state for call in self.accepted(path)), timeout=timeout)
        return self.accepted(path)

    def close(self):
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._stop.set)
            self._thread.join()
            self._loop.close()
