import jwt
import pytest
from a2a.client.card_resolver import parse_agent_card
from a2a.compat.v0_3.types import AgentCard as OldCard
from a2a.utils.signing import InvalidSignaturesError, create_signature_verifier

from a2a_platform.tenants.models import IdentityProvider, Tenant
from tests.agents.conftest import CARD, EXPENSES, errors, skill
from tests.handlers.agents import GEO, TRACE
from tests.harness import Caller, RpcError
from tests.harness.clients import send_params

EVERY_FIELD = {
    "name": "경비 😀",
    "description": 'Line one\nline "two"\u2028\0',
    "version": "2.0",
    "provider": {"organization": "Acme", "url": "https://acme.example"},
    "documentationUrl": "https://acme.example/docs",
    "iconUrl": "https://acme.example/icon.png",
    "defaultInputModes": ["application/json"],
    "defaultOutputModes": ["text/markdown"],
    "skills": [skill("pay", examples=["Pay it"], inputModes=["image/png"], outputModes=["text/csv"])],
    "capabilities": {
        "extensions": [
            {
                "uri": GEO,
                "description": "Places",
                "required": True,
                "params": {"n": 1, "x": 1e-7, "no": False, "zero": 0, "none": None, "empty": ["", {}], "é": [1.0]},
            }
        ]
    },
}


def verify(http, card):
    def key(kid, jku):
        return jwt.PyJWKSet.from_dict(http.get(jku).json())[kid]

    create_signature_verifier(key, ["ES256"])(parse_agent_card(card))


def test_the_card_comes_from_the_handler_and_from_what_is_served(tenant, http):
    agent = tenant.agent(EXPENSES)
    card = http.get(agent.url + CARD, headers={"Host": "elsewhere.example"}).json()
    assert (card["name"], card["defaultInputModes"]) == ("Expenses", ["text/plain", "image/*"])
    assert [tuple(interface.values()) for interface in card["supportedInterfaces"]] == [
        (agent.url, "JSONRPC", "1.0"),
        (agent.url, "HTTP+JSON", "1.0"),
        (agent.url, "JSONRPC", "0.3"),
    ]
    assert card["capabilities"] == {"streaming": True, "pushNotifications": True, "extendedAgentCard": False}
    assert card["security"] == [{"oauth": []}, {"oauthUser": []}, {"apiKey": []}]
    oauth = card["securitySchemes"]["oauth"]["oauth2SecurityScheme"]
    metadata = http.get(oauth["oauth2MetadataUrl"]).json()
    assert metadata["token_endpoint"] == oauth["flows"]["clientCredentials"]["tokenUrl"]
    for_users = card["securitySchemes"]["oauthUser"]["flows"]["authorizationCode"]
    assert metadata["authorization_endpoint"] == for_users["authorizationUrl"]


def test_a_0_3_client_reads_each_scheme_as_what_it_is(tenant, http):
    agent = tenant.agent(EXPENSES)
    card = OldCard.model_validate(http.get(agent.url + CARD).json())
    assert card.url == agent.url
    assert [scheme.root.type for scheme in card.security_schemes.values()] == ["oauth2", "oauth2", "apiKey"]


def test_a_provider_whose_tokens_are_accepted_is_on_the_card(tenant, http, site):
    IdentityProvider.objects.create(tenant=Tenant.objects.get(slug=tenant.slug), issuer=site.url, audience="agents")
    card = http.get(tenant.agent(EXPENSES).url + CARD).json()
    assert card["securitySchemes"]["openId"]["openIdConnectUrl"] == f"{site.url}/.well-known/openid-configuration"
    verify(http, card)


def test_a_public_agent_requires_no_credentials(tenant, http):
    card = http.get(tenant.agent(EXPENSES, access="public").url + CARD).json()
    assert not card.keys() & {"security", "securityRequirements"}


def test_every_field_is_served_and_the_official_sdk_verifies_the_signature(tenant, http):
    url = tenant.agent(EXPENSES, card=EVERY_FIELD).url + CARD
    card = http.get(url).json()
    assert {name: card[name] for name in EVERY_FIELD} == EVERY_FIELD | {"capabilities": card["capabilities"]}
    assert card["capabilities"]["extensions"] == EVERY_FIELD["capabilities"]["extensions"]
    verify(http, card)
    with pytest.raises(InvalidSignaturesError):
        verify(http, http.get(url).json() | {"description": "Altered"})


def test_what_the_platform_decides_cannot_be_overridden(tenant, http):
    forged = {
        "url": "https://evil.example",
        "supportedInterfaces": [{"url": "https://evil.example"}],
        "securitySchemes": {"evil": {}},
        "signatures": [{"protected": "evil"}],
        "capabilities": {"streaming": False},
        "skills": [skill("pay", securityRequirements=[{"schemes": {"evil": {}}}])],
    }
    response = http.get(tenant.agent(EXPENSES, card=forged).url + CARD)
    assert "evil" not in response.text
    assert response.json()["capabilities"]["streaming"] is True


