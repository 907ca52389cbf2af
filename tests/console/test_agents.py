"""Agents, their cards and their code, through the console's forms."""

import io
import json
import os
import subprocess
import sys
import zipfile

import pytest

from a2a_platform.console.forms.runtimes import FORMS, AgentForm, AgentToolForm, McpServerForm
from agents import runtimes
from agents.models import Credential, Secret
from agents.runtimes.llm.config import AgentTool, McpServer
from tests.console.member import errors_of, values_of, words
from tests.harness import Caller
from tests.harness.processes import program

ECHO = "tests.handlers.basic:echo"
SKILL = {"id": "a", "name": "A", "description": "Two\nlines", "tags": ["one, two"], "examples": ["x\ny", "z"]}


def stored(tenant, slug):
    return tenant.api.get(f"agents/{slug}/").json()


@pytest.mark.once
def test_each_runtime_has_a_form_with_all_its_settings():
    pairs = [(FORMS[name], runtimes.named(name).Config) for name in runtimes.NAMES]
    for form, config in [*pairs, (McpServerForm, McpServer), (AgentToolForm, AgentTool)]:
        assert {*form.base_fields, *form.lists} - {*AgentForm.base_fields} == set(
            config.model_json_schema()["properties"]
        )


def test_a_card_is_saved_as_what_differs_from_the_agents_own(tenant, owner):
    extension = {"uri": "urn:x", "required": True, "params": {"n": 1}}
    card = {"skills": [SKILL], "capabilities": {"extensions": [extension]}}
    agent = tenant.agent(ECHO, card=card, extendedCard={"skills": [SKILL | {"id": "b"}], "iconUrl": ""}, maxRunning=3)
    for page in ("card", "extended-card", "settings"):
        assert "Nothing changed." in words(owner.submit(f"agents/{agent.slug}/{page}/"))

    added = {"skills-TOTAL_FORMS": 3, "skills-0-DELETE": "on", "skills-2-id": "c", "skills-2-name": "다"}
    added |= {"skills-2-description": "C", "skills-2-tags": "x, y", "extensions-0-DELETE": "on"}
    owner.submit(f"agents/{agent.slug}/card/", {"version": "2", "access": "public", **added})
    now = stored(tenant, agent.slug)
    assert now["card"] == {
        "version": "2",
        "skills": [{"id": "c", "name": "다", "description": "C", "tags": ["x", "y"]}],
    }
    assert (now["access"], now["maxRunning"], now["extendedCard"]) == ("public", 3, agent["extendedCard"])

    diff = owner.page(f"agents/{agent.slug}/revisions/2/")
    assert '+ "version": "2",' in map(words, diff.select(".diff .good"))
    owner.act(f"agents/{agent.slug}/revisions/1/rollback/")
    assert stored(tenant, agent.slug)["card"] == agent["card"]


@pytest.mark.once
def test_errors_stand_beside_their_fields(tenant, owner):
    path = f"agents/{tenant.agent(ECHO, card={'skills': [SKILL, SKILL | {'id': 'b'}]}).slug}/card/"
    wrong = {
        "skills-0-DELETE": "on",
        "skills-1-inputModes": "nonsense",
        "iconUrl": "ftp://x",
        "provider_url": "https://a.b",
    }
    wrong |= {"extensions-TOTAL_FORMS": 1, "extensions-0-uri": "no scheme", "allowedOrigins": "https://a.b/path"}
    beside = {"skills-1-inputModes", "iconUrl", "provider_organization", "extensions-0-uri", "allowedOrigins"}
    assert set(errors_of(owner.submit(path, wrong, status=400))) == beside
    preview = owner.post(f"{path}preview/", owner.form(path) | wrong).json()
    assert (preview["result"], set(preview["errors"])) == (None, {f"id_{name}_error" for name in beside})
    assert "used twice" in errors_of(owner.submit(path, {"skills-1-id": "a"}, status=400))["skills"]
    assert set(errors_of(owner.submit(path, {"name": "a\0b", "skills-0-tags": "\0"}, status=400))) == {
        "name",
        "skills-0-tags",
    }
    assert "skills" in errors_of(owner.submit(path, {"skills-TOTAL_FORMS": "many"}, status=400))


