import pytest

from a2a_platform.tenants.actors import COMMAND_LINE
from a2a_platform.tenants.management_keys import create_key
from tests.harness.clients import http_client
from tests.tenants.people import ECHO, bearer
from tests.tenants.provider import Provider


@pytest.fixture(scope="session")
def operator(platform):
    _, key = create_key(COMMAND_LINE, None, name="tests")
    return http_client(base_url=f"{platform.url}/api/v1/", headers=bearer(key))


@pytest.fixture
def agent(tenant):
    return tenant.agent(ECHO)


@pytest.fixture
def provider():
    with Provider() as running:
        yield running
        running.shutdown()
