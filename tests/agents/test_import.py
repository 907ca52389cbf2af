import json
from pathlib import Path

import pytest

from a2a_platform.protocol.card_forms import read_card
from tests.agents.conftest import CARD, EXPENSES, errors

pytestmark = pytest.mark.once

TEXT = Path(__file__).with_name("card_0_3.json").read_text(encoding="utf-8")
OLD = json.loads(TEXT)
PROFILE = {
    "name": "Café finder",
    "description": "Finds a café near you.",
    "version": "2.1",
    "provider": {"organization": "Example Cafés", "url": "https://example.com"},
    "iconUrl": "https://example.com/icon.png",
    "capabilities": {"extensions": [{"uri": "https://example.com/ext/geo/v1", "params": {"radius": 5}}]},
    "defaultInputModes": ["text/plain"],
    "defaultOutputModes": ["text/plain", "application/json"],
    "skills": [{"id": "find", "name": "Find", "description": "Finds one.", "tags": ["find"]}],
}


@pytest.fixture
def upload(tenant):
    agent = tenant.agent(EXPENSES)
    return lambda **request: tenant.api.post(f"agents/{agent.slug}/import-card/", **request)


def test_a_0_3_card_is_read_as_1_0():
    card = read_card(OLD).to_wire()
    assert [(item["protocolBinding"], item["protocolVersion"]) for item in card["supportedInterfaces"]] == [
        ("JSONRPC", "0.3.0"),
        ("HTTP+JSON", "0.3.0"),
    ]
    assert card["securitySchemes"]["key"] == {"apiKeySecurityScheme": {"location": "query", "name": "key"}}
    assert list(card["securitySchemes"]["oauth"]["oauth2SecurityScheme"]["flows"]) == ["clientCredentials"]
    assert card["securityRequirements"] == [{"schemes": {"oauth": {"list": ["find"]}}}]
    assert card["capabilities"]["extendedAgentCard"] is True


def test_a_file_gives_the_same_card_however_it_was_saved(upload):
    snake_case = TEXT.replace("defaultInputModes", "default_input_modes").replace("iconUrl", "icon_url")
    for content in (
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        snake_case.encode(),
        json.dumps(OLD | {"documentationUrl": None, "x-vendor": 1}).encode(),
        json.dumps({"jsonrpc": "2.0", "id": 1, "result": OLD}).encode(),
    ):
        assert upload(content=content).json()["card"] == PROFILE


def test_a_file_that_is_no_card_is_refused_with_the_cause(upload):
    for content, field, cause in [
        (b"", "card", "not valid JSON"),
        (TEXT.replace('"2.1",', '"2.1"').encode(), "card", "line 11"),
        (TEXT.encode("cp1252"), "card", "UTF-8"),
        (b'{"name": "left-pad", "version": "1.0.0"}', "card", "not an Agent Card"),
        (TEXT.replace(": 5", ": NaN").encode(), "card", "float values"),
        (b"[" * 100_000, "card", "nested"),
        (b" " * 2_000_000, "card", "larger"),
        (json.dumps(OLD | {"skills": [{"name": "No id"}]}).encode(), "skills[0].id", "required"),
    ]:
        assert cause in errors(upload(content=content))[field][0]


def test_a_card_is_found_from_its_url_or_its_agents(upload, site):
    site.pages = {f"/new{CARD}": OLD, "/old/.well-known/agent.json": OLD, "/moved.json": f"/new{CARD}", "/raw": OLD}
    for path in (f"/new{CARD}", "/new", "/new/", "/old", "/moved.json", "/raw"):
        assert upload(json={"cardUrl": site.url + path}).json()["card"] == PROFILE
    assert "HTTP 404" in errors(upload(json={"cardUrl": f"{site.url}/none"}))["url"][0]
    site.pages["/loop.json"] = "/loop.json"
    assert "HTTP 302" in errors(upload(json={"cardUrl": f"{site.url}/loop.json"}))["url"][0]
    assert "url" in errors(upload(json={"cardUrl": "not a URL"}))


def test_our_own_card_can_be_imported(tenant, upload):
    source = tenant.agent(EXPENSES, card=PROFILE)
    assert upload(json={"cardUrl": source.url}).json()["card"] == PROFILE
