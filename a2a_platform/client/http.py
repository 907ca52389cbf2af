"""Reading JSON from a server that may answer with anything."""

from typing import Any

import httpx2

from a2a_platform.client.errors import ClientError, refusal
from a2a_platform.protocol import json
from a2a_platform.protocol.base import Struct

# For a card or a token, which a server has at hand.
QUICK_SECONDS = 10


def read_object(response: httpx2.Response, document: bytes | str) -> Struct:
    """The JSON object in a response's body or in one of its events. Raises the error that it reports."""
    body: Any
    try:
        body, problem = json.parse(document), "it is another kind of value"
    except ValueError as error:
        body, problem = None, str(error)
    if failure := refusal(response, body):
        raise failure
    if not isinstance(body, dict):
        raise ClientError(f"{response.url.host} did not answer with a JSON object: {problem}")
    return body
