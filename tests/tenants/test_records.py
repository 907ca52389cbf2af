"""Revisions and the audit log have a quota of their own."""

from datetime import timedelta
from itertools import count

from django.db.models import F

from agents.models import Agent
from tasks.usage.records import trim_records
from tests.tenants.people import ECHO, row


def test_changes_are_refused_when_records_fill_their_quota_until_old_ones_go(platform, tenant, operator):
    caller = tenant.caller(ECHO)
    task, path, numbers = caller.send("hi")["task"], f"agents/{caller.agent.slug}/", count()
    operator.patch(f"tenants/{tenant.slug}/quotas/", json={"maxStoredBytes": 10_000_000}).raise_for_status()

    def change():
        skills = [{"id": f"s{n}", "name": "s", "description": "d" * 4000, "tags": ["t"]} for n in range(50)]
        return tenant.api.patch(path, json={"card": {"version": str(next(numbers)), "skills": skills}})

    assert [change().status_code for _ in range(7)] == [200] * 6 + [429]
    assert tenant.api.post("clients/", json={"name": "more"}).status_code == 429
    assert tenant.api.post(f"clients/{caller.client['clientId']}/rotate/").is_success
    assert caller.send("hi")["task"]["status"]["state"] == "TASK_STATE_COMPLETED"

    agent = Agent.objects.get(tenant=row(tenant))
    agent.credentials.create(reference=f"{agent.pk:016x}", value="of an old revision", destination=[])
    small = {"runtime": "installed", "config": agent.current.config, "runtime_card": agent.current.runtime_card}
    for number in range(8, 18):
        agent.revision = agent.revisions.create(number=number, **small)
    agent.save(update_fields=["revision"])
    entries = row(tenant).audit_entries.count()
    trim_records()
    assert (agent.revisions.count(), row(tenant).audit_entries.count()) == (17, entries)

    agent.revisions.update(created_at=F("created_at") - timedelta(hours=2))
    trim_records()
    # Two of the old ones have a task.
    assert sorted(agent.revisions.values_list("number", flat=True)) == [1, *range(7, 18)]
    assert not agent.credentials.exists()
    assert tenant.api.get(f"tasks/{task['id']}/").json()["revision"] == 1
    assert tenant.api.get(f"{path}revisions/7/diff/").json()["diff"].startswith("--- revision 1\n")
    assert change().status_code == 200


def test_only_old_audit_entries_make_room(tenant, operator):
    operator.patch(f"tenants/{tenant.slug}/quotas/", json={"maxStoredBytes": 1000}).raise_for_status()
    entries = row(tenant).audit_entries
    old = entries.create(action="old", detail={"padding": "p" * 2_000_000})
    entries.filter(pk=old.pk).update(at=F("at") - timedelta(days=91))
    type(row(tenant)).objects.filter(slug=tenant.slug).update(record_bytes=2_000_000)
    trim_records()
    assert set(entries.values_list("action", flat=True)) == {"tenant.create", "management_key.create", "tenant.quotas"}
    assert tenant.api.post("clients/", json={"name": "more"}).status_code == 201


def test_the_log_and_unknown_routes_speak_as_the_rest_of_the_api_does(tenant):
    tenant.api.patch("", json={"retentionDays": 7})
    assert tenant.api.get("audit-log/").json()["results"][0]["detail"] == {"retentionDays": 7}
    answer = tenant.api.post("agents", json={})
    assert (answer.status_code, answer.json()) == (404, {"detail": "Not found. Every path ends with a slash."})
