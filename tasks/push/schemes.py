"""How a call proves itself to its receiver: one class for each value of `authentication.scheme`."""

import asyncio
import base64
import re
import secrets
import ssl
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, TypeVar

import jwt
from pydantic import ConfigDict, ValidationError

from a2a_platform import outbound
from a2a_platform.outbound.tls import client_context
from a2a_platform.protocol import webhooks as wire
from a2a_platform.protocol.base import WireModel
from a2a_platform.protocol.errors import violations
from a2a_platform.protocol.requests import Required
from a2a_platform.tenants.keys import signing_key
from tasks.push import oauth
from tasks.push.senders import Sender, certificates, clients, listed

Model = TypeVar("Model", bound=WireModel)

_HEADER_VALUE = re.compile(r"[!-~]([ -~]*[!-~])?")


@dataclass(frozen=True, slots=True)
class Letter:
    """One attempt at a call: all that a scheme may sign."""

    sender: Sender
    url: str
    subject: str
    client_pk: int | None
    task_id: str
    event_id: str
    timestamp: int
    body: bytes


def header_value(text: str) -> str:
    if not _HEADER_VALUE.fullmatch(text):
        raise ValueError("Must be printable ASCII, not empty and with no space at either end, to travel in a header")
    return text


def _from_json(model: type[Model], credentials: str) -> Model:
    try:
        return model.model_validate_json(credentials)
    except ValidationError as error:
        raise ValueError("; ".join(f"{name}: {problem}" for name, problem in violations(error))) from None


class Scheme:
    """The constructor takes the config's `credentials`, and raises ValueError without quoting them."""

    name: ClassVar[str]

    def __init__(self, credentials: str) -> None:
        self._headers: dict[str, str] = {}

    @property
    def other_urls(self) -> list[str]:
        """What it calls besides the webhook."""
        return []

    def check(self, sender: Sender, host: str) -> None:
        """Raise Forbidden if the tenant's settings rule out this scheme for this host."""

    async def headers(self, letter: Letter) -> dict[str, str]:
        return self._headers

    async def tls(self, sender: Sender) -> ssl.SSLContext | None:
        return None

    def rejected(self, sender: Sender) -> None:
        """The receiver answered 401."""


@lru_cache(maxsize=4096)
def _jwt_key(private_key: Any) -> jwt.Key:
    return jwt.Key.load(private_key, "ES256")


class Bearer(Scheme):
    """The given token or, without one, a JWT under the tenant's key."""

    name = "Bearer"

    def __init__(self, credentials: str) -> None:
        self._token = credentials and header_value(credentials)

    async def headers(self, letter: Letter) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._token or await self._jwt(letter)}"}

    async def _jwt(self, letter: Letter) -> str:
        key = await signing_key(letter.sender.id)
        client = await clients.get(letter.client_pk) if letter.client_pk else None
        claims = {
            "iss": letter.sender.issuer,
            "aud": (client and client.audience) or letter.url,
            "sub": letter.subject,
            "iat": letter.timestamp,
            "exp": letter.timestamp + wire.TOKEN_SECONDS,
            "jti": secrets.token_hex(16),
            "taskId": letter.task_id,
            "eventId": letter.event_id,
            wire.BODY_HASH_CLAIM: wire.sha256(letter.body),
        }
        return jwt.encode(claims, _jwt_key(key.private_key), "ES256", {"kid": key.kid}, sort_headers=False)


class Basic(Scheme):
    name = "Basic"

    def __init__(self, credentials: str) -> None:
        # Base64 has no colon, so the two forms cannot be mistaken for each other.
        encoded = base64.b64encode(credentials.encode()).decode() if ":" in credentials else credentials
        if not re.fullmatch(r"[A-Za-z0-9+/]+={0,2}", encoded):
            raise ValueError("Must be user:password, as it is or in base64")
        self._headers = {"Authorization": f"Basic {encoded}"}


class _NamedKey(WireModel):
    model_config = ConfigDict(extra="forbid")

    header: Required
    key: Required


class ApiKey(Scheme):
    name = "ApiKey"
    # Headers that steer HTTP, a proxy or a cloud's metadata service, or that are ours. Many servers read _ as -.
    _RESERVED = re.compile(
        r"host|connection|keep-alive|te|trailer|upgrade|expect|cookie|forwarded|via|user-agent|x-real-ip"
        r"|(content|transfer|accept|proxy|webhook|trace|metadata|x-forwarded|x-a2a|x-http-method).*",
        re.IGNORECASE,
    )

    def __init__(self, credentials: str) -> None:
        header, key = "X-API-Key", credentials
        if credentials.startswith("{"):
            named = _from_json(_NamedKey, credentials)
            header, key = named.header, named.key
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", header) or self._RESERVED.fullmatch(header.replace("_", "-")):
            raise ValueError("header: A key cannot be sent under that name")
        self._headers = {header: header_value(key)}


class Hmac(Scheme):
    name = "HMAC"

    def __init__(self, credentials: str) -> None:
        self._key = wire.hmac_key(credentials)

    async def headers(self, letter: Letter) -> dict[str, str]:
        signature = wire.hmac_signature(self._key, letter.event_id, str(letter.timestamp), letter.body)
        return {wire.SIGNATURE_HEADER: signature}


class MutualTls(Bearer):
    """The certificate speaks for the whole tenant, so the JWT goes along to say whose task it is."""

    name = "mTLS"

    def __init__(self, credentials: str) -> None:
        if credentials:
            raise ValueError("mTLS takes none: it uses the tenant's certificate")
        super().__init__("")

    def check(self, sender: Sender, host: str) -> None:
        if not listed(host, sender.certificate_hosts):
            raise outbound.Forbidden(f"The tenant has no client certificate that {host} may see.")

    async def tls(self, sender: Sender) -> ssl.SSLContext:
        pair = await certificates.get(sender.id)
        if pair is None:
            raise outbound.Forbidden("The tenant has no client certificate.")
        return await asyncio.to_thread(client_context, *pair)


class OAuth2(Scheme):
    name = "OAuth2"

    def __init__(self, credentials: str) -> None:
        self._grant = _from_json(oauth.Grant, credentials)

    @property
    def other_urls(self) -> list[str]:
        return [self._grant.token_url]

    async def headers(self, letter: Letter) -> dict[str, str]:
        return {"Authorization": f"Bearer {await oauth.access_token(letter.sender, self._grant)}"}

    def rejected(self, sender: Sender) -> None:
        oauth.forget(sender, self._grant)


# HTTP's scheme names are case-insensitive.
SCHEMES: dict[str, type[Scheme]] = {
    kind.name.lower(): kind for kind in (Bearer, Basic, ApiKey, Hmac, MutualTls, OAuth2)
}
