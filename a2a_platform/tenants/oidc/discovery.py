"""What a provider publishes about itself, and checking the tokens that it signs."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Coroutine
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

import jwt

from a2a_platform import outbound

R = TypeVar("R")

TIMEOUT_SECONDS = 5
_FRESH_SECONDS = 300
# While the provider is down, its last keys serve for this long.
_STALE_SECONDS = 3600
# Neither unknown key ids nor an outage make us ask more often than this.
_PAUSE_SECONDS = 2
_MAX_WAITING_THREADS = 3
_CLOCK_SKEW_SECONDS = 30
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]


class ProviderError(Exception):
    """The provider is away, or answered wrongly. The message is for the people who set it up."""


class BadToken(Exception):
    pass


@dataclass(frozen=True)
class Published:
    document: dict[str, Any]
    keys: list[jwt.PyJWK]
    fetched_at: float


class Issuer:
    """One provider, as one tenant reaches it."""

    def __init__(self, tenant_slug: str, url: str) -> None:
        self.tenant_slug, self.url = tenant_slug, url
        self._published: Published | None = None
        self._asked_at = -float("inf")
        self._problem = ""
        self._fetching: dict[asyncio.AbstractEventLoop, asyncio.Task[None]] = {}

    async def published(self, *, max_age: float = _FRESH_SECONDS) -> Published:
        now = time.monotonic()
        if self._age(now) > max_age and now - self._asked_at > _PAUSE_SECONDS:
            loop = asyncio.get_running_loop()
            if loop not in self._fetching:
                self._fetching[loop] = loop.create_task(self._refresh())
                self._fetching[loop].add_done_callback(lambda _: self._fetching.pop(loop))
            await asyncio.shield(self._fetching[loop])
        if self._published is None or self._age(now) > _STALE_SECONDS:
            raise ProviderError(self._problem)
        return self._published

    async def verify(self, token: str, audience: str) -> dict[str, Any]:
        """The claims of a token that this provider signed for `audience`."""
        kid = _key_id(token)
        for max_age in (_FRESH_SECONDS, 0):
            keys = (await self.published(max_age=max_age)).keys
            if matching := [key for key in keys if kid in (key.key_id, None)]:
                claims = _verified(token, matching[0], self.url, audience)
                if claims["exp"] > time.time():
                    return claims
                break
        raise BadToken("The token has expired, or its key is unknown.")

    async def call(self, method: str, url: Any, **options: Any) -> dict[str, Any]:
        try:
            answer = await outbound.fetch(method, str(url), tenant=self.tenant_slug, timeout=TIMEOUT_SECONDS, **options)
            body = answer.json() if answer.ok else None
        except outbound.OutboundError as error:
            raise ProviderError(str(error)) from None
        except ValueError:
            body = None
        if not isinstance(body, dict):
            raise ProviderError(f"{url} answered with status {answer.status}, not with a JSON object.")
        return body

    async def fetch(self) -> Published:
        document = await self.call("GET", f"{self.url.rstrip('/')}/.well-known/openid-configuration")
        if document.get("issuer") != self.url:
            raise ProviderError(f"The provider calls itself {str(document.get('issuer'))[:500]!r}.")
        if "jwks_uri" not in document:
            raise ProviderError("The provider's configuration has no jwks_uri.")
        key_set = await self.call("GET", document["jwks_uri"])
        try:
            keys = jwt.PyJWKSet.from_dict(key_set).keys
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError, LookupError):
            raise ProviderError("The provider's key set holds no usable key.") from None
        return Published(document, [key for key in keys if key.public_key_use != "enc"], time.monotonic())

    async def _refresh(self) -> None:
        try:
            self._published = await self.fetch()
        except ProviderError as error:
            self._problem = str(error)
        self._asked_at = time.monotonic()

    def _age(self, now: float) -> float:
        return now - self._published.fetched_at if self._published else float("inf")


issuer = lru_cache(10_000)(Issuer)

_waiting: Counter[str] = Counter()
_waiting_lock = threading.Lock()


def wait_for(tenant_slug: str, work: Coroutine[Any, Any, R]) -> R:
    """For views. A slow provider may hold only a few of the threads that all tenants share."""
    with _waiting_lock:
        if _waiting[tenant_slug] >= _MAX_WAITING_THREADS:
            work.close()
            raise ProviderError("The provider is slow to answer. Try again in a moment.")
        _waiting[tenant_slug] += 1
    try:
        return asyncio.run(work)
    finally:
        with _waiting_lock:
            _waiting[tenant_slug] -= 1


@lru_cache(4096)
def _key_id(token: str) -> str | None:
    try:
        return jwt.get_unverified_header(token).get("kid")
    except (jwt.PyJWTError, ValueError, RecursionError):
        raise BadToken("This is not a JWT.") from None


@lru_cache(4096)
def _verified(token: str, key: jwt.PyJWK, issuer_url: str, audience: str) -> dict[str, Any]:
    try:
        claims = jwt.decode(
            token,
            key,
            _ALGORITHMS,
            issuer=issuer_url,
            audience=audience,
            leeway=_CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "sub"]},
        )
    # A time that is a list or an object is a TypeError.
    except (jwt.PyJWTError, TypeError, ValueError, OverflowError) as error:
        raise BadToken(str(error)) from None
    if not (0 < len(claims["sub"]) <= 255 and claims["sub"].isprintable()):
        raise BadToken("The subject must be 1 to 255 printable characters.")
    return {**claims, "exp": int(claims["exp"])}
