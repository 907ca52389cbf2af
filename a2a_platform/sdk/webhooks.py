"""For a webhook's receiver: prove that a call is the platform's, is meant for you, and is new.

verifier = Verifier(issuer="https://agents.example/a2a/acme", audience=MY_URL, subject=MY_CLIENT_ID)
answer = await verifier.ahandle(request.headers, await request.read(), on_notification)
return Response(answer.body, status=answer.status)
"""

import asyncio
import hmac
import threading
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import jwt

from a2a_platform.protocol import json
from a2a_platform.protocol import webhooks as wire
from a2a_platform.protocol.types import StreamResponse

_CLOCK_SKEW = 30
_REQUIRED_CLAIMS = ["iss", "aud", "sub", "iat", "exp", "jti", "eventId", wire.BODY_HASH_CLAIM]


class Refused(Exception):
    """`status` is the HTTP status to answer with."""

    status = 401


class Replayed(Refused):
    """Genuine, but handled before. It is acknowledged, or the platform would keep sending it."""

    status = 200


class TryLater(Refused):
    status = 503


class Answer(NamedTuple):
    status: int
    body: bytes = b""


@dataclass(frozen=True)
class Notification:
    """`id` is the same on every retry. `claims` is empty under HMAC."""

    id: str
    task_id: str
    payload: dict[str, Any]
    claims: dict[str, Any]

    @property
    def event(self) -> StreamResponse:
        return StreamResponse.model_validate(self.payload)


class Seen(Protocol):
    """The ids that were handled. A receiver with several processes needs one that they share."""

    def __contains__(self, event_id: str, /) -> bool: ...
    def add(self, event_id: str, /) -> None: ...


