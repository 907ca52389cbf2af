"""Access tokens from a receiver's own authorization server, by the client credentials grant."""

import asyncio
import base64
import time
from typing import Annotated, Literal
from urllib.parse import quote_plus, urlencode

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from a2a_platform import outbound
from a2a_platform.protocol.base import WireModel
from a2a_platform.protocol.requests import Required
from tasks.push.pacing import Rate
from tasks.push.senders import Sender

_MAX_TOKENS = 10_000
_MAX_SECONDS = 3600


class Grant(WireModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    token_url: Required
    client_id: Required
    client_secret: Required
    scope: str = ""
    audience: str = ""
    auth_method: Literal["client_secret_basic", "client_secret_post"] = "client_secret_basic"


class _Issued(BaseModel):
    access_token: Annotated[str, Field(pattern=r"^[!-~]+$")]
    expires_in: Annotated[float, Field(allow_inf_nan=False)] | None = None


# The secret is part of the key, so nobody gets a token that their own credentials would not.
_tokens: dict[tuple[str, Grant], tuple[float, str]] = {}
_requests: dict[tuple[asyncio.AbstractEventLoop, str, Grant], asyncio.Task[str]] = {}
_rate = Rate()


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
    form = {"grant_type": "client_credentials", "scope": grant.scope, "audience": grant.audience}
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
    if grant.auth_method == "client_secret_post":
        form |= {"client_id": grant.client_id, "client_secret": grant.client_secret}
    else:
        # RFC 6749 §2.3.1 form-encodes both before Basic does its own encoding.
        login = f"{quote_plus(grant.client_id)}:{quote_plus(grant.client_secret)}"
        headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
    body = urlencode({name: value for name, value in form.items() if value}).encode()
    answer = await outbound.fetch(
        "POST", grant.token_url, tenant=sender.slug, headers=headers, body=body, max_bytes=65536
    )
    if not answer.ok:
        raise outbound.Unreachable(f"The token endpoint answered with HTTP {answer.status}.")
    try:
        issued = _Issued.model_validate_json(answer.body)
    except ValidationError:
        raise outbound.Unreachable("The token endpoint's answer holds no usable access token.") from None
    if len(_tokens) >= _MAX_TOKENS:
        _tokens.clear()
    lifetime = min(_MAX_SECONDS, 300 if issued.expires_in is None else issued.expires_in)
    _tokens[sender.slug, grant] = time.monotonic() + lifetime * 0.8, issued.access_token
    return issued.access_token
