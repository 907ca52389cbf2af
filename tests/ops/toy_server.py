"""Our server in front of an application that misbehaves on request."""

import asyncio
import hashlib
import json
import socket
import sys

from a2a_platform.operations import lifeline
from a2a_platform.operations.connection import Connection
from a2a_platform.server import Server, reactor

seen = {"written": 0, "hang_ups": 0, "held": 0}
released = asyncio.Event()


async def application(scope, receive, send):
    body = (await receive())["body"]

    async def start(*headers, status=200):
        await send({"type": "http.response.start", "status": status, "headers": headers})

    async def write(chunk, more=True):
        await send({"type": "http.response.body", "body": chunk, "more_body": more})

    match scope["path"]:
        case "/raise":
            raise RuntimeError("a private detail")
        case "/split":
            await start((b"x-name", b"a\r\nset-cookie: b"))
            await write(b"", more=False)
        case "/empty":
            await start(status=204)
            await write(b"ignored", more=False)
        case "/half" | "/half-raise":
            await start()
            await write(b"half")
            assert scope["path"] == "/half"
        case "/chunks":
            await start()
            for chunk in (b"one", b"", b"two"):
                await write(chunk)
            await write(b"three", more=False)
        case "/flood":
            await start()
            hang_up = asyncio.ensure_future(receive())
            while not hang_up.done():
                await write(bytes(65536))
                seen["written"] += 65536
            seen["hang_ups"] += 1
        case "/large":
            await start()
            await write(bytes(range(256)) * 40_000, more=False)
        case path:
            if path == "/hold":
                seen["held"] += 1
                await released.wait()
            elif path == "/healthz" and scope["method"] == "DELETE":
                released.set()
            headers = {name.decode(): value.decode() for name, value in scope["headers"]}
            echo = {name: scope[name] for name in ("path", "client", "scheme")}
            echo |= {"headers": headers, "sha256": hashlib.sha256(body).hexdigest(), **seen}
            echo |= {"free_bytes": server.load.free_bytes, "free_requests": server.load.free_requests}
            await start()
            await write(json.dumps(echo).encode(), more=False)


class Impatient(Server):
    def timeout_checker(self):
        """Daphne looks every 2 s."""
        for connection in list(self.connections):
            connection.check_timeouts()
        reactor.callLater(0.1, self.timeout_checker)


if __name__ == "__main__":
    Connection.stall_seconds = float(sys.argv[2])
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    server = Impatient(application, listener, on_ready=lifeline.announce_ready, on_drain=released.set)
    server.run()
