"""From an upload to a live revision, or to a failure that changes nothing."""

from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from a2a_platform.tenants.models import Tenant
from agents.bundles.models import Build, UnfitWorker
from tasks import builds
from tasks.models import Lease
from tests.bundles.tools import WORKER, answer, deploy, finished, upload, zipped
from tests.harness import eventually


def test_a_failed_build_shows_its_log_and_leaves_the_live_revision(tenant):
    caller = tenant.caller(deploy(tenant, {"agent.py": WORKER}))
    failures = {
        "x = 1\nraise KeyError('oops')": 'agent.py", line 2',
        "main = 3": "needs an async function named `main`",
    }
    uploads = {said: upload(tenant, "bundle", {"agent.py": source}) for source, said in failures.items()}
    for said, response in uploads.items():
        build = finished(tenant, "bundle", response)
        assert (build["state"], build["revision"]) == ("failed", None)
        assert said in build["log"]
        refused = tenant.api.patch("agents/bundle/", json={"config": {"build": build["id"]}})
        assert "no successful build" in refused.json()["errors"]["config.build"][0]
    assert tenant.api.get("agents/bundle/").json()["revision"] == 1
    assert answer(caller.send("echo still here")) == "still here"


def test_settings_last_across_deploys_and_only_unused_builds_can_be_deleted(platform, tenant):
    first = deploy(tenant, {"agent.py": WORKER}, access="public", allowedHosts="API.example.com, *.example.org:8443")
    parked = (caller := tenant.caller(first)).send("everything")["task"]
    second = deploy(tenant, {"agent.py": WORKER})
    assert (second["name"], second["access"]) == ("Worker", "public")
    assert second["config"]["allowedHosts"] == ["api.example.com", "*.example.org:8443"]

    old, live = (f"agents/bundle/bundles/{agent['config']['build']}/" for agent in (first, second))
    outsider = platform.tenant()
    assert outsider.api.get(live).status_code == outsider.api.delete(old).status_code == 404
    stolen = outsider.api.post("agents/", json={"slug": "bundle", "runtime": "bundle", "config": second["config"]})
    assert stolen.status_code == 400

    assert tenant.api.delete(live).status_code == tenant.api.delete(old).status_code == 409
    caller.call("CancelTask", {"id": parked["id"]})
    stored = Build.objects.get(pk=first["config"]["build"])
    assert tenant.api.delete(old).status_code == 204
    assert not default_storage.exists(stored.source) and not default_storage.exists(stored.built)

    for days in (8, 1):
        ended = timezone.now() - timedelta(days=days)
        recent = Build.objects.create(tenant=stored.tenant, agent_slug="new", state="failed", size=0, finished_at=ended)
    builds.remove_failed()
    last = Build.objects.get(pk=second["config"]["build"])
    assert tenant.api.delete("agents/bundle/", params={"unfinishedTasks": "cancel"}).is_success
    eventually(lambda: not default_storage.exists(last.built))
    assert list(stored.tenant.builds.all()) == [recent]


@pytest.mark.parametrize(
    ("slug", "body", "options", "field"),
    [
        ("bundle", b"", {}, "bundle"),
        ("bundle", zipped({"../agent.py": ""}), {}, "bundle"),
        ("-", zipped({"agent.py": ""}), {}, "slug"),
        ("bundle", zipped({"agent.py": ""}), {"allowedHosts": "https://example.com/"}, "allowedHosts[0]"),
        ("bundle", zipped({"agent.py": ""}), {"access": "anyone"}, "access"),
    ],
    ids=["empty", "path", "slug", "host", "access"],
)
def test_a_bad_upload_is_refused_at_once(tenant, slug, body, options, field):
    response = upload(tenant, slug, body, **options)
    assert (response.status_code, list(response.json()["errors"])) == (400, [field])
    assert tenant.api.get(f"agents/{slug}/bundles/").json()["results"] == []


def test_a_build_that_outgrows_the_quota_fails_and_keeps_no_result(tenant):
    files = {"agent.py": WORKER, "large only when unpacked": bytes(2**21)}
    Tenant.objects.filter(slug=tenant.slug).update(max_stored_bytes=2**20)
    build = finished(tenant, "bundle", upload(tenant, "bundle", files))
    assert build["state"] == "failed" and "quota of stored bytes" in build["problem"]
    folder, source = Build.objects.get(pk=build["id"]).source.rsplit("/", 1)
    assert default_storage.listdir(folder)[1] == [source]


def test_an_upload_is_refused_only_while_every_live_worker_lacks_a_sandbox(tenant):
    live = Lease.objects.values_list("pk", flat=True)
    try:
        UnfitWorker.objects.bulk_create(UnfitWorker(worker, "No namespaces.") for worker in ["gone", *live])
        refused = upload(tenant, "bundle", {"agent.py": WORKER})
        assert (refused.status_code, refused.json()["detail"]) == (409, "No namespaces.")
        assert tenant.api.get("agents/bundle/bundles/").json()["results"] == []
        UnfitWorker.objects.filter(pk=live[0]).delete()
        assert upload(tenant, "bundle", b"").status_code == 400
    finally:
        UnfitWorker.objects.all().delete()
