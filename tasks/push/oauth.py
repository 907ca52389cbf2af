"""Access tokens from a receiver's own authorization server, by the client credentials grant."""

import asyncio
import time
from typing import Literal

from pydantic import ConfigDict

from a2a_platform import outbound
from a2a_platform.protocol import client_credentials, json
from a2a_platform.protocol.base import WireModel
from a2a_platform.protocol.requests import Required
from tasks.push.pacing import Rate
from tasks.push.senders import Sender

_MAX_TOKENS = 10_000


class Grant(WireModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    token_url: Required
    client_id: Required
    client_secret: Required
    scope: str = ""
    audience: str = ""
    auth_method: Literal["client_secret_basic", "client_secret_post"] = "client_secret_basic"


# The secret is part of the key, so nobody gets a token that their own credentials would not.
_tokens: dict[tuple[str, Grant], tuple[float, str]] = {}
_requests: dict[tuple[asyncio.AbstractEventLoop, str, Grant], asyncio.Task[str]] = {}
_rate = Rate("tokens")


async def access_token(sender: Sender, grant: Grant) -> str:
    """Calls that need a token at the same time share one request for it."""
    expires, token = _tokens.get((sender.slug, grant), (0, ""))
    if expires > time.monotonic():
        return token
    key = asyncio.get_running_loop(), sender.slug, grant
    if key not in _requests:
        _requests[key] = asyncio.create_task(_request(sender, grant))
        # Reading the exception keeps asyncio from logging it when every waiter has timed out.
        _requests[key].add_done_callback(lambda _: (task := _requests.pop(key)).cancelled() or task.exception())
    return await asyncio.shield(_requests[key])


def forget(sender: Sender, grant: Grant) -> None:
    _tokens.pop((sender.slug, grant), None)


async def _request(sender: Sender, grant: Grant) -> str:
    if await _rate.admit(sender, grant.token_url):
        raise outbound.Unreachable("Too many requests to the token endpoint.")
    headers, body = client_credentials.request(
        grant.client_id,
        grant.client_secret,
        scope=grant.scope,
        audience=grant.audience,
        secret_in_body=grant.auth_method == "client_secret_post",
    )
    answer = await outbound.fetch(
        "POST", grant.token_url, tenant=sender.slug, headers=headers, body=body, max_bytes=65536
    )
    if not answer.ok:
        raise outbound.Unreachable(f"The token endpoint answered with HTTP {answer.status}.")
    try:
        token, seconds = client_credentials.read(json.parse(answer.body))
    except ValueError:
        raise outbound.Unreachable("The token endpoint's answer holds no usable access token.") from None
    if len(_tokens) >= _MAX_TOKENS:
        _tokens.clear()
    _tokens[sender.slug, grant] = time.monotonic() + seconds, token
    return token
