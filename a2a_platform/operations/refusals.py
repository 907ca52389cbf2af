"""Answers that the server gives by itself, without the application."""

import re

from django.conf import settings

from a2a_platform.protocol import json
from a2a_platform.protocol.errors import A2AError
from a2a_platform.web.consumer import status_body

# An agent's base URL, on the platform's host name or on its own.
_JSON_RPC = re.compile(rb"(/a2a/[^/?]+/[^/?]+)?/?(\?|$)")
_BUNDLE_UPLOAD = re.compile(rb"/api/v1/tenants/[^/?]+/agents/[^/?]+/bundles?/?(\?|$)")
_SMALL = 64 * 1024


def body_limit(target: bytes, size: int) -> int:
    if size <= _SMALL:
        return _SMALL
    if _BUNDLE_UPLOAD.match(target):
        return getattr(settings, "A2A_BUNDLE_MAX_BYTES", json.MAX_BODY_BYTES)
    return json.MAX_BODY_BYTES


def refusal(target: bytes, error: A2AError) -> bytes:
    """Headers and body, in the form of the binding that `target` belongs to."""
    if _JSON_RPC.match(target):
        problem = {"code": error.code, "message": error.message, "data": error.details()}
        body = json.dumps({"jsonrpc": "2.0", "id": None, "error": problem}).encode()
    else:
        body = status_body(error)
    headers = {**error.headers, "content-type": "application/json", "content-length": len(body), "connection": "close"}
    return ("".join(f"{name}: {value}\r\n" for name, value in headers.items()) + "\r\n").encode() + body
