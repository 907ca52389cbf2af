"""Signing keys, and the vault that holds them."""

from datetime import timedelta

import pytest
from django.conf import settings
from django.test import override_settings
from django.utils import timezone

from a2a_platform.tenants import keys, vault
from tests.tenants.people import row


def published(tenant):
    return [key["kid"] for key in tenant.platform.http.get(f"{tenant.url}/.well-known/jwks.json").json()["keys"]]


def states(tenant):
    return {key["kid"]: key["state"] for key in tenant.api.get("signing-keys/").json()["results"]}


def signing(tenant):
    tenant_id = row(tenant).pk
    return keys._load_signers([tenant_id])[tenant_id].kid


def pass_time(tenant, time):
    for key in row(tenant).signing_keys.all():
        for name in ("signs_from", "signs_until", "expires_at"):
            setattr(key, name, getattr(key, name) and getattr(key, name) - time)
        key.save()


def test_a_key_is_published_before_it_signs_and_after(tenant):
    (old,) = published(tenant)
    new = tenant.api.post("signing-keys/").json()["kid"]
    assert (published(tenant), signing(tenant)) == ([old, new], old)
    assert tenant.api.post("signing-keys/").json()["kid"] == new

    pass_time(tenant, keys.PUBLISH_AHEAD)
    assert (states(tenant), signing(tenant)) == ({old: "retired", new: "active"}, new)
    pass_time(tenant, keys.KEEP_RETIRED)
    assert published(tenant) == [new]


@pytest.mark.parametrize("with_successor", [False, True])
def test_revoking_the_signing_key_replaces_it_at_once(tenant, with_successor):
    (old,) = published(tenant)
    if with_successor:
        tenant.api.post("signing-keys/")
    assert tenant.api.delete(f"signing-keys/{old}/").status_code == 204

    assert published(tenant) == [signing(tenant)] != [old]
    assert list(states(tenant).values()) == ["active"]


def test_revoking_a_pending_key_keeps_the_present_one(tenant):
    (old,) = published(tenant)
    tenant.api.delete(f"signing-keys/{tenant.api.post('signing-keys/').json()['kid']}/")
    pass_time(tenant, timedelta(days=2))
    assert states(tenant) == {old: "active"}


def test_keys_rotate_on_schedule_unless_that_is_off(platform, tenant):
    unscheduled = platform.tenant()
    unscheduled.api.patch("", json={"keyRotationDays": None})
    for one in (tenant, unscheduled):
        row(one).signing_keys.update(signs_from=timezone.now() - timedelta(days=91))
    keys.rotate_due()
    keys.rotate_due()

    assert sorted(states(tenant).values()) == ["active", "pending"]
    assert list(states(unscheduled).values()) == ["active"]


def test_private_keys_are_sealed_and_open_with_a_former_secret_key(platform, tenant):
    [(stored,)] = platform.sql(f"SELECT private_pem FROM tenants_signingkey WHERE tenant_id = {row(tenant).pk}")
    assert "PRIVATE KEY" not in stored

    with override_settings(SECRET_KEY="n" * 40, SECRET_KEY_FALLBACKS=[settings.SECRET_KEY]):
        assert "PRIVATE KEY" in vault.unseal(stored)
    with override_settings(SECRET_KEY="n" * 40), pytest.raises(vault.Unreadable):
        vault.unseal(stored)
