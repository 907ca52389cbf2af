"""Client credentials and API keys, at a real agent."""

import asyncio

import pytest

from a2a_platform.protocol.errors import PermissionDenied, Unauthenticated
from a2a_platform.tenants import callers, grants
from a2a_platform.tenants.models import AccessToken, AuditEntry, Client, Credential, ManagementKey
from tests.harness import Caller
from tests.tenants.people import ECHO, bearer, list_tasks, row, send, token_request


def token(platform, client, **form):
    return bearer(token_request(platform, client, **form).json()["access_token"])


def test_a_token_and_an_api_key_are_the_same_caller(platform, tenant, agent):
    client = tenant.client(agent)
    task = send(platform, agent, token(platform, client)).json()["task"]

    for headers in (client.headers, bearer(client["apiKey"])):
        assert [found["id"] for found in list_tasks(platform, agent, headers).json()["tasks"]] == [task["id"]]
    assert list_tasks(platform, agent, tenant.client(agent).headers).json()["tasks"] == []


def test_no_secret_is_stored_or_shown_again(platform, tenant, agent):
    client = tenant.client(agent)
    access_token = token_request(platform, client).json()["access_token"]

    stored = [list(model.objects.values()) for model in (Client, Credential, AccessToken, ManagementKey, AuditEntry)]
    everything = f"{stored} {tenant.api.get('clients/').text}"
    for secret in (client["clientSecret"], client["apiKey"], access_token, tenant.key):
        assert secret not in everything


def test_refusals_say_how_to_authenticate(platform, tenant, agent):
    stranger = platform.tenant().client("*")
    reader = tenant.client(agent, scopes=["read"])

    missing = send(platform, agent, {})
    assert (missing.status_code, missing.headers["www-authenticate"]) == (401, f'Bearer realm="{platform.url}"')
    wrong = (bearer("nonsense"), bearer("a.b.c"), bearer(reader["clientSecret"]), bearer(tenant.key), stranger.headers)
    refusals = [send(platform, agent, headers) for headers in wrong]
    assert {refusal.status_code for refusal in refusals} == {401}
    assert len({(refusal.text, refusal.headers["www-authenticate"]) for refusal in refusals}) == 1
    assert 'error="invalid_token"' in refusals[0].headers["www-authenticate"]

    unscoped, ungranted = send(platform, agent, reader.headers), send(platform, agent, tenant.client().headers)
    assert (unscoped.status_code, ungranted.status_code) == (403, 403)
    assert 'error="insufficient_scope", scope="send"' in unscoped.headers["www-authenticate"]
    assert list_tasks(platform, agent, reader.headers).status_code == 200


def test_a_new_grant_works_at_once(platform, tenant, agent):
    client = tenant.client()
    headers = token(platform, client)
    assert send(platform, agent, headers).status_code == 403

    tenant.api.patch(f"clients/{client['clientId']}/", json={"agents": [agent.slug]})
    assert send(platform, agent, headers).status_code == 200


def test_a_token_can_only_narrow_its_clients_grants(platform, tenant, agent):
    other, ungranted = tenant.agent(ECHO, f"{agent.slug}-2"), tenant.agent(ECHO)
    client = tenant.client(agent, other, scopes=["send", "read"])

    assert token_request(platform, client, scope="send read push").json()["scope"] == "send read"
    assert token_request(platform, client, scope="push").json()["error"] == "invalid_scope"
    assert send(platform, agent, token(platform, client, scope="read")).status_code == 403
    for_one = token(platform, client, resource=agent.url)
    assert [send(platform, to, for_one).status_code for to in (agent, other)] == [200, 401]
    assert send(platform, ungranted, token(platform, client, resource=ungranted.url)).status_code == 403
    assert token_request(platform, client, resource=f"{tenant.url}x/a").json()["error"] == "invalid_target"


def test_rotation_overlaps_unless_the_secret_leaked(platform, tenant, agent, eventually):
    first = tenant.client(agent)
    rotate = f"clients/{first['clientId']}/rotate/"
    second = tenant.api.post(rotate).json()
    assert [token_request(platform, one).status_code for one in (first, second)] == [200, 200]
    old = [first.headers, bearer(second["apiKey"]), token(platform, second)]
    assert {send(platform, agent, headers).status_code for headers in old} == {200}

    third = tenant.api.post(rotate, json={"overlapSeconds": 0}).json()
    assert [token_request(platform, one).status_code for one in (first, second, third)] == [401, 401, 200]
    eventually(lambda: {list_tasks(platform, agent, headers).status_code for headers in old} == {401}, timeout=5)
    assert tenant.api.get(f"clients/{first['clientId']}/").json()["lastUsedAt"]


