"""Every operation of the management API, as each party who might try it."""

import re
import uuid
from typing import NamedTuple

import pytest

from a2a_platform.tenants.models import AuditEntry
from tests.harness.clients import http_client
from tests.routes.tables import API, api_operations, filled
from tests.routes.world import HANDLER, World

pytestmark = pytest.mark.once

VIEWER, DEVELOPER, OWNER, OPERATOR = range(4)


class Expect(NamedTuple):
    """The least role that may, and the owner's status for `body`."""

    role: int
    status: int = 200
    body: dict = {}


READ, FORBIDDEN = Expect(VIEWER), Expect(OPERATOR, 403)
INSTALLED = {"runtime": "installed", "config": {"handler": HANDLER}}
CARD = {"name": "Imported", "capabilities": {}}

# The owner goes through these in order, so what deletes comes after what needs the deleted thing.
OF_A_TENANT = {
    "GET ": READ,
    "PATCH ": Expect(OWNER, body={"name": "Renamed"}),
    "DELETE ": FORBIDDEN,
    "POST suspend/": FORBIDDEN,
    "POST resume/": FORBIDDEN,
    "GET quotas/": READ,
    "PATCH quotas/": FORBIDDEN,
    "GET audit-log/": READ,
    "GET usage/": READ,
    "GET usage/current/": READ,
    "GET export/": Expect(OWNER),
    "GET runtimes/": READ,
    "POST runtimes/test/": Expect(DEVELOPER, body=INSTALLED),
    "GET handlers/": READ,
    "GET webhook-settings/": READ,
    "PATCH webhook-settings/": Expect(OWNER),
    "GET webhook-attempts/": READ,
    "GET webhook-attempts/*/": READ,
    "POST webhook-attempts/*/resend/": Expect(DEVELOPER, 201),
    "GET tasks/": READ,
    "GET tasks/*/": READ,
    "GET tasks/*/events/": READ,
    "GET tasks/*/journal/": READ,
    "GET tasks/*/logs/": READ,
    "POST tasks/*/rerun/": Expect(DEVELOPER, 409),
    "POST tasks/*/cancel/": Expect(DEVELOPER),
    "GET agents/": READ,
    "POST agents/": Expect(DEVELOPER, 201, {"slug": "new", **INSTALLED}),
    "GET agents/*/": READ,
    "PATCH agents/*/": Expect(DEVELOPER),
    "POST agents/*/import-card/": Expect(DEVELOPER, body=CARD),
    "POST agents/*/refresh-card/": Expect(DEVELOPER),
    "POST agents/*/rollback/": Expect(DEVELOPER, body={"revision": 1}),
    "POST agents/*/pause/": Expect(DEVELOPER),
    "POST agents/*/resume/": Expect(DEVELOPER),
    "GET agents/*/revisions/": READ,
    "GET agents/*/revisions/*/": READ,
    "GET agents/*/revisions/*/diff/": READ,
    "GET agents/*/secrets/": READ,
    "DELETE agents/*/secrets/*/": Expect(DEVELOPER, 204),
    "PUT agents/*/secrets/*/": Expect(DEVELOPER, body={"value": "x"}),
    "GET agents/*/host-names/": READ,
    "POST agents/*/host-names/": Expect(DEVELOPER, 201, {"name": "walk.example.com"}),
    "DELETE agents/*/host-names/*/": Expect(DEVELOPER, 204),
    "GET agents/*/logs/": READ,
    "GET agents/*/bundles/": READ,
    "POST agents/*/bundles/": Expect(DEVELOPER, 415),
    "GET agents/*/bundles/*/": READ,
    "DELETE agents/*/bundles/*/": Expect(DEVELOPER, 204),
    "DELETE agents/*/": Expect(DEVELOPER, 204),
    "GET clients/": READ,
    "POST clients/": Expect(DEVELOPER, 201, {"name": "new"}),
    "GET clients/*/": READ,
    "PATCH clients/*/": Expect(DEVELOPER),
    "POST clients/*/rotate/": Expect(DEVELOPER),
    "DELETE clients/*/": Expect(DEVELOPER, 204),
    "GET management-keys/": READ,
    "POST management-keys/": Expect(OWNER, 201, {"name": "new"}),
    "GET management-keys/*/": Expect(OWNER),
    "POST management-keys/*/rotate/": Expect(OWNER, 201),
    "DELETE management-keys/*/": Expect(OWNER, 204),
    "GET signing-keys/": READ,
    "POST signing-keys/": Expect(OWNER, 201),
    "DELETE signing-keys/*/": Expect(OWNER, 204),
    "GET identity-provider/": READ,
    "DELETE identity-provider/": Expect(OWNER, 204),
    "PUT identity-provider/": Expect(OWNER, 400),
    "GET members/": READ,
    "GET members/*/": READ,
    "PATCH members/*/": Expect(OWNER),
    "DELETE members/*/": Expect(OWNER, 204),
    "GET end-users/": READ,
    "GET end-users/*/": READ,
    "DELETE end-users/*/": Expect(OWNER, 204),
    "GET invitations/": READ,
    "POST invitations/": Expect(OWNER, 201, {"role": "viewer"}),
    "DELETE invitations/*/": Expect(OWNER, 204),
}
OF_THE_INSTALLATION = {
    "GET tenants/": READ,
    "POST tenants/": FORBIDDEN,
    "GET installation/audit-log/": FORBIDDEN,
    "GET installation/host-names/": FORBIDDEN,
    "POST installation/host-names/*/approve/": FORBIDDEN,
    **{f"{method} installation/identity-provider/": FORBIDDEN for method in ("GET", "PUT", "DELETE")},
    **{f"{method} installation/operator-keys/": FORBIDDEN for method in ("GET", "POST")},
    **{f"{method} installation/operator-keys/*/": FORBIDDEN for method in ("GET", "DELETE")},
    "POST installation/operator-keys/*/rotate/": FORBIDDEN,
}
TENANTS = {name.replace(" ", " tenants/*/"): expect for name, expect in OF_A_TENANT.items()}
EXPECTED = OF_THE_INSTALLATION | TENANTS


