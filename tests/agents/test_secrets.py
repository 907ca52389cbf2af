import pytest
from django.db import connection

from agents import runtimes, secrets
from agents.models import Agent, Revision
from tests.agents.conftest import EXPENSES, errors


def stored_text(*tables):
    with connection.cursor() as cursor:
        text = ""
        for table in tables:
            cursor.execute(f"SELECT * FROM {table}")
            text += str(cursor.fetchall())
    return text


def everything_shown(tenant):
    paths = ["agents/", "agents/a/", "agents/a/revisions/", "agents/a/secrets/", "agents/a/revisions/1/diff/"]
    last = tenant.api.get("agents/a/").json()["revision"]
    paths += [f"agents/a/revisions/{last}/diff/?against=1"]
    return "".join(tenant.api.get(path).raise_for_status().text for path in paths)


def test_a_secret_is_written_sealed_and_read_only_by_its_agent(tenant):
    tenant.agent(EXPENSES, "a"), tenant.agent(EXPENSES, "b")
    for value in ("plain-old", " plain-new\n"):
        assert tenant.api.put("agents/a/secrets/API_KEY/", json={"value": value}).json().keys() == {"name", "updatedAt"}
    ids = dict(Agent.objects.filter(tenant__slug=tenant.slug).values_list("slug", "pk"))
    assert (secrets.read(ids["a"], "API_KEY"), secrets.read(ids["b"], "API_KEY")) == (" plain-new\n", None)
    assert "API_KEY" in everything_shown(tenant)
    assert "plain-" not in everything_shown(tenant) + stored_text("agents_secret", "tenants_auditentry")
    assert tenant.api.get("agents/a/secrets/API_KEY/").status_code == 405
    assert "name" in errors(tenant.api.put("agents/a/secrets/not a name/", json={"value": "x"}))
    assert "value" in errors(tenant.api.put("agents/a/secrets/BIG/", json={"value": "x" * 70_000}))
    assert [tenant.api.delete("agents/a/secrets/API_KEY/").status_code for _ in range(2)] == [204, 404]


@pytest.fixture
def config(tenant, site):
    """Of an agent "a" with two credentials, as the API shows it."""
    servers = [{"name": "files", "url": f"{site.url}/mcp", "token": "plain-token"}]
    given = {"baseUrl": site.url, "model": "m", "apiKey": "plain-key", "mcpServers": servers}
    return tenant.agent(slug="a", runtime="llm", config=given)["config"]


def key_of(tenant, number):
    revision = Revision.objects.get(agent__tenant__slug=tenant.slug, agent__slug="a", number=number)
    return runtimes._read([revision.pk])[revision.pk].config["apiKey"].get_secret_value()


def test_a_configs_credentials_are_sealed_and_kept_by_reference(tenant, config):
    assert config["apiKey"].keys() == config["mcpServers"][0]["token"].keys() == {"sealed"}
    changed = tenant.api.patch("agents/a/", json={"config": config | {"model": "n"}}).json()
    assert (changed["revision"], changed["config"]["apiKey"], key_of(tenant, 2)) == (2, config["apiKey"], "plain-key")
    stored = stored_text("agents_revision", "agents_credential", "tenants_auditentry")
    assert "plain-" not in everything_shown(tenant) + stored


def test_replacing_only_a_credential_reaches_older_revisions_too(tenant, config, site):
    for _ in range(2):
        assert tenant.api.patch("agents/a/", json={"config": config | {"apiKey": "plain-2"}}).json()["revision"] == 2
    moved = {"baseUrl": f"{site.url}/other", "model": "m", "apiKey": "plain-3"}
    tenant.api.patch("agents/a/", json={"config": moved})
    assert [key_of(tenant, number) for number in (1, 2, 3)] == ["plain-2", "plain-2", "plain-3"]


@pytest.mark.once
def test_a_credential_cannot_be_moved_to_where_it_could_be_read(tenant, config, site):
    key = config["apiKey"]
    for field, change in {
        "config.apiKey": {"baseUrl": f"{site.url}/mine"},
        "config.instructions": {"instructions": key},
        "config.mcpServers[0].token": {"mcpServers": [{"name": "mine", "url": f"{site.url}/mine", "token": key}]},
    }.items():
        assert list(errors(tenant.api.patch("agents/a/", json={"config": config | change}))) == [field]
        tried = {"slug": "a", "runtime": "llm", "config": config | change}
        assert list(errors(tenant.api.post("runtimes/test/", json=tried))) == [field]
    schema = {"type": "object", "default": key}
    assert "plain-" not in tenant.api.patch("agents/a/", json={"config": config | {"outputSchema": schema}}).text
    assert "config.apiKey" in errors(tenant.api.post("agents/", json={"slug": "b", "runtime": "llm", "config": config}))
