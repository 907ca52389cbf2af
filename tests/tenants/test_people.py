"""Signing in, invitations, roles and management keys."""

import json
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.utils import timezone

from a2a_platform.tenants import clients, management_keys, members
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Invitation, ManagementKey, User
from tests.tenants.people import PASSWORD, Browser, bearer, person, row, send, unique


def invite(tenant, role="developer"):
    return tenant.api.post("invitations/", json={"role": role}).json()["url"]


def key(tenant, role):
    return tenant.api.post("management-keys/", json={"name": role, "role": role}).json()


@pytest.mark.once
def test_the_signin_command_prints_a_link_that_works_once(platform, tenant):
    link = platform.command("signin", "--tenant", tenant.slug).removesuffix("\n")
    first, second = Browser(platform), Browser(platform)

    assert second.http.head(link).status_code == 405
    assert first.get(link).headers["location"] == "/admin/"
    assert second.get(link).status_code == 404
    assert (first.signed_in, second.signed_in) == (True, False)
    assert [member["role"] for member in tenant.api.get("members/").json()["results"]] == ["owner"]


@pytest.mark.once
def test_commands_print_json_or_say_what_is_wrong(platform, tenant):
    taken = platform.run("createtenant", tenant.slug)
    assert (taken.returncode, taken.stdout, "already taken" in taken.stderr) == (1, "", True)
    headers = bearer(json.loads(platform.command("operatorkey"))["managementKey"])
    assert platform.http.get("/api/v1/installation/audit-log/", headers=headers).status_code == 200


@pytest.mark.once
def test_createtenant_can_be_the_first_command_ever_run(platform, tmp_path):
    printed = platform.command("createtenant", "first", env={"A2A_DATA_DIR": str(tmp_path)})
    assert list(json.loads(printed)) == ["tenant", "managementKey"]


@pytest.mark.once
def test_an_invited_person_makes_an_account_and_signs_in_with_it(platform, tenant):
    link, name, browser = invite(tenant), f"{unique('Ann')}@example.com", Browser(platform)
    for username, password in ((name, "short"), ("operator", PASSWORD), ("acme/owner", PASSWORD), ("a\0", PASSWORD)):
        assert "errorlist" in browser.submit(link, username=username, password1=password, password2=password).text
    assert browser.submit(link, username=name, password1=PASSWORD, password2=PASSWORD).headers["location"] == "/admin/"
    assert Browser(platform).get(link).status_code == 404
    assert [(one["name"], one["role"]) for one in tenant.api.get("members/").json()["results"]] == [
        (name.lower(), "developer")
    ]

    browser.submit("/accounts/signout/", page="/accounts/")
    assert not browser.signed_in
    answer = browser.submit("/accounts/signin/", username=name.upper(), password=PASSWORD, next="//evil.example/")
    assert (answer.headers["location"], browser.signed_in) == ("/admin/", True)


def test_an_invitation_can_expire_or_be_withdrawn_and_never_demotes(platform, tenant):
    expired, withdrawn, lower = (invite(tenant, "viewer") for _ in range(3))
    _, second, first = tenant.api.get("invitations/").json()["results"]
    Invitation.objects.filter(pk=first["id"]).update(expires_at=timezone.now())
    tenant.api.delete(f"invitations/{second['id']}/")
    owner = person(tenant, "owner")

    assert [owner.get(link).status_code for link in (expired, withdrawn)] == [404, 404]
    assert owner.submit(lower).status_code == 302
    assert owner.user.memberships.get().role == "owner"


@pytest.mark.once
def test_a_link_lets_a_person_set_a_password_and_guessing_it_is_throttled(platform, tenant):
    member = person(tenant, "viewer")
    assert member.submit("/accounts/", new_password1=PASSWORD, new_password2=PASSWORD).status_code == 302
    assert "old_password" in member.get("/accounts/").text

    guesser, name = Browser(platform), member.user.username
    # An empty password fails without the cost of hashing it.
    assert {guesser.submit("/accounts/signin/", username=name, password="").status_code for _ in range(5)} == {200}
    locked = guesser.submit("/accounts/signin/", username=f" {name.upper()}", password=PASSWORD)
    assert (locked.status_code, int(locked.headers["retry-after"]) > 0, guesser.signed_in) == (429, True, False)


def test_each_role_can_do_its_part(tenant):
    attempts = [("GET", "clients/", None), ("POST", "clients/", {"name": "x"}), ("POST", "invitations/", {"role": ""})]
    attempts += [("POST", "management-keys/", {"name": "x"}), ("PATCH", "quotas/", {}), ("DELETE", "", None)]

    def statuses(role):
        headers = bearer(key(tenant, role)["managementKey"])
        return [tenant.api.request(method, to, json=body, headers=headers).status_code for method, to, body in attempts]

    assert statuses("viewer") == [200, 403, 403, 403, 403, 403]
    assert statuses("developer") == [200, 201, 403, 403, 403, 403]
    assert statuses("owner") == [200, 201, 201, 201, 403, 403]


