"""Every URL of the console, as each role, as another tenant's owner, and as nobody."""

import re
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from a2a_platform.console.urls import site
from a2a_platform.tenants import management_keys, members
from a2a_platform.tenants.actors import COMMAND_LINE
from a2a_platform.tenants.models import EndUser, Tenant
from agents import hosts, secrets
from tasks.push.models import Attempt
from tests.console.member import Member, new_user
from tests.harness import eventually

RANKS = VIEWER, DEVELOPER, OWNER, OPERATOR = "viewer", "developer", "owner", "operator"

# The least role that may GET and that may POST, and whose id the URL's `pk` is.
EXPECTED = {
    "dashboard": (VIEWER, None),
    "agents": (VIEWER, None),
    "choose_runtime": (DEVELOPER, None),
    "new_agent": (DEVELOPER, DEVELOPER),
    "test_new_agent": (None, DEVELOPER),
    "test_agent": (None, DEVELOPER),
    "agent": (VIEWER, None),
    "agent_settings": (VIEWER, DEVELOPER),
    "pause_agent": (None, DEVELOPER),
    "resume_agent": (None, DEVELOPER),
    "delete_agent": (DEVELOPER, DEVELOPER),
    "revisions": (VIEWER, None),
    "revision": (VIEWER, None),
    "roll_back": (None, DEVELOPER),
    "agent_secrets": (VIEWER, DEVELOPER),
    "delete_secret": (None, DEVELOPER, "secret"),
    "agent_hosts": (VIEWER, DEVELOPER),
    "remove_host": (None, DEVELOPER, "host"),
    "card": (VIEWER, DEVELOPER),
    "extended_card": (VIEWER, DEVELOPER),
    "preview_card": (None, DEVELOPER),
    "import_card": (DEVELOPER, DEVELOPER),
    "refresh_card": (None, DEVELOPER),
    "upload": (DEVELOPER, DEVELOPER),
    "builds": (VIEWER, None),
    "build": (VIEWER, None, "build"),
    "delete_build": (None, DEVELOPER, "build"),
    "playground": (DEVELOPER, None),
    "playground_token": (None, DEVELOPER),
    "clients": (VIEWER, None),
    "new_client": (DEVELOPER, DEVELOPER),
    "client": (VIEWER, DEVELOPER),
    "rotate_client": (DEVELOPER, DEVELOPER),
    "revoke": (None, DEVELOPER),
    "tasks": (VIEWER, None),
    "tasks_csv": (VIEWER, None),
    "task": (VIEWER, None),
    "task_file": (VIEWER, None),
    "context": (VIEWER, None),
    "cancel_task": (None, DEVELOPER),
    "rerun_task": (None, DEVELOPER),
    "webhooks": (VIEWER, None),
    "resend_webhook": (None, DEVELOPER, "attempt"),
    "usage": (VIEWER, None),
    "usage_csv": (VIEWER, None),
    "audit": (VIEWER, None),
    "members": (VIEWER, OWNER),
    "set_role": (None, OWNER, "member"),
    "remove_member": (None, OWNER, "member"),
    "withdraw_invitation": (None, OWNER, "invitation"),
    "end_users": (VIEWER, None),
    "remove_end_user": (None, OWNER, "end_user"),
    "general": (VIEWER, OWNER),
    "quotas": (VIEWER, OPERATOR),
    "webhook_rules": (VIEWER, OWNER),
    "sso": (VIEWER, OWNER),
    "management_keys": (VIEWER, VIEWER),
    "change_key": (None, OWNER, "key"),
    "signing_keys": (VIEWER, OWNER),
    "revoke_signing_key": (None, OWNER, "signing_key"),
    "export_tenant": (None, OWNER),
    "suspend_tenant": (None, OPERATOR),
    "resume_tenant": (None, OPERATOR),
    "delete_tenant": (OPERATOR, OPERATOR),
    "index": (VIEWER, None),
    "tenants": (OPERATOR, None),
    "new_tenant": (OPERATOR, OPERATOR),
    "host_names": (OPERATOR, None),
    "approve_host": (None, OPERATOR, "host"),
    "operator_keys": (OPERATOR, OPERATOR),
    "change_operator_key": (None, OPERATOR, "operator_key"),
    "operator_sso": (OPERATOR, OPERATOR),
    "operator_audit": (OPERATOR, None),
}
OPEN = {"login", "language", "unknown"}
ROUTES = {pattern.name: str(pattern.pattern) for pattern in site.get_urls()}
PRIVATE = "kept-within"


