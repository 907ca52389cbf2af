"""How many queries the token endpoint and the management API's lists make."""

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.tenants.people import ECHO, bearer, person

# One finds the key with its tenant. The list of tasks also reads what it must hide.
MOST = {"": 1, "agents/": 2, "clients/": 3, "members/": 2, "management-keys/": 2, "audit-log/": 2, "tasks/": 7}


def counted(request, *arguments, **options):
    request(*arguments, **options)
    with CaptureQueriesContext(connection) as queries:
        assert request(*arguments, **options).status_code == 200
    return [query["sql"].split()[0] for query in queries]


def test_a_token_is_one_read_and_one_write(tenant):
    client = tenant.client(tenant.agent(ECHO))
    form = f"grant_type=client_credentials&client_id={client['clientId']}&client_secret={client['clientSecret']}"
    statements = counted(Client().post, "/oauth/token/", form, "application/x-www-form-urlencoded")
    assert statements == ["SELECT", "BEGIN", "INSERT", "COMMIT"]


@pytest.mark.once
def test_a_list_costs_the_same_queries_however_long_it_is(tenant):
    for _ in range(3):
        tenant.caller(ECHO).send("hi")
        person(tenant, "viewer")
    api = Client(headers=bearer(tenant.key))
    assert {path: len(counted(api.get, f"/api/v1/tenants/{tenant.slug}/{path}")) for path in MOST} == MOST
