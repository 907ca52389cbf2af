"""What a task's detail hides, no list, search or export shows."""

import io
import json
import zipfile

import pytest

from tests.harness import eventually
from tests.push.conftest import receiver, receivers  # noqa: F401
from tests.push.helpers import attempts, send
from tests.tenants.people import ECHO, person

SECRET = 'pa"ss-7f3a9c'


def exported(tenant):
    archive = zipfile.ZipFile(io.BytesIO(tenant.api.get("export/").content))
    return {name: archive.read(name) for name in archive.namelist()}


def test_a_secret_shows_in_no_list_search_or_export(platform, tenant, receiver):  # noqa: F811
    caller, viewer = tenant.caller(ECHO), person(tenant, "viewer")
    tenant.api.put(f"agents/{caller.agent.slug}/secrets/KEY/", json={"value": SECRET}).raise_for_status()
    task = send(caller, f"{receiver.base}/services/7f3a9c?key=7f3a9c", f"use {SECRET} now")
    # The list reads only a message's start, which here ends inside the secret.
    for length in range(1780, 1900, 4):
        caller.send([{"data": "x" * length}, {"text": f"{SECRET} and more"}])
    eventually(lambda: len(attempts(tenant, task)) == 4)

    console = f"/admin/tenants/{tenant.slug}/"
    pages = [tenant.api.get(path) for path in ("tasks/", f"tasks/{task['id']}/", "webhook-attempts/")]
    pages += [viewer.get(console + path) for path in ("tasks/", "tasks.csv", f"tasks/{task['id']}/", "webhooks/")]
    assert [page.url.path for page in pages if "ss-7" in page.raise_for_status().text or "7f3a9c" in page.text] == []
    assert pages[0].json()["results"][-1]["preview"] == "use [hidden] now"
    assert attempts(tenant, task)[0]["url"] == f"{receiver.base}/…"

    def found(text):
        page = tenant.api.get("tasks/", params={"q": text, "pageSize": 1}).json()
        return len(page["results"]), page["next"]

    assert (found("ss-7f"), found("NOW")) == ((0, None), (1, None))
    files = exported(tenant)
    assert [name for name, content in files.items() if b"7f3a9c" in content] == []
    rows = {row["id"]: row for row in map(json.loads, files["tasks.task.jsonl"].splitlines())}
    assert json.loads(rows[task["id"]]["message"])["parts"] == [{"text": "use [hidden] now"}] and len(rows) == 31


@pytest.mark.once
def test_an_export_names_its_own_files_and_hides_secrets_in_large_step_results(tenant):
    caller = tenant.caller("tests.handlers.tenants:hoarder")
    tenant.api.put(f"agents/{caller.agent.slug}/secrets/KEY/", json={"value": SECRET}).raise_for_status()
    caller.send("go")
    files = exported(tenant)
    [artifact] = map(json.loads, files["tasks.artifact.jsonl"].splitlines())
    assert files[json.loads(artifact["body"])["parts"][0]["url"]] == b"x" * 3_000_000
    assert len([name for name in files if name.startswith("files/")]) == 2
    assert [name for name, content in files.items() if b"7f3a9c" in content] == []