class _RecentIds:
    """Keeps the newest 100,000, and beyond those every id whose call is still young enough to be replayed."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._ids: OrderedDict[str, float] = OrderedDict()

    def __contains__(self, event_id: str) -> bool:
        return event_id in self._ids

    def add(self, event_id: str) -> None:
        now = self._ids[event_id] = time.monotonic()
        while len(self._ids) > 100_000 and next(iter(self._ids.values())) < now - self._seconds:
            self._ids.popitem(last=False)


class _Keys:
    def __init__(self, url: str, seconds: float) -> None:
        self._client = jwt.PyJWKClient(url, cache_jwk_set=False, timeout=5)
        self._seconds = seconds
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched = self._tried = float("-inf")
        self._lock = threading.Lock()

    def get(self, kid: str | None) -> jwt.PyJWK:
        if kid not in self._keys or self._stale():
            self._refresh()
        if self._stale():
            raise TryLater("The issuer's keys could not be fetched.")
        if key := self._keys.get(kid):
            return key
        raise Refused("The signing key is not one of the issuer's.")

    def _stale(self) -> bool:
        return time.monotonic() - self._fetched > self._seconds

    def _refresh(self) -> None:
        with self._lock:
            # Anyone can send an unknown `kid`, so that must not buy a fetch each time.
            if time.monotonic() - self._tried < min(1, self._seconds):
                return
            try:
                self._keys = {key.key_id: key for key in self._client.get_signing_keys()}
                self._fetched = time.monotonic()
            except (jwt.PyJWTError, OSError, ValueError):
                pass
            self._tried = time.monotonic()


class Verifier:
    """Give `issuer`, `audience` and `subject` for the platform's JWTs, or `secret` for HMAC.

    `subject` is your client id, or a test of the claim. Without it, any caller of the tenant could point a task at you.
    `token` is the config's token, or a function from a task's id to it.
    """

    def __init__(
        self,
        *,
        issuer: str = "",
        audience: str = "",
        subject: str | Callable[[str], bool] = "",
        secret: str = "",
        token: str | Callable[[str], str | None] | None = None,
        max_age: float = wire.TOKEN_SECONDS,
        seen: Seen | None = None,
        jwks_url: str = "",
        jwks_seconds: float = 60,
    ) -> None:
        if any((issuer, audience, subject)) if secret else not all((issuer, audience, subject)):
            raise ValueError("Give either issuer, audience and subject (for JWTs), or secret (for HMAC).")
        self._issuer, self._audience, self._subject = issuer.rstrip("/"), audience, subject
        self._secret = wire.hmac_key(secret) if secret else None
        self._keys = None if secret else _Keys(jwks_url or f"{self._issuer}/.well-known/jwks.json", jwks_seconds)
        self._token = token
        self._max_age = max_age
        self._seen = _RecentIds(max_age + _CLOCK_SKEW) if seen is None else seen
        self._handling: set[str] = set()
        self._lock = threading.Lock()

    def handle(self, headers: Mapping[str, str], body: bytes, handler: Callable[[Notification], object]) -> Answer:
        """Call `handler` if the call is genuine and new. If it raises, so does this, and the retry is handled."""
        try:
            notification = self.verify(headers, body)
            if answer := _challenge_answer(notification):
                return answer
            with self._once(notification.id):
                if asyncio.iscoroutine(outcome := handler(notification)):
                    outcome.close()
                    raise TypeError("An async handler needs `ahandle`.")
        except Refused as refusal:
            return Answer(refusal.status, str(refusal).encode())
        return Answer(204)

    async def ahandle(
        self, headers: Mapping[str, str], body: bytes, handler: Callable[[Notification], Awaitable[object]]
    ) -> Answer:
        try:
            notification = await asyncio.to_thread(self.verify, headers, body)
            if answer := _challenge_answer(notification):
                return answer
            with self._once(notification.id):
                await handler(notification)
        except Refused as refusal:
            return Answer(refusal.status, str(refusal).encode())
        return Answer(204)

    def verify(self, headers: Mapping[str, str], body: bytes) -> Notification:
        """Every check, raising Refused, but nothing is marked as handled. Blocks while it fetches keys."""
        headers = {name.lower(): value for name, value in headers.items()}
        event_id = headers.get(wire.ID_HEADER, "")
        claims = {}
        if self._secret:
            self._check_hmac(self._secret, headers, event_id, body)
        elif self._keys:
            claims = self._check_jwt(self._keys, headers, event_id, body)
        payload = json.loads(body)
        task_id = wire.task_id_of(payload)
        # A challenge can come before the task exists, and so before a token can be looked up for it.
        if self._token is not None and (task_id or not callable(self._token)):
            expected = self._token(task_id) if callable(self._token) else self._token
            if not expected or not _same(expected, headers.get(wire.TOKEN_HEADER.lower(), "")):
                raise Refused("The notification token is wrong.")
        if event_id in self._seen:
            raise Replayed("Already handled.")
        return Notification(event_id, task_id, payload, claims)

    def _check_hmac(self, secret: bytes, headers: dict[str, str], event_id: str, body: bytes) -> None:
        timestamp = headers.get(wire.TIMESTAMP_HEADER, "")
        if not (event_id + timestamp).isascii():
            raise Refused("The signature is wrong.")
        expected = wire.hmac_signature(secret, event_id, timestamp, body)
        if not any(_same(expected, given) for given in headers.get(wire.SIGNATURE_HEADER, "").split()):
            raise Refused("The signature is wrong.")
        self._check_age(int(timestamp))

    def _check_jwt(self, keys: _Keys, headers: dict[str, str], event_id: str, body: bytes) -> dict[str, Any]:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.isascii():
            raise Refused("There is no bearer token.")
        try:
            claims: dict[str, Any] = jwt.decode(
                token,
                keys.get(jwt.get_unverified_header(token).get("kid")),
                algorithms=["ES256"],
                issuer=self._issuer,
                audience=self._audience,
                leeway=_CLOCK_SKEW,
                options={"require": _REQUIRED_CLAIMS},
            )
        except jwt.PyJWTError as error:
            raise Refused(f"The token is not valid ({type(error).__name__}).") from None
        if not (self._subject(claims["sub"]) if callable(self._subject) else claims["sub"] == self._subject):
            raise Refused("The task belongs to another caller.")
        if claims[wire.BODY_HASH_CLAIM] != wire.sha256(body) or claims["eventId"] != event_id:
            raise Refused("The body or the id is not the one that was signed.")
        self._check_age(claims["iat"])
        return claims

    def _check_age(self, sent: float) -> None:
        if not -_CLOCK_SKEW <= time.time() - sent <= self._max_age:
            raise Refused("The call is too old, or from the future.")

    @contextmanager
    def _once(self, event_id: str) -> Iterator[None]:
        with self._lock:
            if event_id in self._seen:
                raise Replayed("Already handled.")
            if event_id in self._handling:
                raise TryLater("Still being handled.")
            self._handling.add(event_id)
        try:
            yield
            with self._lock:
                self._seen.add(event_id)
        finally:
            self._handling.discard(event_id)


def _same(expected: str, given: str) -> bool:
    return hmac.compare_digest(expected.encode(), given.encode(errors="replace"))


def _challenge_answer(notification: Notification) -> Answer | None:
    challenge = notification.payload.get("challenge")
    return Answer(200, wire.sha256(challenge.encode()).encode()) if challenge else None
