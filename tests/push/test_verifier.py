"""The verifier against calls made with plain PyJWT and standardwebhooks, so that each can be wrong in one way."""

import asyncio
import base64
import hashlib
import json
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from standardwebhooks import Webhook

from a2a_platform.sdk.webhooks import Refused, Replayed, Verifier

pytestmark = pytest.mark.once

URL = "https://receiver.test/hook"
SECRET = "whsec_" + base64.b64encode(b"s" * 32).decode()
STATUS = {"taskId": "t1", "contextId": "c", "status": {"state": "TASK_STATE_COMPLETED"}}
BODY = json.dumps({"statusUpdate": STATUS}).encode()


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


class Issuer(HTTPServer):
    def __init__(self):
        self.keys, self.fetches, self.down = {"k1": new_key()}, 0, False
        super().__init__(("127.0.0.1", 0), KeysHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/a2a/acme"

    def sign(self, body=BODY, event_id="e1", kid="k1", key=None, algorithm="ES256", age=0, **changes):
        now = int(time.time()) - age
        claims = {"iss": self.url, "aud": URL, "sub": "me", "iat": now, "exp": now + 300, "jti": "j", "taskId": "t1"}
        claims |= {"eventId": event_id, "request_body_sha256": hashlib.sha256(body).hexdigest(), **changes}
        key = None if algorithm == "none" else jwt.Key.load(key or self.keys[kid], algorithm)
        token = jwt.encode({k: v for k, v in claims.items() if v}, key, algorithm, {"kid": kid})
        return {"Authorization": f"Bearer {token}", "Webhook-Id": event_id, "X-A2A-Notification-Token": "tok"}

    def verifier(self, **options):
        return Verifier(**{"issuer": self.url, "audience": URL, "subject": "me", "token": "tok", **options})


class KeysHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.fetches += 1
        export = jwt.algorithms.ECAlgorithm.to_jwk
        keys = [{**export(key.public_key(), as_dict=True), "kid": kid} for kid, key in self.server.keys.items()]
        self.send_response(500 if self.server.down else 200)
        self.end_headers()
        self.wfile.write(json.dumps({"keys": keys}).encode())


@pytest.fixture
def issuer():
    with Issuer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def hmac_headers(secret=SECRET, age=0):
    moment = datetime.now(UTC) - timedelta(seconds=age)
    signature = Webhook(secret).sign("e1", moment, BODY.decode())
    return {"webhook-id": "e1", "webhook-timestamp": str(int(moment.timestamp())), "webhook-signature": signature}


WRONG_CALLS = {
    "forged with another key": lambda i: (i.sign(key=new_key()), BODY),
    "forged with an unknown key": lambda i: (i.sign(key=new_key(), kid="k9"), BODY),
    "unsigned": lambda i: (i.sign(algorithm="none"), BODY),
    "signed symmetrically": lambda i: (i.sign(algorithm="HS256", key="k" * 32), BODY),
    "without a token": lambda i: ({"Webhook-Id": "e1"}, BODY),
    "with rubbish for a token": lambda i: ({**i.sign(), "Authorization": "Bearer \udcff.a.b"}, BODY),
    "with a header nested too deeply": lambda i: (
        {**i.sign(), "Authorization": f"Bearer {base64.urlsafe_b64encode(b'[' * 6000).decode()}.e30.e30"},
        BODY,
    ),
    "altered body": lambda i: (i.sign(), BODY.replace(b"COMPLETED", b"FAILED")),
    "altered id": lambda i: ({**i.sign(), "Webhook-Id": "e2"}, BODY),
    "without a body hash": lambda i: (i.sign(request_body_sha256=None), BODY),
    "expired": lambda i: (i.sign(age=400), BODY),
    "stale but unexpired": lambda i: (i.sign(age=400, exp=int(time.time()) + 999), BODY),
    "from the future": lambda i: (i.sign(age=-400), BODY),
    "for another receiver": lambda i: (i.sign(aud=URL + "2"), BODY),
    "from another tenant": lambda i: (i.sign(iss=i.url + "2"), BODY),
    "another caller's": lambda i: (i.sign(sub="someone"), BODY),
    "wrong notification token": lambda i: ({**i.sign(), "X-A2A-Notification-Token": "tök"}, BODY),
}


@pytest.mark.parametrize("fault", WRONG_CALLS)
def test_a_wrong_call_is_refused_and_does_not_shadow_the_right_one(issuer, fault):
    verifier, handled = issuer.verifier(), []
    assert verifier.handle(*WRONG_CALLS[fault](issuer), handled.append).status == 401
    assert handled == []
    assert verifier.handle(issuer.sign(), BODY, handled.append).status == 204
    assert [(n.id, n.task_id, n.event.status_update.context_id) for n in handled] == [("e1", "t1", "c")]


def test_hmac_calls():
    verifier = Verifier(secret=SECRET)
    for headers, body in [
        (hmac_headers("whsec_" + base64.b64encode(b"x" * 32).decode()), BODY),
        (hmac_headers(), BODY + b" "),
        ({**hmac_headers(), "webhook-id": "e2"}, BODY),
        ({**hmac_headers(age=400), "webhook-timestamp": str(int(time.time()))}, BODY),
        (hmac_headers(age=400), BODY),
        ({}, BODY),
    ]:
        with pytest.raises(Refused):
            verifier.verify(headers, body)
    assert verifier.handle(hmac_headers(), BODY, lambda _: None).status == 204
    with pytest.raises(Replayed):
        verifier.verify(hmac_headers(), BODY)


async def test_an_id_counts_as_seen_only_once_it_was_handled(issuer):
    verifier, headers = issuer.verifier(), issuer.sign()
    entered, fail, handled = asyncio.Event(), asyncio.Event(), []

    async def crash(_):
        entered.set()
        await fail.wait()
        raise OSError("disk full")

    async def keep(notification):
        handled.append(notification.id)

    first = asyncio.create_task(verifier.ahandle(headers, BODY, crash))
    await entered.wait()
    assert (await verifier.ahandle(headers, BODY, keep)).status == 503
    fail.set()
    with pytest.raises(OSError, match="disk full"):
        await first
    assert [(await verifier.ahandle(headers, BODY, keep)).status for _ in range(2)] == [204, 200]
    assert handled == ["e1"]


def test_only_the_expected_callers_challenge_is_answered(issuer):
    body, verifier = b'{"challenge":"abc"}', issuer.verifier(token={"t1": "tok"}.get)
    assert verifier.handle(issuer.sign(body), body, pytest.fail) == (200, hashlib.sha256(b"abc").hexdigest().encode())
    assert verifier.handle(issuer.sign(body, sub="someone"), body, pytest.fail).status == 401


def test_keys_are_cached_even_against_unknown_ids(issuer):
    verifier, started = issuer.verifier(), time.monotonic()
    for number in range(20):
        verifier.verify(issuer.sign(), BODY)
        assert verifier.handle(issuer.sign(kid=f"x{number}", key=new_key()), BODY, pytest.fail).status == 401
    assert issuer.fetches <= 1 + time.monotonic() - started


def test_a_revoked_key_stops_working_and_an_outage_asks_for_a_retry(issuer):
    verifier, headers = issuer.verifier(jwks_seconds=0.2), issuer.sign()
    verifier.verify(headers, BODY)

    def answers(status):
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline:
            if verifier.handle(headers, BODY, lambda _: None).status == status:
                return True

    issuer.down = True
    assert answers(503)
    issuer.keys, issuer.down = {"k2": new_key()}, False
    assert answers(401)


@pytest.mark.parametrize("options", [{}, {"issuer": URL, "audience": URL}, {"secret": SECRET, "subject": "me"}])
def test_a_verifier_that_would_skip_a_check_cannot_be_made(options):
    with pytest.raises(ValueError, match="Give either"):
        Verifier(**options)
