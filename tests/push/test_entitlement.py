"""Calls are made only for a caller that could still register them."""

from itertools import count

import pytest
from aiohttp import web

from a2a_platform.tenants.models import RefreshToken
from tasks import doorbell
from tasks.push.models import PushConfig
from tests.harness import Caller, eventually
from tests.push.helpers import attempts, configure, send
from tests.tenants.people import person
from tests.tenants.test_oauth_flows import BACK, as_user, consent

DONE = "tests.handlers.push:done"


def later(call):
    return web.Response(status=503, headers={"Retry-After": "3600"})


def retried(tenant, task):
    """The attempt that follows, without its back-off."""
    before = len(eventually(lambda: attempts(tenant, task)))
    eventually(lambda: PushConfig.objects.filter(task_id=task["id"], lease=0).update(due=0))
    doorbell.ring("push")
    return eventually(lambda: attempts(tenant, task)[before:])[0]


def test_calls_are_withheld_when_a_right_goes_and_resume_when_it_is_back(platform, tenant, receivers):
    receiver, agent, public = receivers(later), tenant.agent(DONE), tenant.agent(DONE, access="public")
    configure(tenant, domains=["127.0.0.1"])
    app, paths = tenant.client(agent, redirectUris=[BACK]), count()
    people = {"disconnected": person(tenant), "end user": person(tenant), "member": person(tenant, "viewer")}
    people["logged out"] = person(tenant)
    callers = {name: Caller(agent.url, as_user(consent(platform, agent, app, one))) for name, one in people.items()}
    callers |= {"grant": tenant.caller(agent), "scope": tenant.caller(agent), "anonymous": Caller(public.url)}
    tasks = {name: send(caller, f"{receiver.base}/{next(paths)}") for name, caller in callers.items()}

    people["disconnected"].submit(f"/accounts/apps/{app['clientId']}/disconnect/", "/accounts/")
    tenant.api.delete(f"end-users/{people['end user'].user.end_user_of.get().pk}/").raise_for_status()
    tenant.api.delete(f"members/{people['member'].user.memberships.get().pk}/").raise_for_status()
    RefreshToken.objects.filter(user=people["logged out"].user).delete()
    for name, change in {"grant": {"agents": []}, "scope": {"scopes": ["send", "read"]}}.items():
        tenant.api.patch(f"clients/{callers[name].client['clientId']}/", json=change).raise_for_status()
    tenant.api.patch(f"agents/{public.slug}/", json={"access": "private"}).raise_for_status()

    # Workers learn of it within 2 s.
    for name in tasks.keys() - {"logged out"}:
        eventually(lambda name=name: "Withheld" in retried(tenant, tasks[name])["error"], timeout=8, interval=0.3)
    receiver.respond = lambda call: 204
    assert {name for name, task in tasks.items() if retried(tenant, task)["status"]} == {"logged out"}
    assert app["name"] in people["logged out"].get("/accounts/").text

    tenant.api.patch(f"clients/{callers['grant'].client['clientId']}/", json={"agents": [agent.slug]})
    consent(platform, agent, app, people["disconnected"])
    for name in ("grant", "disconnected"):
        retried(tenant, tasks[name])
        assert receiver.until(path=f"/{list(tasks).index(name)}")[0].state == "SUBMITTED"
    assert tenant.api.post(f"webhook-attempts/{attempts(tenant, tasks['scope'])[0]['id']}/resend/").status_code == 409


@pytest.mark.once
def test_deleting_an_agent_still_tells_its_callers(tenant, asker, receiver):
    send(asker, receiver.url)
    receiver.until("INPUT_REQUIRED")
    tenant.api.delete(f"agents/{asker.agent.slug}/?unfinishedTasks=cancel").raise_for_status()
    assert receiver.until("CANCELED")
