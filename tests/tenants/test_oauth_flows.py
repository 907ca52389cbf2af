"""Both OAuth flows, as Authlib finds them on the card."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from authlib.integrations.requests_client import OAuth2Session, OAuthError
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oauth2.rfc8414 import AuthorizationServerMetadata

from a2a_platform.tenants.models import AuthorizationCode
from tests.tenants.people import ECHO, Browser, bearer, list_tasks, person, send, token_request

BACK = "http://127.0.0.1/callback"


def schemes(platform, agent):
    card = platform.http.get(f"{agent.url}/.well-known/agent-card.json").json()
    return [one["oauth2SecurityScheme"] for one in card["securitySchemes"].values() if "oauth2SecurityScheme" in one]


def flow(platform, agent, name):
    return next(scheme["flows"][name] for scheme in schemes(platform, agent) if name in scheme["flows"])


def session(client, offered, **options):
    made = OAuth2Session(client["clientId"], client["clientSecret"], scope=list(offered["scopes"]), **options)
    made.trust_env = False
    return made


def consent(platform, agent, client, browser):
    """An Authlib session with that person's tokens."""
    offered, verifier = flow(platform, agent, "authorizationCode"), secrets.token_urlsafe(48)
    app = session(client, offered, redirect_uri=BACK, code_challenge_method="S256")
    url, state = app.create_authorization_url(offered["authorizationUrl"], code_verifier=verifier)
    back = browser.submit(url, allow="").headers["location"]
    app.fetch_token(offered["tokenUrl"], authorization_response=back, state=state, code_verifier=verifier)
    return app


def as_user(app):
    return bearer(app.token["access_token"])


def authorize_url(client, **more):
    query = {"client_id": client["clientId"], "response_type": "code", "state": "s", "redirect_uri": BACK}
    query |= {"code_challenge": "a" * 43, "code_challenge_method": "S256", **more}
    return f"/oauth/authorize/?{urlencode({name: value for name, value in query.items() if value is not None})}"


def test_authlib_completes_client_credentials_from_the_card(platform, tenant, agent):
    offered = flow(platform, agent, "clientCredentials")
    app = session(tenant.client(agent), offered)
    app.fetch_token(offered["tokenUrl"], grant_type="client_credentials")

    assert send(platform, agent, as_user(app)).json()["task"]["status"]["state"] == "TASK_STATE_COMPLETED"


@pytest.mark.parametrize("client_type", ["confidential", "public"])
def test_authlib_completes_the_code_flow_from_the_card_and_refreshes(platform, tenant, agent, client_type):
    app = consent(platform, agent, tenant.client(agent, redirectUris=[BACK], clientType=client_type), person(tenant))
    task = send(platform, agent, as_user(app)).json()["task"]

    refresh_url, used = flow(platform, agent, "authorizationCode")["refreshUrl"], app.token["refresh_token"]
    app.refresh_token(refresh_url)
    assert [found["id"] for found in list_tasks(platform, agent, as_user(app)).json()["tasks"]] == [task["id"]]

    # A second use of a refresh token means that it was stolen, which ends its successor too.
    for refresh_token in (used, app.token["refresh_token"]):
        with pytest.raises(OAuthError, match="invalid_grant"):
            app.refresh_token(refresh_url, refresh_token=refresh_token)


