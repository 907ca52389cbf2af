"""Calls are made only for a caller that could still register them."""

from datetime import timedelta
from functools import partial

import pytest
from aiohttp import web
from django.db.models import F

from a2a_platform.tenants import members
from a2a_platform.tenants.models import Consent, RefreshToken
from agents.models import Agent
from tasks.models import Task
from tasks.oversight import removal
from tasks.push.models import PushConfig
from tests.harness import Caller, eventually
from tests.push.helpers import attempts, configure, send
from tests.tenants.conftest import provider  # noqa: F401
from tests.tenants.people import bearer, person
from tests.tenants.provider import AUDIENCE
from tests.tenants.test_oauth_flows import BACK, as_user, consent

DONE = "tests.handlers.push:done"


def later(call):
    return web.Response(status=503, headers={"Retry-After": "3600"})


def retried(tenant, tasks):
    """For each task, the attempt that follows, without its back-off."""
    before = {name: len(eventually(partial(attempts, tenant, task))) for name, task in tasks.items()}
    PushConfig.objects.filter(task_id__in=[task["id"] for task in tasks.values()], lease=0).update(due=0)
    return {name: eventually(lambda name=name: attempts(tenant, tasks[name])[before[name] :])[0] for name in tasks}


def test_calls_are_withheld_when_a_right_goes_and_resume_when_it_is_back(platform, tenant, receivers, provider):  # noqa: F811
    receiver, agent, public = receivers(later), tenant.agent(DONE), tenant.agent(DONE, access="public")
    configure(tenant, domains=["127.0.0.1"])
    app = tenant.client(agent, redirectUris=[BACK], externalId="app")
    tenant.api.put("identity-provider/", json=provider.settings(audience=AUDIENCE)).raise_for_status()
    people = {"disconnected": person(tenant), "end user": person(tenant), "member": person(tenant, "viewer")}
    people["logged out"] = person(tenant)
    callers = {name: Caller(agent.url, as_user(consent(platform, agent, app, one))) for name, one in people.items()}
    callers |= {"grant": tenant.caller(agent), "scope": tenant.caller(agent), "anonymous": Caller(public.url)}
    callers["provider"] = Caller(agent.url, bearer(provider.sign(sub="ann", client_id="app")))
    tasks = {name: send(callers[name], f"{receiver.base}/{index}") for index, name in enumerate(callers)}

    assert {eventually(partial(attempts, tenant, task))[0]["status"] for task in tasks.values()} == {503}

    tenant.api.delete("identity-provider/").raise_for_status()
    people["disconnected"].submit(f"/accounts/apps/{app['clientId']}/disconnect/", "/accounts/")
    tenant.api.delete(f"end-users/{people['end user'].user.end_user_of.get().pk}/").raise_for_status()
    tenant.api.delete(f"members/{people['member'].user.memberships.get().pk}/").raise_for_status()
    RefreshToken.objects.filter(user=people["logged out"].user).delete()
    for name, change in {"grant": {"agents": []}, "scope": {"scopes": ["send", "read"]}}.items():
        tenant.api.patch(f"clients/{callers[name].client['clientId']}/", json=change).raise_for_status()
    tenant.api.patch(f"agents/{public.slug}/", json={"access": "private"}).raise_for_status()

    def called():
        return {name for name, attempt in retried(tenant, tasks).items() if "Withheld" not in attempt["error"]}

    # Workers learn of it within 2 s.
    eventually(lambda: called() == {"logged out"}, timeout=10)
    assert app["name"] in people["logged out"].get("/accounts/").text

    tenant.api.patch(f"clients/{callers['grant'].client['clientId']}/", json={"agents": [agent.slug]})
    consent(platform, agent, app, people["disconnected"])
    receiver.respond = lambda call: 204
    retried(tenant, tasks)
    paths = {f"/{list(tasks).index(name)}" for name in ("grant", "disconnected", "logged out")}
    assert [receiver.until(path=path)[0].state for path in paths] == ["SUBMITTED"] * 3
    assert {call.path for call in receiver.calls if call.status == 204} == paths
    assert tenant.api.post(f"webhook-attempts/{attempts(tenant, tasks['scope'])[0]['id']}/resend/").status_code == 409


@pytest.mark.once
def test_ending_tokens_does_not_end_the_consent_of_someone_who_still_belongs(platform, tenant):
    agent, member, former = tenant.agent(DONE), person(tenant, "viewer"), person(tenant)
    app = tenant.client(agent, redirectUris=[BACK])
    for one in (member, former):
        consent(platform, agent, app, one)
    consents = Consent.objects.filter(application__client_id=app["clientId"]).values_list("user", flat=True)

    tenant.api.post(f"clients/{app['clientId']}/rotate/", json={"overlapSeconds": 0}).raise_for_status()
    assert not RefreshToken.objects.filter(application__client_id=app["clientId"]).exists()
    assert set(consents.all()) == {member.user.pk, former.user.pk}

    # As if only being an operator had let this one in.
    former.user.end_user_of.all().delete()
    for one in (member, former):
        members.end_operator(one.user)
    assert set(consents.all()) == {member.user.pk}


@pytest.mark.once
def test_deleting_an_agent_still_tells_its_callers(tenant, asker, receiver):
    send(asker, receiver.url)
    receiver.until("INPUT_REQUIRED")
    tenant.api.delete(f"agents/{asker.agent.slug}/?unfinishedTasks=cancel").raise_for_status()
    assert receiver.until("CANCELED")


@pytest.mark.once
def test_an_agent_that_is_left_to_finish_stays_until_its_last_webhook_has_arrived(tenant, done, receivers):
    down = [True]
    receiver = receivers(lambda call: later(call) if down else web.Response())
    task = send(done, receiver.url)
    eventually(partial(attempts, tenant, task))
    eventually(Task.objects.filter(id=task["id"], run_state="done").exists)
    assert tenant.api.delete(f"agents/{done.agent.slug}/?unfinishedTasks=finish").status_code == 202
    agent = Agent.objects.filter(tenant__slug=tenant.slug)
    agent.update(closing_at=F("closing_at") - timedelta(minutes=1))
    removal.advance()
    assert agent.get().deleted_at is None
    down.clear()
    PushConfig.objects.filter(task_id=task["id"]).update(due=0)
    assert receiver.until("COMPLETED")
    eventually(lambda: not agent.existing().exists())
