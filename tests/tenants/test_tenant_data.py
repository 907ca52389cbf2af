"""Usage, retention, and what the operator does with a whole tenant."""

import io
import json
import zipfile
from datetime import timedelta

from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from a2a_platform.tenants.actors import COMMAND_LINE
from a2a_platform.tenants.models import AccessToken, Credential, Tenant, User
from a2a_platform.tenants.signin import signin_link
from tasks import control, doorbell
from tasks.models import StoredFile, Task
from tasks.usage import cleanup, meter
from tasks.usage.models import Chore
from tasks.usage.services import Cleaning
from tests.tenants.people import ECHO, bearer, person, row, send, token_request, unique

ASKER, WRITER = "tests.handlers.tenants:asker", "tests.handlers.tenants:writer"


def metered(tenant):
    """The usage and stored bytes, without the wait for a worker's next pass."""
    meter.count_new(lag=timedelta())
    meter.count_growth()
    usage = {(one["agent"], one["clientId"]): one for one in tenant.api.get("usage/").json()["results"]}
    return usage, tenant.api.get("usage/current/").json()["storedBytes"]


def true_size(tenant):
    return sum(Task.objects.filter(tenant__slug=tenant.slug).values_list("size", flat=True))


def upload(tenant):
    """A bundle's stored source, without the seconds that building one takes."""
    source = default_storage.save(f"bundles/{unique()}.zip", ContentFile(b"the bundle"))
    row(tenant).builds.create(agent_slug="built", source=source, size=10, state="failed")
    return source


def test_usage_counts_each_task_once_and_outlives_it(tenant, eventually):
    echo, asker = tenant.caller(ECHO), tenant.caller(ASKER)
    echoes, asks = ((caller.agent.slug, caller.client["clientId"]) for caller in (echo, asker))
    for _ in range(3):
        echo.send("hi")
    answered, canceled, waiting = (asker.send("go")["task"]["id"] for _ in range(3))

    def counts():
        usage, stored = metered(tenant)
        shown = {key: (one["tasks"], one["completed"], one["canceled"]) for key, one in usage.items()}
        return shown, sum(one["bytes"] for one in usage.values()), stored

    size = true_size(tenant)
    eventually(lambda: counts() == ({echoes: (3, 3, 0), asks: (3, 0, 0)}, size, size))
    asker.send("x" * 1000, taskId=answered)
    asker.call("CancelTask", {"id": canceled})
    size, totals = true_size(tenant), {echoes: (3, 3, 0), asks: (3, 1, 1)}
    eventually(lambda: counts() == (totals, size, size))
    assert tenant.api.get("usage/", params={"since": timezone.now().date() + timedelta(days=1)}).json()["results"] == []

    long_ago = timezone.now() - timedelta(days=3)
    Task.objects.filter(tenant__slug=tenant.slug).update(created_at=long_ago, status_at=long_ago)
    Task.objects.filter(pk=answered).update(status_at=timezone.now())
    cleanup.apply_retention()
    assert true_size(tenant) == size

    tenant.api.patch("", json={"retentionDays": 2})
    cleanup.apply_retention()
    assert set(row(tenant).tasks.values_list("pk", flat=True)) == {answered, waiting}
    eventually(lambda: counts() == (totals, size, true_size(tenant)))


def test_a_task_that_is_purged_before_it_was_metered_still_counts(tenant):
    tenant.caller(ECHO).send("hi")
    size = true_size(tenant)
    control.purge(row(tenant).tasks.all())

    usage, stored = metered(tenant)
    assert ([(one["tasks"], one["completed"], one["bytes"]) for one in usage.values()], stored) == ([(1, 1, size)], 0)


def test_expired_secrets_are_forgotten(platform, tenant):
    expired, live = tenant.client(), tenant.client()
    for client in (expired, live):
        token_request(platform, client)
    AccessToken.objects.filter(application__client_id=expired["clientId"]).update(expires=timezone.now())
    Credential.objects.filter(client__client_id=expired["clientId"]).update(expires_at=timezone.now())
    cleanup.forget_expired_secrets()

    for model, client in ((AccessToken, "application"), (Credential, "client")):
        left = model.objects.filter(**{f"{client}__tenant__slug": tenant.slug})
        assert set(left.values_list(f"{client}__client_id", flat=True)) == {live["clientId"]}


def test_the_operator_creates_tenants_and_each_sees_only_itself(tenant, operator):
    slug = unique("t")
    created = operator.post("tenants/", json={"slug": slug, "name": "Acme"}).json()
    own = bearer(created["managementKey"])

    assert [one["slug"] for one in operator.get("tenants/", headers=own).json()["results"]] == [slug]
    foreign, missing = (operator.get(f"tenants/{name}/", headers=own) for name in (tenant.slug, "missing"))
    assert (foreign.status_code, foreign.text) == (404, missing.text)
    assert operator.post("tenants/", json={"slug": unique()}, headers=own).status_code == 403
    assert {operator.post("tenants/", json={"slug": bad}).status_code for bad in (slug, "A", "a/b", "")} == {400}


