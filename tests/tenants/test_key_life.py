"""No management key can make access that outlasts it."""

from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from a2a_platform.tenants.actors import COMMAND_LINE
from a2a_platform.tenants.management_keys import create_key, rotate_key
from a2a_platform.tenants.models import ManagementKey
from tests.tenants.people import bearer, row

pytestmark = pytest.mark.once


def ends(answer):
    return datetime.fromisoformat(answer.raise_for_status().json()["expiresAt"])


def test_a_key_makes_no_key_that_outlasts_it(tenant):
    soon = timezone.now() + timedelta(days=10)
    key, secret = create_key(COMMAND_LINE, row(tenant), name="short", role="owner", expires_at=soon)
    first = row(tenant).management_keys.get(name="first key")

    def post(path, **body):
        return tenant.api.post(f"management-keys/{path}", json=body, headers=bearer(secret))

    assert ends(post("", name="new")) == soon
    refused = post("", name="new", expiresAt=(soon + timedelta(seconds=1)).isoformat())
    assert refused.status_code == 400 and "expiresAt" in refused.json()["errors"]
    assert ends(post(f"{first.pk}/rotate/")) == soon
    successor = post(f"{key.pk}/rotate/")
    assert ends(successor) == soon
    # The old key is now in its last day.
    assert ends(post("", name="late")) < timezone.now() + timedelta(days=1)

    ManagementKey.objects.filter(pk=successor.json()["id"]).update(created_at=soon - timedelta(hours=1))
    renewed, _ = rotate_key(COMMAND_LINE, ManagementKey.objects.get(pk=successor.json()["id"]))
    assert soon < renewed.expires_at < soon + timedelta(minutes=1)