@pytest.mark.once
def test_a_form_that_was_left_open_does_not_undo_a_later_change(tenant, owner):
    agent = tenant.agent(ECHO, access="public")
    path = f"agents/{agent.slug}/card/"
    old = owner.form(path)
    tenant.api.patch(f"agents/{agent.slug}/", json={"access": "private"})
    warned = owner.act(path, old, status=400)
    assert "while you were editing" in errors_of(warned)["form"]
    assert stored(tenant, agent.slug)["access"] == "private"
    owner.act(path, values_of(warned))
    assert stored(tenant, agent.slug)["access"] == "public"


@pytest.mark.once
def test_a_card_is_imported_from_a_file_or_a_url(tenant, owner):
    agent, other = tenant.agent(ECHO), tenant.agent("tests.handlers.console:expenses")
    path = f"agents/{agent.slug}/card/import/"
    saved_on_windows = json.dumps({"name": "경비", "skills": [SKILL]}, ensure_ascii=False).encode("utf-16")
    owner.submit(path, files={"card": ("card.json", saved_on_windows)})
    assert stored(tenant, agent.slug)["name"] == "경비"
    owner.submit(path, {"url": other.url})
    assert stored(tenant, agent.slug)["name"] == "Expenses"
    assert "not valid JSON" in errors_of(owner.submit(path, files={"card": ("card.json", b"{")}, status=400))["card"]


def test_a_remote_agent_is_tested_registered_and_keeps_its_key(tenant, owner):
    behind = tenant.caller(ECHO)
    path, given = "new-agent/remote/", {"url": behind.url, "apiKey": behind.client["apiKey"]}
    refused = owner.post(f"{path}test/", owner.form(path) | given | {"apiKey": "wrong"}).json()
    assert (refused["result"], list(refused["errors"])) == (None, ["id_apiKey_error"])
    assert "Echo" in owner.post(f"{path}test/", owner.form(path) | given).json()["result"]

    owner.submit(path, {"slug": "front", **given})
    settings = "agents/front/settings/"
    assert given["apiKey"] not in owner.get(settings).text
    assert "Echo" in owner.post(f"{settings}test/", owner.form(settings)).json()["result"]
    owner.submit(settings, {"pollSeconds": 5})
    task = Caller(f"{tenant.url}/front", tenant.client("front").headers).send("through")["task"]
    assert task["artifacts"][0]["parts"] == [{"text": "through"}]
    assert "again" in errors_of(owner.submit(settings, {"url": f"{tenant.url}/other"}, status=400))["apiKey"]


@pytest.mark.once
def test_an_llm_agent_has_lists_within_lists(tenant, owner):
    url = tenant.platform.url
    given = {"slug": "llm", "baseUrl": f"{url}/v1", "model": "m", "apiKey": "first", "instructions": "Be\r\nbrief.\r\n"}
    server = {"name": "crm", "url": f"{url}/mcp", "timeoutSeconds": 120, "headers-TOTAL_FORMS": 1}
    server |= {"headers-INITIAL_FORMS": 0, "headers-0-name": "X-Team", "headers-0-value": "second"}
    given |= {"mcpServers-TOTAL_FORMS": 1, **{f"mcpServers-0-{name}": value for name, value in server.items()}}
    wrong = {"mcpServers-0-name": "two words", "mcpServers-0-headers-0-name": "Host", "maxTurns": 0}
    assert set(errors_of(owner.submit("new-agent/llm/", given | wrong, status=400))) == {
        *("mcpServers-0-name", "mcpServers-0-headers", "maxTurns")
    }
    owner.submit("new-agent/llm/", given)
    assert "Nothing changed." in words(owner.submit("agents/llm/settings/"))
    owner.submit("agents/llm/settings/", {"apiKey-keep": None})
    config = stored(tenant, "llm")["config"]
    assert (config["apiKey"], config["instructions"]) == (None, "Be\nbrief.\n")
    assert Credential.objects.get(reference=config["mcpServers"][0]["headers"]["X-Team"]["sealed"]).value == "second"