def test_a_suspended_tenant_serves_nobody_and_loses_nothing(platform, tenant, operator):
    caller = tenant.caller(ASKER)
    task, other = caller.send("go")["task"], tenant.client(caller.agent)
    assert tenant.api.post("suspend/").status_code == 403
    operator.post(f"tenants/{tenant.slug}/suspend/")

    assert send(platform, caller.agent, other.headers).status_code == 403
    assert token_request(platform, other).status_code == 401
    assert tenant.api.get("clients/").status_code == 200
    assert [tenant.api.post(path, json={"name": "x"}).status_code for path in ("clients/", "resume/")] == [403, 403]
    operator.post(f"tenants/{tenant.slug}/resume/")
    assert caller.send("back", taskId=task["id"])["task"]["status"]["state"] == "TASK_STATE_COMPLETED"


def test_an_export_holds_the_tenants_data_and_no_secret(platform, tenant, operator):
    caller, member = tenant.caller(WRITER), person(tenant, "viewer").user
    task = caller.send("3000000")["task"]
    tenant.api.put(f"agents/{caller.agent.slug}/secrets/TOKEN/", json={"value": "hunter2"}).raise_for_status()
    upload(tenant)
    foreign = platform.tenant().caller(ECHO).send("foreign words")["task"]

    archive = zipfile.ZipFile(io.BytesIO(operator.get(f"tenants/{tenant.slug}/export/").content))
    files = {name: archive.read(name) for name in archive.namelist()}
    assert [json.loads(line)["id"] for line in files["tasks.task.jsonl"].splitlines()] == [task["id"]]
    assert json.loads(files["tenants.user.jsonl"])["username"] == member.username
    assert files["tasks.event.jsonl"] and {b"x" * 3_000_000, b"the bundle"} <= set(files.values())
    digest = Credential.objects.filter(client__tenant__slug=tenant.slug).first().digest
    for absent in ("hunter2", "PRIVATE KEY", "gAAAAA", digest, foreign["id"]):
        assert absent.encode() not in b"".join(files.values())


def test_deleting_a_tenant_removes_all_its_data_and_frees_its_name(platform, tenant, operator, eventually):
    tenant_id, neighbour = row(tenant).pk, platform.tenant().caller(ECHO)
    kept = neighbour.send("hi")["task"]
    caller = tenant.caller(WRITER)
    task_ids = [caller.send("3000000")["task"]["id"], tenant.caller("tests.handlers.tenants:busy").start("go")["id"]]
    token_request(platform, caller.client)
    only_here, also_elsewhere = person(tenant).user, person(tenant, "owner").user
    also_elsewhere.end_user_of.create(tenant=Task.objects.get(pk=kept["id"]).tenant)
    signin_link(COMMAND_LINE, row(tenant))
    source = upload(tenant)
    metered(tenant)
    (stored,) = StoredFile.objects.filter(task__tenant=tenant_id)

    assert operator.delete(f"tenants/{tenant.slug}/").status_code == 204
    assert tenant.api.get("").status_code == 401
    assert operator.post("tenants/", json={"slug": tenant.slug}).status_code == 201
    Tenant.objects.filter(pk=tenant_id).update(deleted_at=timezone.now() - timedelta(minutes=1))
    Chore.objects.filter(name="erase_deleted_tenants").update(due=timezone.now())
    doorbell.ring(Cleaning.name)
    eventually(lambda: not Tenant.objects.filter(pk=tenant_id).exists())

    for model in apps.get_models():
        for column, values in (("tenant_id", [tenant_id]), ("task_id", task_ids)):
            if hasattr(model, column):
                assert not model.objects.filter(**{f"{column}__in": values}).exists(), model
    assert not (default_storage.exists(stored.path) or default_storage.exists(source))
    usernames = [only_here.username, also_elsewhere.username, f"{tenant.slug}/owner"]
    assert list(User.objects.filter(username__in=usernames)) == [also_elsewhere]
    assert neighbour.get(kept["id"])["id"] == kept["id"]


def test_retention_waits_while_a_tenant_is_suspended(tenant, operator):
    tenant.caller(ECHO).send("hi")
    tenant.api.patch("", json={"retentionDays": 1})
    operator.post(f"tenants/{tenant.slug}/suspend/")
    long_ago = timezone.now() - timedelta(days=3)
    row(tenant).tasks.update(created_at=long_ago, status_at=long_ago)

    cleanup.apply_retention()
    assert row(tenant).tasks.count() == 1


def test_a_deleted_agents_last_tasks_count_under_its_name(tenant):
    caller = tenant.caller(ECHO)
    caller.send("hi")
    assert tenant.api.delete(f"agents/{caller.agent.slug}/").status_code == 204
    assert list(metered(tenant)[0]) == [(caller.agent.slug, caller.client["clientId"])]
