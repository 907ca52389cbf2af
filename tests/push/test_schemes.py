"""Each scheme, checked at a real receiver by code that is not ours."""

import base64
import hashlib
import json
import ssl
import subprocess
import sys
import time
from urllib.parse import parse_qs

import httpx
import jwt
import pytest
import trustme
from aiohttp import web
from standardwebhooks import Webhook

from tests.harness import ROOT, Caller, eventually
from tests.push.helpers import attempts, auth, configure, create, refusal, send


def bearer(call):
    return call.headers["authorization"].removeprefix("Bearer ")


def claims_of(call, tenant, audience):
    key = jwt.PyJWKClient(f"{tenant.url}/.well-known/jwks.json").get_signing_key_from_jwt(bearer(call))
    return jwt.decode(bearer(call), key, ["ES256"], issuer=tenant.url, audience=audience)


def test_given_credentials_travel_in_their_headers(done, receiver):
    basic = base64.b64encode("zoë:p:w".encode()).decode()
    cases = [
        (auth("Bearer", "abc"), "authorization", "Bearer abc"),
        (auth("Basic", "zoë:p:w"), "authorization", f"Basic {basic}"),
        (auth("basic", basic), "authorization", f"Basic {basic}"),
        (auth("ApiKey", "k1"), "x-api-key", "k1"),
        (auth("ApiKey", '{"header": "X-Hook-Key", "key": "k2"}'), "x-hook-key", "k2"),
    ]
    for number, (config, header, value) in enumerate(cases):
        send(done, f"{receiver.base}/{number}", token="tok", **config)
        for call in receiver.until(path=f"/{number}"):
            assert call.headers[header] == value
            assert call.headers["x-a2a-notification-token"] == "tok"
            assert call.headers["content-type"] == "application/a2a+json"
            assert abs(int(call.headers["webhook-timestamp"]) - time.time()) < 60


@pytest.mark.once
def test_hmac_verifies_with_standardwebhooks(done, receiver):
    secret = "whsec_" + base64.b64encode(bytes(range(32))).decode()
    send(done, receiver.url, **auth("HMAC", secret))
    for call in receiver.until():
        assert Webhook(secret).verify(call.body, call.headers) == call.event
        assert "authorization" not in call.headers


@pytest.mark.once
def test_the_jwt_verifies_with_pyjwt_through_a_rotation_until_its_key_is_revoked(tenant, done, receiver):
    task = send(done, receiver.url + "?a=b#events=status")
    calls = receiver.until()
    claims = [claims_of(call, tenant, receiver.url + "?a=b") for call in calls]
    for call, claim in zip(calls, claims, strict=True):
        assert (claim["sub"], claim["taskId"], claim["eventId"]) == (done.client["clientId"], task["id"], call.id)
        assert claim["request_body_sha256"] == hashlib.sha256(call.body).hexdigest()
        assert claim["exp"] - claim["iat"] == 300
    assert len({claim["jti"] for claim in claims}) == len(calls)

    old_kid = jwt.get_unverified_header(bearer(calls[0]))["kid"]
    assert tenant.api.post("signing-keys/", json={"immediately": True}).is_success
    paths = (f"/{number}" for number in range(1000))

    def signed_with_a_new_key():
        send(done, receiver.base + (path := next(paths)) + "#events=status", **auth("Bearer"))
        call = receiver.until(path=path)[-1]
        assert claims_of(call, tenant, receiver.base + path)
        return jwt.get_unverified_header(bearer(call))["kid"] != old_kid

    eventually(signed_with_a_new_key)
    assert claims_of(calls[0], tenant, receiver.url + "?a=b")
    assert tenant.api.delete(f"signing-keys/{old_kid}/").is_success
    eventually(lambda: old_kid not in httpx.get(f"{tenant.url}/.well-known/jwks.json").text)


@pytest.mark.once
def test_a_client_can_name_another_audience(tenant, done, receiver):
    send(Caller(done.url, tenant.client(done.agent, webhookAudience="urn:portal").headers), receiver.url)
    assert claims_of(receiver.until()[0], tenant, "urn:portal")["aud"] == "urn:portal"


@pytest.mark.once
def test_an_oauth_token_is_fetched_once_and_again_when_it_is_rejected(done, receivers):
    server = receivers(lambda call: web.json_response({"access_token": f"t{len(server.calls)}", "expires_in": 600}))
    receiver = receivers(lambda call: 401 if bearer(call) == "t0" and call.state == "COMPLETED" else 204)
    grant = {"tokenUrl": server.url, "clientId": "me", "clientSecret": "s/t", "scope": "hooks"}
    send(done, receiver.url, **auth("OAuth2", json.dumps(grant)))
    *earlier, last = map(bearer, receiver.until())
    assert (set(earlier), last, len(server.calls)) == ({"t0"}, "t1", 2)
    assert server.calls[0].headers["authorization"] == "Basic " + base64.b64encode(b"me:s%2Ft").decode()
    assert parse_qs(server.calls[0].body.decode()) == {"grant_type": ["client_credentials"], "scope": ["hooks"]}


@pytest.mark.once
def test_mutual_tls_shows_the_tenants_certificate_to_listed_hosts_only(launch, receivers, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", "localhost").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_OPTIONAL
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    receiver, leaf = receivers(tls=context), authority.issue_cert("acme.test")
    tenant = launch({"A2A_OUTBOUND_CA_FILE": str(tmp_path / "ca.pem")}).tenant()
    caller = tenant.caller("tests.handlers.push:done")
    certificate, key = leaf.cert_chain_pems[0].bytes().decode(), leaf.private_key_pem.bytes().decode()

    wrong = {"certificate": certificate, "certificateKey": authority.private_key_pem.bytes().decode()}
    assert "private key" in tenant.api.patch("webhook-settings/", json=wrong).json()["detail"]
    as_saved = "\ufeff" + certificate.replace("\n", "\r\n")
    stored = configure(tenant, certificate=as_saved, certificateKey=key, certificateHosts=["127.0.0.1"])
    assert "PRIVATE" not in str(stored)

    task = send(caller, receiver.url, **auth("mTLS"))
    assert {call.certificate["subjectAltName"] for call in receiver.until()} == {(("DNS", "acme.test"),)}
    create(caller, task, receiver.base + "/plain")
    assert receiver.until(path="/plain")[0].certificate is None
    unlisted = receiver.url.replace("127.0.0.1", "localhost")
    assert refusal(send, caller, unlisted, **auth("mTLS"))["code"] == -32602


@pytest.mark.once
def test_a_failing_token_endpoint_is_named_in_the_attempt(tenant, done, receivers):
    server, receiver = receivers(lambda call: 403), receivers()
    grant = {"tokenUrl": server.url, "clientId": "me", "clientSecret": "s", "authMethod": "client_secret_post"}
    task = send(done, receiver.url, **auth("OAuth2", json.dumps(grant)))
    attempt = eventually(lambda: attempts(tenant, task))[0]
    assert (attempt["outcome"], attempt["error"]) == ("retrying", "The token endpoint answered with HTTP 403.")
    assert parse_qs(server.calls[0].body.decode())["client_secret"] == ["s"]
    assert receiver.calls == []


@pytest.mark.once
def test_the_example_receiver(done):
    env = {"A2A_CLIENT_ID": done.client["clientId"], "A2A_API_KEY": done.client["apiKey"], "PYTHONPATH": str(ROOT)}
    command = [sys.executable, ROOT / "examples/webhook_receiver.py", done.url, "hi"]
    assert subprocess.check_output(command, env=env, text=True, timeout=60) == "TASK_STATE_COMPLETED: done\n"
