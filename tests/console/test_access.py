"""Clients, members, keys and a tenant's settings."""

import pytest

from a2a_platform.tenants.models import IdentityProvider, Tenant
from tests.console.member import Member, errors_of, new_user, words
from tests.harness import Caller

ECHO = "tests.handlers.basic:echo"


def status_with(url, headers):
    caller = Caller(url, headers)
    return caller.http.get(f"{url}/tasks").status_code


def test_a_clients_secret_is_shown_once_rotated_and_revoked(tenant, owner, eventually):
    agent = tenant.agent(ECHO)
    made = owner.submit("new-client/", {"name": "app", "agents": agent.slug, "max_stored_bytes": "0.5"})
    path, first = f"clients/{made.select_one('#client-id code').text}/", made.select_one("#api-key code").text
    assert first not in owner.get(path).text and "Last used Never" in words(owner.page(path))
    assert status_with(agent.url, {"X-API-Key": first}) == 200
    eventually(lambda: "Last used Never" not in words(owner.page(path)))

    owner.submit(path, {"scopes": ["read"]})
    client = tenant.api.get(path).json()
    assert (client["scopes"], client["agents"], client["maxStoredBytes"]) == (["read"], [agent.slug], 2**29)
    assert list(errors_of(owner.submit(path, {"redirect_uris": "http://example.com/"}, status=400))) == [
        "redirect_uris"
    ]

    second = owner.submit(f"{path}rotate/").select_one("#api-key code").text
    assert [status_with(agent.url, {"X-API-Key": key}) for key in (first, second)] == [200, 200]
    owner.act(f"{path}revoke/")
    eventually(lambda: status_with(agent.url, {"X-API-Key": second}) == 401)


def test_the_playgrounds_token_reaches_one_agent_and_only_the_members_own_tasks(tenant, owner):
    agent, other = tenant.agent(ECHO, slug="one"), tenant.agent(ECHO, slug="one-more")

    def headers(member):
        return {"Authorization": f"Bearer {member.post('agents/one/playground-token/').json()['token']}"}

    task = Caller(agent.url, headers(owner)).send("mine")["task"]
    assert Caller(agent.url, headers(owner)).get(task["id"])["id"] == task["id"]
    colleague = Member(tenant, new_user(tenant, "developer"))
    assert Caller(agent.url, headers(colleague)).rpc("GetTask", {"id": task["id"]})["error"]["code"] == -32001
    assert status_with(other.url, headers(owner)) == 401


@pytest.mark.once
def test_an_invitation_makes_a_member_whose_role_can_change(tenant, owner):
    link = owner.submit("members/", {"role": "viewer"}).select_one("#secret code").text
    guest = Member(tenant, new_user(tenant))
    guest.http.post(link, headers={"X-CSRFToken": guest.http.cookies["csrftoken"]})
    assert guest.get("new-client/").status_code == 403
    membership = guest.user.memberships.get().pk
    owner.act(f"members/{membership}/role/", {"role": "developer"})
    assert guest.get("new-client/").status_code == 200
    guest.act(f"members/{membership}/remove/")
    assert not guest.user.memberships.exists()
    assert "You are the last owner" in words(owner.act(f"members/{owner.user.memberships.get().pk}/remove/"))


@pytest.mark.once
def test_a_member_makes_keys_up_to_their_role_and_sees_only_their_own(tenant):
    developer = Member(tenant, new_user(tenant, "developer"))
    assert "role" in errors_of(developer.submit("settings/keys/", {"name": "ci", "role": "owner"}, status=400))
    secret = developer.submit("settings/keys/", {"name": "ci"}).select_one("#secret code").text
    bearer = {"Authorization": f"Bearer {secret}"}
    assert tenant.api.get("agents/", headers=bearer).status_code == 200
    assert len(developer.page("settings/keys/").select("tbody tr")) == 1
    developer.act(f"settings/keys/{developer.user.management_keys.get().pk}/?revoke")
    assert tenant.api.get("agents/", headers=bearer).status_code == 401


@pytest.mark.once
def test_settings_and_quotas(tenant, owner):
    owner.submit("settings/", {"name": "Acme", "retention_days": 30})
    owner.submit("settings/webhooks/", {"webhook_domains": "Hooks.example.com\r\n*.example.org"})
    assert "webhook_certificate" in errors_of(
        owner.submit("settings/webhooks/", {"webhook_certificate": "x"}, status=400)
    )
    Tenant.objects.filter(slug=tenant.slug).update(max_stored_bytes=1_000_003)
    Member(tenant, new_user()).submit("settings/quotas/", {"max_running": 7})
    row = Tenant.objects.get(slug=tenant.slug)
    assert (row.name, row.retention_days, row.max_running, row.max_stored_bytes) == ("Acme", 30, 7, 1_000_003)
    assert row.webhook_domains == ["hooks.example.com", "*.example.org"]
    assert "tenant.quotas" in words(owner.page("audit/", params={"q": "quotas\0"}).tbody)


@pytest.mark.once
def test_single_sign_on_keeps_its_secret(tenant, owner):
    assert "issuer" in errors_of(owner.submit("settings/sso/", {"issuer": tenant.url, "client_id": "a"}, status=400))
    row = Tenant.objects.get(slug=tenant.slug)
    provider = IdentityProvider.objects.create(tenant=row, issuer=tenant.url, client_id="a", client_secret="hush-hush")
    assert "hush-hush" not in owner.get("settings/sso/").text
    owner.submit(
        "settings/sso/",
        {"group_roles-TOTAL_FORMS": 1, "group_roles-0-group": "devs", "group_roles-0-role": "developer"},
    )
    provider.refresh_from_db()
    assert (provider.client_secret, provider.group_roles) == ("hush-hush", [{"group": "devs", "role": "developer"}])
    owner.act("settings/sso/?remove")
    assert not IdentityProvider.objects.filter(tenant=row).exists()


@pytest.mark.once
def test_the_operator_makes_and_deletes_a_tenant(tenant):
    operator, slug = Member(tenant, new_user()), f"{tenant.slug}-b"
    key = operator.submit("/admin/new-tenant/", {"slug": slug}).select_one("#secret code").text
    url, bearer = f"/api/v1/tenants/{slug}/agents/", {"Authorization": f"Bearer {key}"}
    assert operator.get(url, headers=bearer).status_code == 200
    assert "slug" in errors_of(operator.submit("/admin/new-tenant/", {"slug": slug}, status=400))
    operator.submit(f"/admin/tenants/{slug}/settings/delete/", {"slug": slug})
    assert operator.get(url, headers=bearer).status_code == 401