@pytest.mark.once
def test_revoking_a_client_closes_its_streams(platform, tenant):
    caller = tenant.caller("tests.handlers.tenants:busy")
    task = caller.start("go")
    with caller.http.stream("GET", f"{caller.url}/tasks/{task['id']}:subscribe") as stream:
        assert stream.status_code == 200
        assert tenant.api.delete(f"clients/{caller.client['clientId']}/").status_code == 204
        stream.read()

    assert list_tasks(platform, caller.agent, caller.headers).status_code == 401
    assert token_request(platform, caller.client).status_code == 401
    tenant.api.post(f"tasks/{task['id']}/cancel/")


def test_bad_credentials_are_refused_by_a_public_agent_too(platform, tenant):
    agent = tenant.agent(ECHO, access="public")
    assert "task" in Caller(agent.url).send("hi")
    assert send(platform, agent, bearer("expired")).status_code == 401


@pytest.mark.parametrize(
    ("request_options", "status", "error"),
    [
        ({"data": {"grant_type": "password", "username": "a", "password": "b"}}, 400, "unsupported_grant_type"),
        ({"data": {"grant_type": "urn:ietf:params:oauth:grant-type:device_code"}}, 400, "unsupported_grant_type"),
        ({"json": {"grant_type": "client_credentials"}}, 400, "invalid_request"),
        ({"data": {"grant_type": "client_credentials", "scope": "a\0"}}, 400, "invalid_request"),
        ({"data": {"grant_type": "client_credentials", "scope": "é"}}, 400, "invalid_scope"),
        ({"data": {"grant_type": "client_credentials", "resource": "http://["}}, 400, "invalid_target"),
        ({"data": {"grant_type": "client_credentials", "pad": "x" * 20_000}}, 400, "invalid_request"),
        ({"data": {"grant_type": "refresh_token", "refresh_token": "x"}}, 400, "invalid_grant"),
        ({"data": {"grant_type": "authorization_code", "code": "x"}}, 400, "invalid_grant"),
        ({"data": {"grant_type": "client_credentials"}, "auth": ("a\0", "b")}, 401, "invalid_client"),
    ],
)
def test_bad_token_requests_get_oauths_errors(platform, tenant, request_options, status, error):
    client = tenant.client(redirectUris=["https://app.example/back"])
    options = {"auth": (client["clientId"], client["clientSecret"]), **request_options}
    response = platform.http.post("/oauth/token/", **options)
    assert (response.status_code, response.json()["error"]) == (status, error)


def test_guessing_a_secret_is_throttled_without_locking_its_client_out(platform, tenant):
    client = tenant.client()
    answers = [token_request(platform, {**client, "clientSecret": "!"}) for _ in range(25)]

    assert (answers[0].status_code, answers[0].headers["www-authenticate"]) == (401, 'Basic realm="oauth"')
    assert answers[-1].status_code == 429
    assert int(answers[-1].headers["retry-after"]) >= 1
    assert token_request(platform, client).status_code == 200


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"agents": ["missing"]}, "agents"),
        ({"scopes": ["admin"]}, "scopes[0]"),
        ({"name": "a\0"}, "name"),
        ({"agent": []}, "agent"),
        ({"maxStreams": 0}, "maxStreams"),
        ({"redirectUris": ["http://app.example/"]}, "redirectUris"),
        ({"redirectUris": ["javascript:alert(1)"]}, "redirectUris"),
        ({"redirectUris": ["https://app.example/#x"]}, "redirectUris"),
    ],
)
def test_a_bad_client_is_refused_by_field(tenant, fields, path):
    response = tenant.api.post("clients/", json={"name": "portal", **fields})
    assert (response.status_code, list(response.json()["errors"])) == (400, [path])
    assert tenant.api.get("clients/").json()["results"] == []


@pytest.mark.once
async def test_a_flood_of_refusals_spares_the_database_and_good_callers(tenant, agent, monkeypatch):
    tenant_id, client, reads = row(tenant).pk, tenant.client(), []
    read = grants._known._load
    monkeypatch.setattr(grants._known, "_load", lambda keys: reads.append(keys) or read(keys))
    monkeypatch.setattr(callers, "_REFUSALS_AT_ONCE", 3)
    monkeypatch.setattr(callers, "_REFUSALS_PER_SECOND", 0.001)
    monkeypatch.setattr(callers, "_FLOOD_PAUSE_SECONDS", 3600)

    async def call(key):
        caller = await callers.authenticate(tenant_id, {"x-api-key": key})
        await callers.authorize(caller, agent_slug=agent.slug, agent_url=agent.url, public=False, scope=None)

    for key, refusal, expected_reads in (("stale", Unauthenticated, 1), (client["apiKey"], PermissionDenied, 4)):
        reads.clear()
        for _ in range(3):
            with pytest.raises(refusal):
                await call(key)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(call(key), 0.05)
        assert len(reads) == expected_reads
    await call(tenant.client(agent)["apiKey"])
