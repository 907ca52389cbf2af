"""One HTTP call to a receiver."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from a2a_platform import outbound
from a2a_platform.protocol import json
from a2a_platform.protocol import webhooks as wire
from a2a_platform.tenants.vault import Unreadable
from tasks.push.schemes import SCHEMES, Letter, MutualTls, Scheme
from tasks.push.senders import Sender

TIMEOUT_SECONDS = 10
_MAX_ANSWER_BYTES = 65536
_BODY_SECONDS = 1


def without_query(url: str) -> str:
    return url.partition("#")[0].partition("?")[0]


@dataclass(frozen=True, slots=True)
class Receiver:
    """Where a config's calls go, and in whose name. `url` has no fragment."""

    url: str
    scheme: Scheme
    token: str
    subject: str
    client_pk: int | None
    version: str

    @classmethod
    def of(
        cls, url: str, scheme: str, secrets: str | None, owner: str, client_pk: int | None, version: str
    ) -> "Receiver":
        """From the columns of a PushConfig."""
        token, credentials = json.loads(secrets) if secrets else ("", "")
        kind = SCHEMES[scheme.lower() or "bearer"]
        return cls(url.partition("#")[0], kind(credentials), token, owner or "anonymous", client_pk, version)

    def check(self, sender: Sender) -> None:
        """The tenant's rules, which can change after registration and so are applied to every call."""
        for url in (self.url, *self.scheme.other_urls):
            host = outbound.check_url(url, sender.slug).raw_host or ""
            if not sender.allows(host):
                raise outbound.Forbidden(f"{host} is not among this tenant's webhook domains.")
        target = outbound.check_url(self.url, sender.slug)
        if isinstance(self.scheme, MutualTls) and target.scheme != "https":
            raise outbound.Forbidden("mTLS needs an https:// URL.")
        self.scheme.check(sender, target.raw_host or "")


@dataclass(frozen=True, slots=True)
class Answer:
    """Without a `status`, `error` says why there was none."""

    seconds: float
    status: int | None = None
    error: str = ""
    retry_after: str = ""
    body: bytes = b""

    @property
    def ok(self) -> bool:
        return 200 <= (self.status or 0) < 300


async def post(
    sender: Sender, receiver: Receiver, task_id: str, event_id: str, body: bytes, extra: dict[str, str] | None = None
) -> Answer:
    started = time.monotonic()
    letter = Letter(
        sender, receiver.url, receiver.subject, receiver.client_pk, task_id, event_id, int(time.time()), body
    )
    headers = {
        "Content-Type": "application/json" if receiver.version == "0.3" else "application/a2a+json",
        wire.ID_HEADER: event_id,
        wire.TIMESTAMP_HEADER: str(letter.timestamp),
        **(extra or {}),
    }
    if receiver.token:
        headers[wire.TOKEN_HEADER] = receiver.token
    try:
        receiver.check(sender)
        async with asyncio.timeout(TIMEOUT_SECONDS):
            headers |= await receiver.scheme.headers(letter)
            async with outbound.stream(
                "POST",
                receiver.url,
                tenant=sender.slug,
                headers=headers,
                body=body,
                timeout=None,
                max_bytes=_MAX_ANSWER_BYTES,
                tls=await receiver.scheme.tls(sender),
            ) as response:
                content = b""
                # The status is the answer. The body is read only for a challenge, and to keep the connection.
                with suppress(outbound.OutboundError, TimeoutError):
                    async with asyncio.timeout(_BODY_SECONDS):
                        content = await response.read()
    except TimeoutError:
        return Answer(time.monotonic() - started, error=f"No answer within {TIMEOUT_SECONDS} s.")
    except (outbound.OutboundError, Unreadable) as error:
        return Answer(time.monotonic() - started, error=str(error))
    if response.status == 401:
        receiver.scheme.rejected(sender)
    return Answer(time.monotonic() - started, response.status, "", response.headers.get("Retry-After", ""), content)