def furnish(platform, receiver):
    """A tenant with one of everything."""
    tenant = platform.tenant()
    caller = tenant.caller("tests.handlers.basic:fail", slug=PRIVATE)
    task = caller.send(f"fail {PRIVATE}", {"taskPushNotificationConfig": {"url": receiver.url}})["task"]
    row = Tenant.objects.get(slug=tenant.slug)
    agent = row.agents.get()
    secrets.write(COMMAND_LINE, agent, "NAME", "value")
    things = {
        "secret": agent.secrets.get(),
        "host": hosts.request(COMMAND_LINE, agent, f"{tenant.slug}.example.com"),
        "build": row.builds.create(agent_slug=PRIVATE, size=1, state="failed", finished_at=timezone.now()),
        "attempt": eventually(Attempt.objects.filter(tenant=row).first),
        "member": new_user(tenant, VIEWER).memberships.get(),
        "invitation": members.invite(COMMAND_LINE, row, role=VIEWER, note=PRIVATE)[0],
        "end_user": EndUser.objects.create(tenant=row, user=new_user(tenant)),
        "key": management_keys.create_key(COMMAND_LINE, row, name=PRIVATE)[0],
        "operator_key": management_keys.create_key(COMMAND_LINE, None, name="spare")[0],
        "signing_key": row.signing_keys.get(),
    }
    values = {"slug": PRIVATE, "runtime": "installed", "number": 1, "task_id": task["id"]}
    values |= {"tenant": tenant.slug, "client_id": caller.client["clientId"]}

    def url(name, **others):
        given = values | others
        for kind in EXPECTED[name][2:]:
            given.setdefault("pk", things[kind].pk)
        return "/admin/" + re.sub(r"<\w+:(\w+)>", lambda found: str(given[found[1]]), ROUTES[name])

    return SimpleNamespace(tenant=tenant, row=row, caller=caller, url=url)


@pytest.fixture(scope="module")
def home(platform, receiver):
    return furnish(platform, receiver)


def test_every_route_has_an_expectation():
    assert set(ROUTES) == set(EXPECTED) | OPEN
    assert len(ROUTES) == len(site.get_urls())


@pytest.mark.parametrize("role", RANKS)
def test_each_role_can_do_what_it_should_and_no_more(platform, receiver, role):
    place = furnish(platform, receiver)
    member = Member(place.tenant, new_user() if role == OPERATOR else new_user(place.tenant, role))
    for column, request in enumerate((member.get, member.post)):
        for name, expected in EXPECTED.items():
            # The host is approved before it is removed.
            url = place.url(name) if name != "remove_host" else place.url(name, pk=spare_host(place).pk)
            response, needed = request(url), expected[column]
            if needed is None:
                statuses = {405}
            elif RANKS.index(role) < RANKS.index(needed):
                statuses = {404 if name == "change_key" else 403}
            else:
                # A form that is posted empty comes back with its errors.
                statuses = {200, 302, 400} if column else {302 if name == "index" and role != OPERATOR else 200}
            assert response.status_code in statuses, (name, request.__name__)
            assert "unsafe" not in response.headers["Content-Security-Policy"]
            assert "default-src 'self';" in response.headers["Content-Security-Policy"]


def spare_host(place):
    return hosts.request(COMMAND_LINE, place.row.agents.get(), "spare.example.com")