@pytest.fixture(scope="module")
def ours(platform, elsewhere):
    return World(platform, elsewhere)


@pytest.fixture(scope="module")
def theirs(platform, elsewhere):
    return World(platform, elsewhere)


@pytest.fixture(scope="module")
def call(platform):
    def call(operation, key, ids):
        method, path = operation.split(" ")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        body = None if method == "GET" else EXPECTED[operation].body
        return http.request(method, filled(path, {"operator-keys": 1} | ids), headers=headers, json=body)

    with http_client(base_url=f"{platform.url}/{API}") as http:
        yield call


@pytest.fixture
def unchanged(ours):
    """Every change is audited, so an audit log that has not grown means that nothing was changed."""
    entries = AuditEntry.objects.filter(tenant=ours.row)
    before = entries.count()
    yield
    assert list(entries.order_by("id").values_list("action", flat=True)[before:]) == []


def missing(like):
    return 999_999_999 if isinstance(like, int) else str(uuid.uuid4())


def test_every_operation_has_an_expectation():
    assert api_operations() == EXPECTED.keys()


def test_anonymous_callers_and_the_tenants_own_clients_get_nothing(ours, call, unchanged):
    for operation in EXPECTED:
        for key in (None, ours.caller.client["apiKey"]):
            response = call(operation, key, ours.ids)
            assert (response.status_code, "www-authenticate" in response.headers) == (401, True), operation


def test_to_another_tenant_this_one_does_not_exist(ours, theirs, call, unchanged):
    for operation in TENANTS:
        real, absent = (call(operation, theirs.tenant.key, ids) for ids in (ours.ids, ours.ids | {"tenants": "none"}))
        assert (real.status_code, real.text) == (404, absent.text), operation
    for operation, expect in OF_THE_INSTALLATION.items():
        response = call(operation, theirs.tenant.key, ours.ids)
        assert (response.status_code, ours.tenant.slug in response.text) == (expect.status, False), operation


def test_our_ids_mean_nothing_below_another_tenants_url(ours, theirs, call, unchanged):
    for operation in TENANTS:
        # Every agent has a revision 1, and may have a secret of any name.
        for segment in set(re.findall(r"([\w-]+)/\*", operation)) - {"tenants", "revisions", "secrets"}:
            real, absent = (
                call(operation, theirs.tenant.key, theirs.ids | {segment: id})
                for id in (ours.ids[segment], missing(ours.ids[segment]))
            )
            assert (real.status_code, real.text) == (absent.status_code, absent.text), operation
            assert real.is_client_error or real.json()["results"] == [], operation


def test_another_tenants_own_pages_show_nothing_of_ours(ours, theirs, call):
    for operation in (name for name in TENANTS if name.startswith("GET")):
        text = call(operation, theirs.tenant.key, theirs.ids).raise_for_status().text
        assert not [trace for trace in (ours.mark, ours.tenant.slug, ours.task["id"]) if trace in text], operation


def test_a_role_does_no_more_than_it_should(ours, call):
    keys = {VIEWER: ours.key("viewer")["managementKey"], DEVELOPER: ours.key("developer")["managementKey"]}
    for operation, expect in EXPECTED.items():
        for role, key in keys.items():
            if role < expect.role:
                # Below an owner, a key cannot see that others exist.
                refusal = 404 if "management-keys/*" in operation else 403
                assert call(operation, key, ours.ids).status_code == refusal, operation
            elif role == expect.role == VIEWER:
                assert call(operation, key, ours.ids).status_code == 200, operation


def test_the_owner_can_do_all_but_the_operators_work(platform, elsewhere, call):
    world = World(platform, elsewhere)
    for operation, expect in EXPECTED.items():
        response = call(operation, world.tenant.key, world.ids)
        assert response.status_code == expect.status, (operation, response.text)
