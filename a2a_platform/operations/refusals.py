"""Answers that the server gives by itself, without the application."""

import re
from typing import Any

from django.conf import settings

from a2a_platform.protocol import json
from a2a_platform.protocol.errors import A2AError
from a2a_platform.web.consumer import status_body

# An agent's base URL, on the platform's host name or on its own.
_JSON_RPC = re.compile(rb"(/a2a/[^/?]+/[^/?]+)?/?(\?|$)")
_BUNDLE_UPLOAD = re.compile(rb"/api/v1/tenants/[^/?]+/agents/[^/?]+/bundles?/?(\?|$)")
_BUNDLE_FORM = re.compile(rb"/admin/tenants/[^/?]+/upload/(\?|$)")
_REST_OF_FORM = 64 * 1024


def body_limit(target: bytes) -> int:
    if _BUNDLE_UPLOAD.match(target):
        return settings.A2A_BUNDLE_MAX_BYTES
    if _BUNDLE_FORM.match(target):
        return settings.A2A_BUNDLE_MAX_BYTES + _REST_OF_FORM
    return json.MAX_BODY_BYTES


def refusal(target: bytes, error: A2AError) -> tuple[dict[str, Any], bytes]:
    """The start of a response and its body, in the form of the binding that `target` belongs to."""
    if _JSON_RPC.match(target):
        problem = {"code": error.code, "message": error.message, "data": error.details()}
        body = json.dumps({"jsonrpc": "2.0", "id": None, "error": problem}).encode()
    else:
        body = status_body(error)
    headers = [(name.lower().encode(), value.encode()) for name, value in error.headers.items()]
    start = {"type": "http.response.start", "status": error.http_status}
    return {**start, "headers": [*headers, (b"content-type", b"application/json")]}, body