def test_a_zip_with_a_folder_on_top_is_built_with_its_log(tenant, owner, eventually):
    program("bwrap")

    def built(code):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("My agent/agent.py", code)
            archive.writestr("__MACOSX/My agent/._agent.py", "")
        response = owner.post("upload/", {"slug": "own"}, files={"bundle": ("agent.zip", packed.getvalue())})
        return eventually(
            lambda: not (page := owner.page(response.headers["Location"])).select("[data-refresh]") and page
        )

    failed = built("raise ValueError('<b>no</b>')")
    assert "Failed" in words(failed.h1) and "ValueError: <b>no</b>" in failed.select_one("main pre").text
    working = built("from a2a_platform.sdk import agent\n@agent\nasync def main(run):\n    return 'built'\n")
    assert "Deployed" in words(working.h1)
    live = stored(tenant, "own")["config"]["build"]
    # A form that was opened before the last upload still names an older build.
    owner.submit("agents/own/settings/", {"allowedHosts": "api.example.com", "build": live - 1})
    assert stored(tenant, "own")["config"] == {"build": live, "allowedHosts": ["api.example.com"]}
    assert "bundle" in errors_of(
        owner.submit("upload/", {"slug": "own"}, files={"bundle": ("a.zip", b"text")}, status=400)
    )


@pytest.mark.once
def test_pause_and_delete(tenant, owner):
    caller = tenant.caller("tests.handlers.basic:greet")
    path = f"agents/{caller.agent.slug}/"
    caller.send("hi")
    owner.act(f"{path}pause/")
    assert stored(tenant, caller.agent.slug)["paused"]
    assert "Unfinished tasks: 1." in words(owner.submit(f"{path}delete/", {"slug": "other"}, status=400))
    owner.submit(f"{path}delete/", {"slug": caller.agent.slug, "unfinished": "cancel"})
    assert tenant.api.get(path).status_code == 404


def run_snippets(page, key=""):
    """Each snippet's task."""
    shell = ["bash", "-c"]
    programs = {"curl": shell, "OAuth": shell, "Python": [sys.executable, "-c"], "JavaScript": ["node", "-e"]}
    env = {"PATH": os.environ["PATH"], "A2A_API_KEY": key}
    return [
        json.loads(subprocess.check_output([*programs[panel["aria-label"]], panel.pre.text], env=env))["task"]
        for panel in page.select("[role=tabpanel]")
    ]


@pytest.mark.once
def test_snippets_work_as_copied(tenant, owner):
    text = """It's "$HOME" `id` {a} \\n </pre> 안녕 🙂\nend"""
    extensions = [{"uri": "urn:it's$x", "required": True}]
    agent = tenant.agent(
        ECHO, card={"skills": [SKILL | {"examples": [text]}], "capabilities": {"extensions": extensions}}
    )
    revealed = owner.submit("new-client/", {"name": "app", "agents": agent.slug})
    key = revealed.select_one("#api-key code").text
    tasks = run_snippets(revealed) + run_snippets(owner.page(f"agents/{agent.slug}/"), key)
    assert [task["artifacts"][0]["parts"] for task in tasks] == [[{"text": text}]] * 7
    assert len({task["id"] for task in tasks}) == 7

    public = tenant.agent("tests.handlers.console:data_only", access="public")
    states = [task["status"]["state"] for task in run_snippets(owner.page(f"agents/{public.slug}/"))]
    assert states == ["TASK_STATE_COMPLETED"] * 3


@pytest.mark.once
def test_a_key_of_several_lines_keeps_its_last_line_end(tenant, owner):
    slug = tenant.agent(ECHO).slug
    for name, typed, kept in [("KEY", "BEGIN\r\nEND\r\n", "BEGIN\nEND\n"), ("TOKEN", " abc\r\n", "abc")]:
        owner.submit(f"agents/{slug}/secrets/", {"name": name, "value": typed})
        assert Secret.objects.get(agent__tenant__slug=tenant.slug, name=name).value == kept
