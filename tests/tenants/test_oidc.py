"""A company's own provider: for signing people in, and for its access tokens."""

import time

import jwt
import pytest

from a2a_platform.tenants.models import User
from tests.harness import free_port
from tests.tenants.people import Browser, bearer, list_tasks, send
from tests.tenants.provider import AUDIENCE, CLIENT_SECRET, new_key

RULES = [{"group": "staff", "role": "viewer"}, {"group": "ai", "role": "developer"}]


def sign_on(tenant, provider, path=None, **person):
    provider.person = {"sub": "ann", "email": "ann@example.com", **person}
    browser = Browser(tenant.platform)
    browser.answer = browser.sign_on(path or f"/accounts/tenants/{tenant.slug}/sso/")
    return browser


def roles(tenant):
    return {member["name"]: member["role"] for member in tenant.api.get("members/").json()["results"]}


def test_groups_give_roles_and_take_them_away(tenant, provider):
    saved = tenant.api.put("identity-provider/", json=provider.settings(groupRoles=RULES))
    assert CLIENT_SECRET not in saved.text + tenant.api.get("audit-log/").text

    assert sign_on(tenant, provider, groups=["ai", "staff"]).answer.headers["location"] == "/admin/"
    assert roles(tenant) == {"ann@example.com": "developer"}
    provider.userinfo = {"groups": ["staff"]}
    sign_on(tenant, provider)
    assert roles(tenant) == {"ann@example.com": "viewer"}
    tenant.api.put("identity-provider/", json={"issuer": provider.url, "groupRoles": []})
    assert roles(tenant) == {}
    assert sign_on(tenant, provider, groups=["ai"]).answer.headers["location"] == "/accounts/"
    assert tenant.api.get("end-users/").json()["results"] == []


def test_people_without_a_role_can_be_end_users(tenant, provider):
    tenant.api.put("identity-provider/", json=provider.settings(admitsEndUsers=True))
    browser = sign_on(tenant, provider)
    assert [one["subject"] for one in tenant.api.get("end-users/").json()["results"]] == ["ann"]

    assert tenant.api.delete("identity-provider/").status_code == 204
    assert not browser.signed_in


def test_a_tenants_provider_reaches_no_other_tenant(platform, tenant, provider):
    other = platform.tenant()
    for rule in ({"group": "g", "role": "operator"}, {"group": "g", "role": "owner", "tenant": other.slug}):
        assert tenant.api.put("identity-provider/", json=provider.settings(groupRoles=[rule])).status_code == 400
    tenant.api.put("identity-provider/", json=provider.settings())

    invitation = other.api.post("invitations/", json={"role": "owner"}).json()
    assert "belongs to another tenant" in sign_on(tenant, provider).submit(invitation["url"]).text
    assert roles(other) == {}


def test_the_installations_provider_makes_operators_and_members(tenant, provider, operator):
    path = "installation/identity-provider/"
    rules = [{"group": "sre", "role": "operator"}, {"group": "ai", "role": "owner", "tenant": tenant.slug}]
    settings = provider.settings(groupRoles=rules, groupsClaim="realm.roles")
    assert operator.put(path, json=settings, headers=bearer(tenant.key)).status_code == 403
    assert operator.put(path, json=settings).status_code == 200
    try:
        sign_on(tenant, provider, "/accounts/sso/", realm={"roles": ["sre"]}, email="root@example.com")
        assert User.objects.get(name="root@example.com").is_operator
        sign_on(tenant, provider, "/accounts/sso/", realm={"roles": ["ai"]}, email="root@example.com")
        assert not User.objects.get(name="root@example.com").is_operator
        assert roles(tenant) == {"root@example.com": "owner"}
    finally:
        operator.delete(path)


@pytest.mark.once
def test_a_sign_in_that_does_not_add_up_is_refused(platform, tenant, provider):
    tenant.api.put("identity-provider/", json=provider.settings(groupRoles=RULES))
    for claims in ({"nonce": "old"}, {"aud": "other"}, {"iss": "https://other.example"}, {"exp": 1}, {"sub": "a\0"}):
        browser = sign_on(tenant, provider, groups=["ai"], **claims)
        assert (browser.answer.status_code, browser.signed_in) == (424, False)

    starter, victim = Browser(platform), Browser(platform)
    callback = starter.get(starter.get(f"/accounts/tenants/{tenant.slug}/sso/").headers["location"])
    assert victim.get(callback.headers["location"]).status_code == 400
    assert roles(tenant) == {}