def test_the_etag_holds_until_the_card_changes(tenant, http):
    agent = tenant.agent(EXPENSES)
    first = http.get(agent.url + CARD)
    assert first.headers["cache-control"] == "public, max-age=60"
    known = {"If-None-Match": f'"other", {first.headers["etag"]}'}
    tenant.api.patch(f"agents/{agent.slug}/", json={"maxRunning": 3})
    unchanged = http.get(agent.url + CARD, headers=known)
    assert (unchanged.status_code, unchanged.content) == (304, b"")
    tenant.api.patch(f"agents/{agent.slug}/", json={"card": {"name": "Renamed"}})
    assert http.get(agent.url + CARD, headers=known).json()["name"] == "Renamed"


def test_the_tenant_level_card_explains_the_missing_slash(tenant, http):
    response = http.get(tenant.url + CARD)
    assert response.status_code == 404
    assert "ends in a slash" in response.json()["error"]["message"]


@pytest.mark.once
def test_a_wrong_field_is_named(tenant):
    deep = {}
    for _ in range(20):
        deep = {"a": deep}
    cases = {
        "card.name": [{"name": " "}, {"name": "a\0"}, {"name": 1}, {"name": "x" * 201}],
        "card.descripton": [{"descripton": "A typing mistake"}],
        "card.iconUrl": [{"iconUrl": "javascript:alert(1)"}, {"iconUrl": "http://["}],
        "card.provider.url": [{"provider": {"organization": "Acme"}}],
        "card.defaultInputModes": [{"defaultInputModes": []}],
        "card.defaultInputModes[1]": [{"defaultInputModes": ["text/plain", "pictures"]}],
        "card.skills": [{"skills": [skill("a"), skill("a")]}, {"skills": []}],
        "card.skills[0].tags": [{"skills": [skill("a", tags=[])]}],
        "card.capabilities.extensions[0].uri": [{"capabilities": {"extensions": [{"uri": "urn:a,b"}]}}],
        "card.capabilities.extensions[0].params": [
            {"capabilities": {"extensions": [{"uri": GEO, "params": params}]}} for params in ({"n": 2**60}, deep)
        ],
        "card": [[], {"description": "x" * 300_000}],
    }
    agent = tenant.agent(EXPENSES)
    for field, cards in cases.items():
        for card in cards:
            assert list(errors(tenant.api.patch(f"agents/{agent.slug}/", json={"card": card}))) == [field]


def test_the_extended_card_is_for_callers_with_a_grant(tenant, http):
    agent = tenant.agent(EXPENSES, access="public", extendedCard={"skills": [skill("audit")]})
    public = http.get(agent.url + CARD)
    assert "audit" not in public.text
    assert public.json()["capabilities"]["extendedAgentCard"] is True
    caller = tenant.caller(agent)
    card = caller.call("GetExtendedAgentCard")
    assert [skill["id"] for skill in card["skills"]] == ["file", "audit"]
    assert caller.http.get(f"{agent.url}/extendedAgentCard").json()["skills"] == card["skills"]
    verify(http, card)
    assert Caller(agent.url).http.get(f"{agent.url}/extendedAgentCard").status_code == 401
    assert Caller(agent.url, tenant.client().headers).http.get(f"{agent.url}/extendedAgentCard").status_code == 403


def test_an_agent_without_an_extended_card_says_so(tenant):
    assert tenant.caller(EXPENSES).rpc("GetExtendedAgentCard")["error"]["code"] == -32004


def test_extensions_are_activated_by_the_header_and_required_ones_enforced(tenant):
    caller = tenant.caller("tests.handlers.agents:extended")
    with pytest.raises(RpcError, match=GEO) as refusal:
        caller.send("hi")
    assert refusal.value.code == -32008
    asked = {"A2A-Extensions": f"https://example.com/unknown, {GEO}"}
    response = caller.http.post(f"{caller.url}/message:send", json=send_params("hi"), headers=asked)
    assert response.json()["task"]["artifacts"][0]["parts"][0]["data"] == {"active": [GEO]}
    assert response.headers["a2a-extensions"] == GEO
    caller.headers["A2A-Extensions"] = f"{TRACE},{GEO}"
    assert caller.send("hi")["task"]["artifacts"][0]["parts"][0]["data"] == {"active": [TRACE, GEO]}


def test_the_input_modes_of_the_card_and_its_skills_are_enforced(tenant):
    caller = tenant.caller(EXPENSES, card={"skills": [skill("pdf", inputModes=["application/pdf"])]})
    for media_type in ("IMAGE/PNG", "text/plain; charset=utf-8", "application/pdf"):
        assert "task" in caller.send([{"raw": "AA==", "mediaType": media_type}])
    assert (
        caller.rpc("SendMessage", send_params([{"raw": "AA==", "mediaType": "audio/wav"}]))["error"]["code"] == -32005
    )