def test_what_a_member_handed_out_never_outranks_or_outlasts_them(tenant):
    user = person(tenant, "owner").user
    _, secret = management_keys.create_key(Actor.of(user), row(tenant), name="laptop", role="owner")
    members.invite(Actor.of(user), row(tenant), role="owner")
    member = f"members/{user.memberships.get().pk}/"

    tenant.api.patch(member, json={"role": "viewer"})
    assert tenant.api.post("clients/", json={"name": "x"}, headers=bearer(secret)).status_code == 403
    assert tenant.api.get("invitations/").json()["results"] == []
    with pytest.raises(PermissionDenied):
        management_keys.create_key(Actor.of(user), row(tenant), name="again", role="developer")
    tenant.api.delete(member)
    assert tenant.api.get("", headers=bearer(secret)).status_code == 401


def test_the_last_owner_cannot_step_down(tenant):
    user = person(tenant, "owner").user
    with pytest.raises(ValidationError, match="last owner"):
        members.set_role(Actor.of(user), user.memberships.get(), "viewer")
    person(tenant, "owner")
    members.remove_member(Actor.of(user), user.memberships.get())
    assert not User.objects.get(pk=user.pk).is_staff


def test_management_keys_rotate_and_expire(tenant):
    old = key(tenant, "developer")
    as_old = bearer(old["managementKey"])
    assert [one["id"] for one in tenant.api.get("management-keys/", headers=as_old).json()["results"]] == [old["id"]]
    assert tenant.api.post(f"management-keys/{old['id'] - 1}/rotate/", headers=as_old).status_code == 404

    new = tenant.api.post(f"management-keys/{old['id']}/rotate/", headers=as_old).json()
    assert new["role"] == "developer"
    assert tenant.api.post(f"management-keys/{old['id']}/rotate/", headers=as_old).status_code == 400
    assert ManagementKey.objects.get(pk=old["id"]).expires_at < timezone.now() + timedelta(days=1)
    ManagementKey.objects.filter(pk=old["id"]).update(expires_at=timezone.now())
    refused = tenant.api.get("", headers=as_old)
    assert (refused.status_code, "invalid_token" in refused.headers["www-authenticate"]) == (401, True)
    assert tenant.api.get("", headers=bearer(new["managementKey"])).status_code == 200


def test_the_audit_log_says_who_changed_what(tenant):
    client = tenant.client(name="portal")
    headers = bearer(key(tenant, "developer")["managementKey"])
    tenant.api.patch(f"clients/{client['clientId']}/", json={"name": "portal", "scopes": ["read"]}, headers=headers)

    (entry,) = tenant.api.get("audit-log/", params={"action": "client.update"}).json()["results"]
    assert (entry["actor"].startswith("key developer"), entry["target"]) == (True, "portal")
    assert entry["detail"] == {"clientId": client["clientId"], "scopes": ["read"]}


def test_lists_are_paged_and_bad_input_is_refused(tenant):
    names = {tenant.client()["name"] for _ in range(3)}
    first = tenant.api.get("clients/", params={"pageSize": 2}).json()
    assert {one["name"] for one in first["results"] + tenant.api.get(first["next"]).json()["results"]} == names

    for path in ("clients/?cursor=cD14", "clients/?name=%00", "audit-log/?since=never"):
        assert tenant.api.get(path).status_code == 400
    for moment in ("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00"):
        assert tenant.api.post("management-keys/", json={"name": "x", "expiresAt": moment}).status_code == 400
        assert tenant.api.get("audit-log/", params={"since": moment}).status_code == 400
    assert tenant.api.get("audit-log/", params={"since": "1070-07-26T09:18:30+21:53"}).json()["results"]
    for path in ("clients/a%00/", "members/x/", f"members/{10**30}/"):
        assert tenant.api.get(path).status_code == 404
    as_json = {"Content-Type": "application/json"}
    for body in (b"{", b"[]", b"null", b"\xff", b"[" * 100 + b"]" * 100, b'{"name": "\\ud800"}'):
        assert tenant.api.post("clients/", content=body, headers=as_json).status_code == 400
    assert tenant.api.post("clients/", content=iter([b'{"name":', b'"chunked"}']), headers=as_json).status_code == 201


def test_a_key_that_a_member_rotated_goes_when_they_do(tenant):
    user = person(tenant, "owner").user
    others = ManagementKey.objects.get(pk=key(tenant, "owner")["id"])
    _, secret = management_keys.rotate_key(Actor.of(user), others)

    tenant.api.delete(f"members/{user.memberships.get().pk}/")
    assert tenant.api.get("", headers=bearer(secret)).status_code == 401


def test_a_member_who_becomes_a_viewer_loses_the_playground(platform, tenant, agent):
    user = person(tenant, "developer").user
    token = clients.playground_token(Actor.of(user), row(tenant), agent.url)

    tenant.api.patch(f"members/{user.memberships.get().pk}/", json={"role": "viewer"})
    assert send(platform, agent, bearer(token)).status_code == 401