def test_to_another_tenants_owner_nothing_exists(home, owner, tenant):
    def seen(request, url):
        response = request(url)
        # Apart from the page's CSRF tokens, and its own address on the language switch.
        return response.status_code, re.sub(r'value="[^"]*"', "", response.text)

    changes = home.row.audit_entries.count()
    missing = seen(owner.get, "/admin/tenants/nowhere/")
    assert missing[0] == 404
    for name, expected in EXPECTED.items():
        if not ROUTES[name].startswith("tenants/<"):
            continue
        assert seen(owner.get, home.url(name)) == seen(owner.post, home.url(name)) == missing, name
        # Nor can the other's things be reached by their ids, from within one's own tenant.
        request = owner.get if expected[0] else owner.post
        response = request(home.url(name, tenant=tenant.slug))
        if re.search(r"<\w+:(slug|pk|task_id|client_id)>", ROUTES[name]):
            assert response.status_code == 404, name
        elif expected[0]:
            assert PRIVATE not in response.text and home.tenant.slug not in response.text, name
    task_id = home.row.tasks.get().pk
    for query in ({"q": task_id}, {"agent": PRIVATE}, {"client": home.caller.client["clientId"]}):
        assert task_id not in owner.get("tasks.csv", params=query).text
    assert owner.get("playground/", params={"agent": PRIVATE}).status_code == 404
    assert home.row.audit_entries.count() == changes


@pytest.mark.once
def test_whoever_is_not_a_member_is_sent_away(home):
    nobody, stranger = Member(home.tenant), Member(home.tenant, home.row.end_users.get().user)
    for url in [*map(home.url, EXPECTED), "/admin/unknown/"]:
        for request in (nobody.get, nobody.post):
            assert request(url).headers["Location"] == f"/accounts/signin/?next={url}"
        assert stranger.get(url).headers["Location"] == "/accounts/"
    assert nobody.get("/admin/login/?next=https://example.com/").headers["Location"] == "/accounts/signin/?next=/admin/"
    assert nobody.get("/").headers["Location"] == nobody.get("/admin").headers["Location"] == "/admin/"


@pytest.mark.once
def test_a_post_needs_the_csrf_token(home):
    member = Member(home.tenant, new_user(home.tenant, OWNER))
    assert member.http.post(home.url("pause_agent")).status_code == 403
    assert not home.row.agents.get().paused


@pytest.mark.once
def test_the_members_of_a_suspended_tenant_can_only_look(tenant, owner):
    agent = tenant.agent("tests.handlers.basic:echo")
    Member(tenant, new_user()).act("settings/suspend/")
    assert "This tenant is suspended" in owner.get(f"agents/{agent.slug}/").text
    assert owner.post(f"agents/{agent.slug}/pause/").status_code == 403
    assert owner.post(f"agents/{agent.slug}/playground-token/").status_code == 403


def test_queries_are_bounded_and_do_not_grow_with_the_rows(platform, receiver):
    place, browser = furnish(platform, receiver), Client()
    browser.force_login(new_user())

    def counts():
        found = {}
        for name in (name for name, expected in EXPECTED.items() if expected[0]):
            with CaptureQueriesContext(connection) as queries:
                assert browser.get(place.url(name)).status_code == 200
            found[name] = len(queries)
        return found

    before = counts()
    for number in range(4):
        caller = place.tenant.caller("tests.handlers.basic:echo", slug=f"z{number}")
        caller.send("more", {"taskPushNotificationConfig": {"url": receiver.url}})
        place.row.builds.create(agent_slug=PRIVATE, size=1, state="failed", finished_at=timezone.now())
        hosts.request(COMMAND_LINE, place.row.agents.get(slug=f"z{number}"), "more.example.com")
        new_user(place.tenant, VIEWER)
    # One query comes and goes with the meter's progress, or a webhook's.
    assert {name: count for name, count in counts().items() if count > min(before[name] + 1, 30)} == {}
