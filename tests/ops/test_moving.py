"""Backups, the move between shapes, and a new secret key: each with a parked task that must then finish."""

import shutil
import stat
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from tests.harness import Caller, Installation, Tenant
from tests.harness.servers import postgres_program

SECRET = "the agent's 비밀"
FIRST = "안녕 \0 😀"


@dataclass
class Parked:
    tenant: Tenant
    caller: Caller
    task: dict
    jwks: dict

    @classmethod
    def on(cls, tenant):
        installation = tenant.platform
        caller = tenant.caller("tests.handlers.ops:interview")
        tenant.api.put(f"agents/{caller.agent.slug}/secrets/token/", json={"value": SECRET}).raise_for_status()
        task = caller.send(FIRST)["task"]
        assert task["status"]["state"] == "TASK_STATE_INPUT_REQUIRED"
        return cls(tenant, caller, task, installation.http.get(f"/a2a/{tenant.slug}/.well-known/jwks.json").json())

    def finishes_on(self, installation):
        caller = self.caller.via(installation.url)
        assert caller.get(self.task["id"])["status"] == self.task["status"]
        large, result = caller.send("yes", taskId=self.task["id"])["task"]["artifacts"]
        assert installation.http.get(large["parts"][0]["url"]).content == bytes(range(256)) * 8192
        assert result["parts"][0]["data"] == {"first": FIRST, "answer": "yes", "secret": SECRET}
        assert installation.http.get(f"/a2a/{self.tenant.slug}/.well-known/jwks.json").json() == self.jwks
        # New rows must not collide with the ids that came along.
        tenant = Tenant(installation, self.tenant.slug, self.tenant.key)
        assert tenant.caller("tests.handlers.ops:echo").send("new")["task"]["artifacts"]


def same_key(installation):
    return {"A2A_SECRET_KEY": installation.env["A2A_SECRET_KEY"]}


def import_under_a_new_key(target, file, source):
    old_key = {"A2A_SECRET_KEY_FALLBACKS": source.env["A2A_SECRET_KEY"]}
    target.command("import", file, env=old_key)
    assert "need a key" in target.run("reencrypt").stderr
    target.command("reencrypt", env=old_key)


@pytest.fixture(scope="module")
def exported(up, owner):
    """A running installation's export."""
    parked = Parked.on(owner)
    up.command("export", file := up.folder / "backup.zip")
    return up, parked, file


@pytest.mark.once
def test_an_export_runs_on_under_a_new_key(exported, launch):
    source, parked, file = exported
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    target = launch(start=False)
    import_under_a_new_key(target, file, source)
    parked.finishes_on(target.start())


@pytest.mark.once
def test_an_import_that_cannot_be_whole_changes_nothing(exported, launch, tmp_path):
    source, _, file = exported
    target = launch(start=False)
    with ThreadPoolExecutor() as threads:
        keyless, occupied = threads.map(lambda installation: installation.run("import", file), [target, source])
    assert "another key" in keyless.stderr
    assert "already has tenants" in occupied.stderr

    with zipfile.ZipFile(file) as archive:
        tables = [entry for entry in archive.infolist() if entry.filename.startswith("tables/")]
        assert not any(b"PRIVATE KEY" in archive.read(table) or b"agent's" in archive.read(table) for table in tables)
    damaged = bytearray(file.read_bytes())
    damaged[archive.infolist()[-1].header_offset + 200] ^= 0xFF
    (tmp_path / "damaged.zip").write_bytes(damaged)
    assert "is damaged" in target.run("import", tmp_path / "damaged.zip", env=same_key(source)).stderr
    assert target.sql("SELECT count(*) FROM tenants_tenant") == [(0,)]


@pytest.mark.cluster
def test_an_export_moves_from_cluster_to_embedded_and_from_there_to_a_cluster(exported, launch, tmp_path):
    source, parked, file = exported
    embedded = launch(same_key(source), shape="embedded", start=False)
    embedded.command("import", file)
    embedded.command("export", tmp_path / "move.zip")
    cluster = launch(start=False)

    def move_under_a_new_key():
        import_under_a_new_key(cluster, tmp_path / "move.zip", source)
        return cluster.start()

    with ThreadPoolExecutor() as threads:
        moved = threads.submit(move_under_a_new_key)
        parked.finishes_on(embedded.start())
    parked.finishes_on(moved.result())


@pytest.mark.cluster
def test_a_running_cluster_is_restored_from_pg_dump(exported, tmp_path):
    source, parked, _ = exported
    dump = [postgres_program("pg_dump"), "--format=custom", "--file", tmp_path / "dump", source.env["DATABASE_URL"]]
    subprocess.run(dump, check=True)

    target = Installation("cluster", env=same_key(source), postgres=source.postgres)
    target.prepare()
    restore = [postgres_program("pg_restore"), "--dbname", target.env["DATABASE_URL"], tmp_path / "dump"]
    subprocess.run(restore, check=True)
    shutil.copytree(source.data_dir / "storage", target.data_dir / "storage")
    with target:
        parked.finishes_on(target)
