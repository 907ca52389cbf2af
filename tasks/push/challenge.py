"""Proof that whoever runs a URL wants this caller's notifications."""

import secrets

from a2a_platform.protocol import json
from a2a_platform.protocol import webhooks as wire
from a2a_platform.protocol.errors import InvalidParams, QuotaExceeded
from tasks.push import calls
from tasks.push.pacing import Rate
from tasks.push.senders import Sender

_rate = Rate("challenges")


async def prove(sender: Sender, receiver: calls.Receiver, field: str) -> None:
    """The answer is a hash of the challenge, so that a server which merely echoes cannot pass."""
    if await _rate.admit(sender, receiver.url):
        raise QuotaExceeded("Too many challenges to this host.", headers={"Retry-After": "1"})
    challenge = secrets.token_urlsafe(32)
    body = json.dumps({"challenge": challenge}).encode()
    answer = await calls.post(sender, receiver, "", f"challenge_{secrets.token_hex(16)}", body)
    if answer.status != 200 or answer.body.strip() != wire.sha256(challenge.encode()).encode():
        # One wording for every failure, or this would tell a stranger which hosts and ports are alive.
        raise InvalidParams(
            field,
            'The receiver did not answer the ownership challenge. To a POST of {"challenge": text} it must answer '
            "200, with the SHA-256 of the text in hex as the body.",
        )
