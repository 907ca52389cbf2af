"""A2A's operations over whichever binding an agent's card offers. Parameters and results are 1.0 wire forms."""

import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from urllib.parse import quote

import httpx2

from a2a_platform.client.auth import Authenticator, Credentials, token_url
from a2a_platform.client.discovery import choose_interface, fetch_card
from a2a_platform.client.errors import ClientError, own_errors
from a2a_platform.client.http import Shared, read_object
from a2a_platform.protocol import json, v03
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.card import AgentCard

CARD_SECONDS = 300
_MAX_EVENT_BYTES = 64 * 1024 * 1024
# An agent that ignores `returnImmediately`, or sends no heartbeats, is silent for as long as it works.
_PATIENT = httpx2.Timeout(600, connect=10)
_PROMPT = httpx2.Timeout(30, connect=10)
_STREAMS = ("SendStreamingMessage", "SubscribeToTask")
_REST = {
    "SendMessage": ("POST", "message:send"),
    "SendStreamingMessage": ("POST", "message:stream"),
    "GetTask": ("GET", "tasks/{id}"),
    "ListTasks": ("GET", "tasks"),
    "CancelTask": ("POST", "tasks/{id}:cancel"),
    "SubscribeToTask": ("POST", "tasks/{id}:subscribe"),
}


class Client:
    """One agent. Many tasks may share it, on one event loop. Every failure is a ClientError."""

    card: AgentCard
    #: "jsonrpc", "rest" or "0.3".
    binding: str
    endpoint: httpx2.URL

    def __init__(
        self, http: httpx2.AsyncClient, url: str, credentials: Credentials, *, binding: str = "", endpoint: str = ""
    ) -> None:
        """`binding` narrows the choice among the card's interfaces, and `endpoint` replaces the chosen one's URL."""
        self._http = http
        self._url = url
        self._wanted = binding, endpoint
        self._auth = Authenticator(http, credentials)
        self._reading = Shared()
        self._tenant = ""
        self._card_expires: float | None = None

    @property
    def withheld_from(self) -> str:
        return self._auth.withheld_from

    async def connect(self) -> None:
        """Read the card, unless that was done lately. If it cannot be read again, the last one serves."""
        if self._card_expires is None:
            await self._reading.run(self._read_card)
        elif time.monotonic() >= self._card_expires:
            self._card_expires = time.monotonic() + CARD_SECONDS
            with suppress(ClientError):
                await self._read_card()

    async def _read_card(self) -> None:
        with own_errors():
            self._adopt(await fetch_card(self._http, self._url, self._auth))
        self._card_expires = time.monotonic() + CARD_SECONDS

    def _adopt(self, card: AgentCard) -> None:
        binding, interface = choose_interface(card, self._wanted[0])
        given, credentials = httpx2.URL(self._url), self._auth.credentials
        endpoint = given.join(self._wanted[1] or interface.url)
        named_by_card = [] if self._wanted[1] else [str(endpoint)]
        if credentials.client_id and not credentials.token_url:
            named_by_card.append(token_url(card))
        if credentials and given.scheme == "https" and any(httpx2.URL(url).scheme == "http" for url in named_by_card):
            raise ClientError("The card came over HTTPS, but would have the credentials sent over plain HTTP.")
        self.card, self.binding, self.endpoint, self._tenant = card, binding, endpoint, interface.tenant

    async def call(self, method: str, params: Struct) -> Struct:
        async with aclosing(self.results(method, params)) as results:
            async for _, result in results:
                return result
        raise ClientError("The agent's answer was empty.")

    async def results(
        self, method: str, params: Struct, *, extensions: Sequence[str] = (), after: str = ""
    ) -> AsyncGenerator[tuple[str, Struct], None]:
        """A stream's events with their ids, if they have any; or any other operation's one result."""
        await self.connect()
        binding = self.binding
        headers = {"Accept": "text/event-stream" if method in _STREAMS else "application/json"}
        if extensions:
            headers["X-A2A-Extensions" if binding == "0.3" else "A2A-Extensions"] = ",".join(extensions)
        if after:
            headers["Last-Event-ID"] = after
        with own_errors():
            async with aclosing(await self._send(self._request(method, params, headers))) as response:
                if response.is_success and response.headers.get("content-type", "").startswith("text/event-stream"):
                    async for event in httpx2.EventSource(response, _MAX_EVENT_BYTES):
                        if event.data:
                            yield event.id, _result(binding, method, read_object(response, event.data))
                else:
                    yield "", _result(binding, method, read_object(response, await response.aread()))

    async def download(self, url: str) -> AsyncGenerator[bytes, None]:
        """A file that the agent itself serves, which may need the same credentials."""
        with own_errors():
            if not self.serves(url):
                raise ClientError("The file is on another server than the agent.")
            async with aclosing(await self._send(self._http.build_request("GET", url, timeout=_PROMPT))) as response:
                if not response.is_success:
                    read_object(response, await response.aread())
                async for piece in response.aiter_bytes():
                    yield piece

    def serves(self, url: str) -> bool:
        return url.startswith(f"{self.endpoint.scheme}://{self.endpoint.netloc.decode()}/")

    def _request(self, method: str, params: Struct, headers: dict[str, str]) -> httpx2.Request:
        verb, url, body = "POST", self.endpoint, None
        if self.binding == "rest":
            verb, path = _REST[method]
            path = path.format(id=quote(params.get("id", ""), safe=""))
            prefix = url.path.rstrip("/") + (f"/{quote(self._tenant, safe='')}" if self._tenant else "")
            url = url.copy_with(path=f"{prefix}/{path}")
            if verb == "GET":
                url = url.copy_merge_params({name: value for name, value in params.items() if name != "id"})
            else:
                body = params
        else:
            params = {**params, "tenant": self._tenant} if self._tenant else params
            name, params = v03.write_params(method, params) if self.binding == "0.3" else (method, params)
            body = {"jsonrpc": "2.0", "id": 1, "method": name, "params": params}
        headers["A2A-Version"] = "0.3" if self.binding == "0.3" else "1.0"
        if body is not None:
            headers["Content-Type"] = "application/json"
        return self._http.build_request(
            verb,
            url,
            headers=headers,
            content=None if body is None else json.dumps(body),
            timeout=_PATIENT if method == "SendMessage" or method in _STREAMS else _PROMPT,
        )

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        await self._auth.sign(request, self.card)
        response = await self._http.send(request, stream=True)
        if response.status_code == 401 and self._auth.forget_token():
            await response.aclose()
            await self._auth.sign(request, self.card)
            response = await self._http.send(request, stream=True)
        return response


def _result(binding: str, method: str, body: Struct) -> Struct:
    result = body if binding == "rest" else body.get("result")
    if not isinstance(result, dict):
        raise ClientError("The agent's answer is not a JSON-RPC result.")
    if binding != "0.3":
        return result
    event = v03.read_event(result)
    return event.get("task", {}) if method in ("GetTask", "CancelTask") else event
