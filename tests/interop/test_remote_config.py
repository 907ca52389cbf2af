"""Registering a remote agent: its config, its card and the connection test."""

import select
import socket

import pytest

from tests.harness import free_port
from tests.interop.reading import ending

pytestmark = pytest.mark.once


def tried(tenant, config):
    return tenant.api.post("runtimes/test/", json={"slug": "a", "runtime": "remote", "config": config})


def test_the_connection_test_says_what_it_found_and_starts_nothing(official_servers, tenant):
    new, old = official_servers["1"], official_servers["0.3"]
    before = new.http.get("/seen").json()["messages"]
    assert "Official answers, in A2A 1.0 over REST. It streams." in tried(tenant, new.config("rest")).text
    assert "0.3 over JSON-RPC. It does not stream" in tried(tenant, old.config("polled")).text
    assert new.http.get("/seen").json()["messages"] == before


def test_the_connection_test_names_the_field_at_fault(official, tenant):
    for field, change in [
        ("apiKey", {"apiKey": "wrong"}),
        ("url", {"url": f"{official.url}/seen"}),
        ("url", {"binding": "rest"}),
        ("endpointUrl", {"endpointUrl": f"{official.url}/nowhere"}),
        ("endpointUrl", {"endpointUrl": f"http://127.0.0.1:{free_port()}"}),
    ]:
        response = tried(tenant, official.config() | change)
        assert response.status_code == 400 and f"config.{field}" in response.text


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("url", {"url": "file:///card.json"}),
        ("url", {"url": "http://me:password@127.0.0.1/"}),
        ("url", {"url": "http://127.0.0.1:port/"}),
        ("token", {"token": "two\nlines"}),
        ("headers", {"headers": {"Host": "other"}}),
        ("clientSecret", {"clientId": "alone"}),
    ],
)
def test_a_bad_config_is_refused_by_name(official, tenant, field, change):
    response = tenant.api.post("agents/", json={"slug": "a", "runtime": "remote", "config": official.config() | change})
    assert response.status_code == 400 and field in response.text


def test_the_guard_covers_the_card_and_the_endpoint(official, tenant):
    # Only 127.0.0.1 is allowed.
    with socket.create_server(("127.0.0.2", 0)) as listener:
        url = f"http://127.0.0.2:{listener.getsockname()[1]}"
        refusal = tenant.api.post("agents/", json={"slug": "a", "runtime": "remote", "config": {"url": url}})
        assert refusal.status_code == 400
        caller = tenant.caller(runtime="remote", config={**official.config(), "endpointUrl": url, "startSeconds": 999})
        assert ending(caller.send("count")["task"])[0] == "FAILED"
        assert select.select([listener], [], [], 0)[0] == []


def test_a_changed_card_is_taken_over(tenant, eventually):
    inner = tenant.agent("tests.handlers.interop:concierge")
    caller = tenant.caller(runtime="remote", config={"url": inner.url})
    tenant.api.patch(f"agents/{inner.slug}/", json={"card": {"name": "Porter"}}).raise_for_status()

    def name():
        tenant.api.post(f"agents/{caller.agent.slug}/refresh-card/").raise_for_status()
        return caller.http.get(f"{caller.url}/.well-known/agent-card.json").json()["name"]

    eventually(lambda: name() == "Porter", interval=0.3)