def test_the_metadata_is_valid_and_ignores_the_host_header(platform, agent, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    url = schemes(platform, agent)[0]["oauth2MetadataUrl"]
    metadata = AuthorizationServerMetadata(platform.http.get(url, headers={"Host": "elsewhere.example"}).json())

    metadata.validate()
    assert metadata["token_endpoint"] == flow(platform, agent, "clientCredentials")["tokenUrl"]


def test_users_see_their_own_tasks_and_a_backend_needs_a_grant_to(platform, tenant, agent):
    client = tenant.client(agent, redirectUris=[BACK])
    reading = tenant.client(agent, redirectUris=[BACK], readsUsers=True)
    ann, bob = person(tenant), person(tenant)

    def seen(headers):
        return [task["id"] for task in list_tasks(platform, agent, headers).json()["tasks"]]

    for app, backend_reads in ((client, False), (reading, True)):
        anns, bobs = (as_user(consent(platform, agent, app, browser)) for browser in (ann, bob))
        task_id = send(platform, agent, anns).json()["task"]["id"]
        assert (seen(anns), seen(bobs), seen(app.headers)) == ([task_id], [], [task_id] if backend_reads else [])


def test_each_way_of_revoking_a_users_tokens(platform, tenant, agent, eventually):
    client = tenant.client(agent, redirectUris=[BACK])
    people = [person(tenant) for _ in range(4)]
    apps = [consent(platform, agent, client, browser) for browser in people]

    apps[0].revoke_token(f"{platform.url}/oauth/revoke/", apps[0].token["refresh_token"])
    people[1].submit(f"/accounts/apps/{client['clientId']}/disconnect/", page="/accounts/")
    (end_user,) = tenant.api.get("end-users/", params={"subject": people[2].user.subject}).json()["results"]
    tenant.api.delete(f"end-users/{end_user['id']}/")

    assert [list_tasks(platform, agent, as_user(app)).status_code for app in apps] == [401, 401, 401, 200]


def test_only_the_tenants_own_people_can_consent(platform, tenant, agent):
    url = authorize_url(tenant.client(agent, redirectUris=[BACK]))
    outsider = person(platform.tenant(), "owner")

    assert Browser(platform).get(url).headers["location"].startswith("/accounts/signin/?next=")
    assert outsider.submit(url, allow="").status_code == 403
    assert person(tenant, "viewer").submit(url, allow="").headers["location"].startswith(f"{BACK}?code=")


def test_bad_authorization_requests_never_get_a_code(platform, tenant, agent):
    client, browser = tenant.client(agent, name="<b>App", redirectUris=[BACK]), person(tenant)

    def error(button="allow", **more):
        answer = browser.submit(authorize_url(client, **more), page="/accounts/", **{button: ""})
        back = dict(parse_qsl(urlsplit(answer.headers.get("location", "")).query))
        assert not back or (back["state"], back["iss"]) == ("s", platform.url)
        return back.get("error", answer.status_code)

    assert "&lt;b&gt;App" in browser.get(authorize_url(client)).text
    assert error("deny") == "access_denied"
    for more in ({"code_challenge": None}, {"code_challenge_method": "plain"}, {"code_challenge": "a" * 200}):
        assert error(**more) == "invalid_request"
    assert error(scope="admin") == "invalid_scope"
    assert error(resource="https://elsewhere.example/") == "invalid_target"
    assert error(response_type="token") in ("unauthorized_client", "unsupported_response_type")
    for more in ({"redirect_uri": "https://evil.example/"}, {"redirect_uri": "http://["}, {"client_id": "x"}):
        assert error(**more) == 400
    assert error(state="\0") == 400
    assert browser.http.post(authorize_url(client), data={"allow": ""}).status_code == 403
    assert not AuthorizationCode.objects.filter(user=browser.user).exists()


def test_a_code_needs_its_verifier_and_a_public_client_gets_no_token_of_its_own(platform, tenant, agent):
    client = tenant.client(agent, redirectUris=[BACK], clientType="public")
    back = person(tenant).submit(authorize_url(client, nonce="n" * 300), allow="").headers["location"]
    code = dict(parse_qsl(urlsplit(back).query))["code"]
    assert code not in str(list(AuthorizationCode.objects.values()))

    def ask(**form):
        return platform.http.post("/oauth/token/", data={"client_id": client["clientId"], **form}).json()["error"]

    assert ask(grant_type="authorization_code", code=code, redirect_uri=BACK, code_verifier="b" * 43) == "invalid_grant"
    assert ask(grant_type="client_credentials") == "invalid_client"


@pytest.mark.parametrize("grant_type", ["authorization_code", "refresh_token"])
def test_of_racing_uses_of_a_grant_one_gets_tokens(platform, tenant, agent, grant_type):
    client, verifier = tenant.client(agent, redirectUris=[BACK]), "v" * 43
    url = authorize_url(client, code_challenge=create_s256_code_challenge(verifier))
    code = dict(parse_qsl(urlsplit(person(tenant).submit(url, allow="").headers["location"]).query))["code"]
    form = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier, "redirect_uri": BACK}
    if grant_type == "refresh_token":
        form = {"grant_type": grant_type, grant_type: token_request(platform, client, **form).json()[grant_type]}
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: token_request(platform, client, **form), range(6)))

    assert sorted(answer.status_code for answer in answers) == [200, *[400] * 5]


def test_the_consent_page_names_the_agents_that_the_token_will_reach(platform, tenant, agent):
    other, ungranted = tenant.agent(ECHO), tenant.agent(ECHO)
    client, browser = tenant.client(agent, other, redirectUris=[BACK]), person(tenant)

    def named(resource):
        page = browser.get(authorize_url(client, resource=resource)).text
        return [one for one in (agent, other, ungranted) if one.slug in page.partition("It can call")[2].split("<")[0]]

    assert [named(url) for url in (None, tenant.url, agent.url)] == [[agent, other], [agent, other], [agent]]


@pytest.mark.parametrize("grant_type", ["authorization_code", "refresh_token"])
def test_a_token_never_reaches_past_what_the_person_allowed(platform, tenant, agent, grant_type):
    other, verifier = tenant.agent(ECHO), "v" * 43
    client, browser = tenant.client(agent, other, redirectUris=[BACK]), person(tenant)
    url = authorize_url(client, code_challenge=create_s256_code_challenge(verifier), resource=agent.url, scope="read")

    for wider in ({}, {"resource": other.url}, {"resource": tenant.url}, {"resource": ""}, {"scope": "read send"}):
        code = dict(parse_qsl(urlsplit(browser.submit(url, allow="").headers["location"]).query))["code"]
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier, "redirect_uri": BACK}
        if grant_type == "refresh_token":
            form = {"grant_type": grant_type, grant_type: token_request(platform, client, **form).json()[grant_type]}
        answer = token_request(platform, client, **form, **wider)
        if answer.status_code != 400 or not wider:
            headers = bearer(answer.json()["access_token"])
            reached = (list_tasks(platform, other, headers).status_code, send(platform, agent, headers).status_code)
            assert reached == (401, 403), wider


def test_taking_away_a_backends_grant_closes_its_stream_of_a_users_task(platform, tenant):
    agent = tenant.agent("tests.handlers.tenants:asker")
    client = tenant.client(agent, redirectUris=[BACK], readsUsers=True)
    task = send(platform, agent, as_user(consent(platform, agent, client, person(tenant)))).json()["task"]
    url, headers = f"{agent.url}/tasks/{task['id']}:subscribe", {"A2A-Version": "1.0", **client.headers}

    with platform.http.stream("GET", url, headers=headers, timeout=6) as stream:
        assert stream.status_code == 200
        tenant.api.patch(f"clients/{client['clientId']}/", json={"readsUsers": False})
        assert len(list(islice(stream.iter_bytes(), 8))) < 8
    assert platform.http.get(url, headers=headers).status_code == 404