def test_an_issuer_must_answer_under_its_own_name(tenant, provider):
    for issuer in (f"http://127.0.0.1:{free_port()}", f"{provider.url}/", f"{provider.url}/missing", "nonsense"):
        refused = tenant.api.put("identity-provider/", json=provider.settings(issuer=issuer))
        assert (refused.status_code, list(refused.json()["errors"])) == (400, ["issuer"])


@pytest.fixture
def accepting(tenant, agent, provider):
    assert tenant.api.put("identity-provider/", json={"issuer": provider.url, "audience": AUDIENCE}).status_code == 200
    return tenant.client(agent, externalId="portal", readsUsers=True)


def test_external_tokens_get_their_clients_grants(platform, tenant, agent, provider, accepting):
    ann, bob, backend = (
        bearer(provider.sign(azp="portal", sub=sub, scope="openid")) for sub in ("ann", "밥", "portal")
    )
    task_id = send(platform, agent, ann).json()["task"]["id"]

    seen = [[task["id"] for task in list_tasks(platform, agent, who).json()["tasks"]] for who in (ann, bob, backend)]
    assert seen == [[task_id], [], [task_id]]
    assert send(platform, agent, bearer(provider.sign(azp="portal", sub="ann", scp=["read"]))).status_code == 403
    assert send(platform, tenant.agent("tests.handlers.tenants:echo"), ann).status_code == 403


def test_bad_external_tokens_are_refused_without_troubling_the_provider(platform, agent, provider, accepting):
    good = {"azp": "portal", "sub": "ann"}
    wrong = [
        {"aud": "other"},
        {"iss": "https://other.example"},
        {"exp": int(time.time()) - 1},
        {"exp": None},
        {"exp": []},
    ]
    wrong += [{"azp": "stranger"}, {"azp": None}, {"azp": ["portal"]}, {"azp": "a\0"}, {"sub": None}, {"sub": ""}]
    tokens = [provider.sign(**good | claims) for claims in wrong]
    tokens.append(provider.sign(new_key(), **good))
    claims = jwt.decode(provider.sign(**good), options={"verify_signature": False})
    tokens += [
        jwt.encode(claims, None, "none"),
        jwt.encode(claims, jwt.PyJWK({"kty": "oct", "k": "k" * 44}), "HS256", {"kid": provider.kid}),
    ]
    tokens += [jwt.encode(claims, provider.key, "ES256", {"kid": f"unknown{n}"}) for n in range(10)]

    assert {send(platform, agent, bearer(token)).status_code for token in tokens} == {401}
    assert provider.requests.count("/keys") < 6


@pytest.mark.once
def test_the_providers_new_key_is_picked_up(platform, agent, provider, accepting, eventually):
    assert send(platform, agent, bearer(provider.sign(azp="portal", sub="ann"))).status_code == 200
    provider.rotate()
    eventually(lambda: send(platform, agent, bearer(provider.sign(azp="portal", sub="ann"))).status_code == 200)


@pytest.mark.parametrize("shared", [False, True])
def test_editing_the_rules_does_not_bring_back_a_removed_member(tenant, provider, operator, shared):
    api, path = (operator, "installation/identity-provider/") if shared else (tenant.api, "identity-provider/")
    rules = [{**rule, "tenant": tenant.slug} for rule in RULES] if shared else RULES
    api.put(path, json=provider.settings(groupRoles=rules))
    try:
        sign_on(tenant, provider, shared and "/accounts/sso/", groups=["ai"])
        (member,) = tenant.api.get("members/").json()["results"]
        tenant.api.delete(f"members/{member['id']}/")

        for edited in (rules[::-1], [], rules):
            assert api.put(path, json=provider.settings(groupRoles=edited)).status_code == 200
            assert roles(tenant) == {}
        sign_on(tenant, provider, shared and "/accounts/sso/", groups=["ai"])
        assert roles(tenant) == {"ann@example.com": "developer"}
    finally:
        api.delete(path)


@pytest.mark.once
def test_a_group_that_is_not_text_does_not_stop_a_sign_in(tenant, provider):
    tenant.api.put("identity-provider/", json=provider.settings(groupRoles=RULES))
    assert sign_on(tenant, provider, groups=["\ud800", "a\0", 7, "ai"]).signed_in
    assert roles(tenant) == {"ann@example.com": "developer"}
