"""CORS. Cards and keys are open to every page, and an agent's endpoints to those on its allowlist.

Credentials travel in headers and never in cookies, so no answer allows credentials.
"""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from a2a_platform.db.threads import OUTAGES
from a2a_platform.web.consumer import Receive, Scope, Send
from agents import directory

Application = Callable[[Scope, Receive, Send], Awaitable[None]]
Headers = list[tuple[bytes, bytes]]

_BELOW_TENANT = re.compile(r"/a2a/([^/]+)/([^/]+)(/\.well-known/)?")
_EXPOSED = (b"access-control-expose-headers", b"A2A-Extensions, A2A-Version, ETag, Retry-After, WWW-Authenticate")
_PREFLIGHT = [(b"access-control-allow-methods", b"GET, HEAD, POST, DELETE"), (b"access-control-max-age", b"600")]
_HEADER_NAMES = re.compile(rb"[\w\s,.-]*")


def header(scope: Scope, name: bytes) -> bytes | None:
    for found, value in scope["headers"]:
        if found == name:
            return bytes(value)
    return None


def with_cors(app: Application) -> Application:
    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        added = await _allowing(scope) if scope["type"] == "http" else None
        if added is None:
            return await app(scope, receive, send)
        if scope["method"] == "OPTIONS" and header(scope, b"access-control-request-method"):
            asked = header(scope, b"access-control-request-headers") or b""
            if added and _HEADER_NAMES.fullmatch(asked):
                added += [*_PREFLIGHT, (b"access-control-allow-headers", asked)]
            await send({"type": "http.response.start", "status": 204 if added else 403, "headers": added})
            return await send({"type": "http.response.body", "body": b""})

        async def send_with_headers(message: dict[str, Any]) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message["headers"], *added]}
            await send(message)

        await app(scope, receive, send_with_headers)

    return application


async def _allowing(scope: Scope) -> Headers | None:
    """The headers that let this page in: none if it is not allowed, and None if CORS does not come into it."""
    origin = header(scope, b"origin")
    if origin is None and "/.well-known/" not in scope["path"]:
        return None
    target = _BELOW_TENANT.match(scope["path"])
    if target is None:
        return None
    tenant, slug, well_known = target.groups()
    if well_known or slug == ".well-known":
        # Also without an Origin, so that a cached copy suits a page.
        return [(b"access-control-allow-origin", b"*"), _EXPOSED]
    try:
        agent = await directory.find(tenant, slug)
    except OUTAGES:
        return None
    if origin and agent and agent.allowed_origins & {"*", origin.decode("latin-1")}:
        allowed = b"*" if "*" in agent.allowed_origins else origin
        return [(b"access-control-allow-origin", allowed), (b"vary", b"Origin"), _EXPOSED]
    return []
