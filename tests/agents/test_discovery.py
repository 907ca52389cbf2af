import secrets

import pytest

from a2a_platform.tenants.actors import COMMAND_LINE
from agents import hosts, registry
from agents.models import HostName
from tests.agents.conftest import CARD, EXPENSES, errors, skill
from tests.harness.clients import send_params

PAGE = "https://app.example.com"


def slugs(response):
    return [agent["slug"] for agent in response.json()["agents"]]


def test_the_catalogue_shows_a_caller_only_what_it_may_call(platform, tenant, http):
    for slug in ("granted", "other", "paused"):
        tenant.agent(EXPENSES, slug)
    tenant.agent(EXPENSES, "open", access="public")
    tenant.api.post("agents/paused/pause/")
    assert slugs(http.get(tenant.url, headers=tenant.client("granted", "paused").headers)) == ["granted", "open"]
    assert slugs(http.get(f"{tenant.url}/")) == ["open"]
    assert http.get(tenant.url, headers=platform.tenant().client("*").headers).status_code == 401


def test_the_catalogue_is_searched_and_paged(tenant, http):
    tenant.agent(EXPENSES, "expenses", access="public", extendedCard={"skills": [skill("hidden")]})
    maps = {"name": "Straße Cafe\u0301", "skills": [skill("route", tags=["Maps"], outputModes=["image/svg+xml"])]}
    tenant.agent(EXPENSES, "maps", access="public", card=maps | {"defaultInputModes": ["application/json"]})
    for query, found in [
        ({"q": "RECEIPT claim"}, ["expenses"]),
        ({"q": "strasse café"}, ["maps"]),
        ({"q": "hidden"}, []),
        ({"q": "\0"}, []),
        ({"skill": "route"}, ["maps"]),
        ({"tag": "maps"}, ["maps"]),
        ({"tag": "maps", "skill": "file"}, []),
        ({"inputMode": "image/png"}, ["expenses"]),
        ({"outputMode": "image/*"}, ["maps"]),
        ({"mediaType": "image/svg+xml"}, ["expenses", "maps"]),
    ]:
        assert slugs(http.get(tenant.url, params=query)) == found, query
    first = http.get(tenant.url, params={"pageSize": 1})
    second = http.get(tenant.url, params={"pageSize": 1, "pageToken": first.json()["nextPageToken"]})
    assert (slugs(first), slugs(second), second.json()["nextPageToken"]) == (["expenses"], ["maps"], "")
    assert "pageSize" in http.get(tenant.url, params={"pageSize": 0}).json()["error"]["message"]


def test_a_host_name_serves_its_agent_and_nothing_else_once_approved(platform, tenant, http, eventually):
    name = f"{secrets.token_hex(4)}.example.zone1"
    caller, rival = tenant.caller(EXPENSES), platform.tenant()
    asked = tenant.api.post(f"agents/{caller.agent.slug}/host-names/", json={"name": name.upper()}).json()
    rivals = rival.api.post(f"agents/{rival.agent(EXPENSES).slug}/host-names/", json={"name": name}).json()
    host = {"Host": f"{name}:443"}
    assert http.get(platform.url + CARD, headers=host).status_code == 404
    assert tenant.api.post(f"{platform.url}/api/v1/installation/host-names/{asked['id']}/approve/").status_code == 403

    hosts.approve(COMMAND_LINE, HostName.objects.get(pk=asked["id"]))
    with pytest.raises(registry.Conflict):
        hosts.approve(COMMAND_LINE, HostName.objects.get(pk=rivals["id"]))
    eventually(lambda: http.get(platform.url + CARD, headers=host).status_code == 200)
    assert http.get(platform.url + CARD, headers=host).json()["url"] == caller.url
    assert "task" in caller.http.post(f"{platform.url}/message:send", json=send_params("hi"), headers=host).json()
    for path in ("/admin/", "/accounts/signin/", "/api/v1/tenants/", "/metrics"):
        assert caller.http.get(platform.url + path, headers=host).status_code == 404


@pytest.mark.once
def test_a_host_name_must_be_one(tenant):
    agent = tenant.agent(EXPENSES)
    for name in ("https://a.example.com", "a.example.com:80", "127.0.0.1", "localhost", "*.example.com", "a..b"):
        assert "name" in errors(tenant.api.post(f"agents/{agent.slug}/host-names/", json={"name": name}))


def test_cors_lets_in_only_the_listed_pages(tenant, http):
    caller = tenant.caller(EXPENSES, allowedOrigins=["HTTPS://App.Example.com:443/"])
    assert caller.agent["allowedOrigins"] == [PAGE]
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "a2a-version,x-api-key"}
    preflight = http.options(caller.url, headers={"Origin": PAGE, **asking})
    assert preflight.status_code == 204
    assert preflight.headers["access-control-allow-headers"] == "a2a-version,x-api-key"
    for response in (
        preflight,
        caller.http.post(f"{caller.url}/message:stream", json=send_params("hi"), headers={"Origin": PAGE}),
        http.get(f"{caller.url}/tasks", headers={"Origin": PAGE}),
    ):
        assert response.headers["access-control-allow-origin"] == PAGE
        assert "access-control-allow-credentials" not in response.headers
    for origin in (f"{PAGE}.evil.example", "http://app.example.com", "null"):
        assert http.options(caller.url, headers={"Origin": origin, **asking}).status_code == 403
        refused = caller.http.get(f"{caller.url}/tasks", headers={"Origin": origin})
        assert "access-control-allow-origin" not in refused.headers


def test_any_page_may_read_cards_and_keys(tenant, http):
    agent = tenant.agent(EXPENSES)
    for url in (agent.url + CARD, f"{tenant.url}/.well-known/jwks.json"):
        assert http.get(url).headers["access-control-allow-origin"] == "*"
        assert http.options(url, headers={"Origin": PAGE, "Access-Control-Request-Method": "GET"}).status_code == 204


@pytest.mark.once
def test_an_origin_must_be_one(tenant):
    agent = tenant.agent(EXPENSES)
    for origin in ("app.example.com", f"{PAGE}/path", "https://*.example.com", "null", "https://a:b"):
        assert "allowedOrigins[0]" in errors(
            tenant.api.patch(f"agents/{agent.slug}/", json={"allowedOrigins": [origin]})
        )
