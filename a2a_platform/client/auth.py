"""Credentials, and the headers that carry them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import httpx2

from a2a_platform.client.errors import ClientError, Denied, Unavailable
from a2a_platform.client.http import Shared, fetch_small
from a2a_platform.protocol import client_credentials
from a2a_platform.protocol.card import AgentCard

_USUAL_KEY_HEADER = "X-API-Key"


@dataclass(frozen=True, repr=False)
class Credentials:
    """Whichever are set are sent. The card says where an API key goes and, by default, who gives tokens."""

    token: str = ""
    api_key: str = ""
    client_id: str = ""
    client_secret: str = ""
    token_url: str = ""
    scope: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    # Where all but `headers` may go, besides `token_url`.
    meant_for: Callable[[httpx2.URL], bool] = lambda url: True

    def __bool__(self) -> bool:
        return bool(self.token or self.api_key or self.client_id or self.headers)


class Authenticator:
    def __init__(self, http: httpx2.AsyncClient, credentials: Credentials) -> None:
        self._http = http
        self.credentials = credentials
        self._granting = Shared()
        self._token = ""
        self._expires = 0.0
        #: The last server that was sent no credentials, because they are not meant for it.
        self.withheld_from = ""

    async def sign(self, request: httpx2.Request, card: AgentCard | None) -> None:
        credentials = self.credentials
        request.headers.update(credentials.headers)
        if not (credentials.api_key or credentials.token or credentials.client_id) or not self._may_go(request.url):
            return
        if credentials.api_key:
            _add_key(request, credentials.api_key, card)
        if token := credentials.token or (credentials.client_id and await self._granted(card)):
            request.headers["Authorization"] = f"Bearer {token}"

    def _may_go(self, url: httpx2.URL) -> bool:
        if not (meant := self.credentials.meant_for(url)):
            self.withheld_from = f"{url.scheme}://{url.netloc.decode()}"
        return meant

    def forget_token(self) -> bool:
        """Whether there was one, so that a new one is worth a try."""
        self._expires = 0
        return bool(self._token)

    async def _granted(self, card: AgentCard | None) -> str:
        if time.monotonic() >= self._expires:
            await self._granting.run(partial(self._grant, self.credentials.token_url or token_url(card)))
        return self._token

    async def _grant(self, url: str) -> None:
        if not url:
            raise Denied("No card names an OAuth token endpoint for client credentials. Give the token URL.")
        credentials = self.credentials
        if not (credentials.token_url or self._may_go(httpx2.URL(url))):
            raise Denied("The card names a token endpoint that the credentials are not meant for.")
        headers, body = client_credentials.request(
            credentials.client_id, credentials.client_secret, scope=credentials.scope
        )
        try:
            request = self._http.build_request("POST", url, headers=headers, content=body, timeout=None)
            grant = await fetch_small(self._http, request)
        except Unavailable:
            raise
        except ClientError as error:
            raise Denied(f"The token endpoint gave no token: {error}") from None
        try:
            self._token, seconds = client_credentials.read(grant)
        except ValueError:
            raise Denied("The token endpoint's answer has no usable access_token.") from None
        self._expires = time.monotonic() + seconds


def token_url(card: AgentCard | None) -> str:
    for scheme in card.security_schemes.values() if card else ():
        if scheme.oauth2_security_scheme and (flow := scheme.oauth2_security_scheme.flows.client_credentials):
            return flow.token_url
    return ""


def _add_key(request: httpx2.Request, key: str, card: AgentCard | None) -> None:
    schemes = (scheme.api_key_security_scheme for scheme in (card.security_schemes.values() if card else ()))
    scheme = next(filter(None, schemes), None)
    if scheme and scheme.location == "query":
        request.url = request.url.copy_set_param(scheme.name, key)
    elif scheme and scheme.location == "cookie":
        request.headers["Cookie"] = f"{scheme.name}={key}"
    else:
        request.headers[scheme.name if scheme else _USUAL_KEY_HEADER] = key
