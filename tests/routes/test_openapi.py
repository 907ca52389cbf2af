"""The API's description: in step with the code, readable in a browser, and free of server errors when fuzzed.

The short run is on PostgreSQL, which refuses more than SQLite does. A2A_TEST_FUZZ_EXAMPLES=200 makes a long one, in
either shape, which also goes through the API as the operator. Run that on its own.
"""

import io
import os
import re
from pathlib import Path

import pytest
import schemathesis
from django.core.management import call_command
from hypothesis import HealthCheck, Phase, given, seed, settings, strategies
from playwright.sync_api import expect, sync_playwright
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import response_schema_conformance

from a2a_platform.api.openapi import document
from a2a_platform.tenants import management_keys
from a2a_platform.tenants.actors import COMMAND_LINE
from a2a_platform.tenants.models import ManagementKey
from tests.harness.processes import program
from tests.routes.world import World

FILE = Path(__file__).parents[2] / "docs" / "openapi.yaml"
LONG_RUN = int(os.environ.get("A2A_TEST_FUZZ_EXAMPLES", 0))

schemathesis.serializer.alias("application/zip", "application/octet-stream")


@pytest.mark.once
def test_the_openapi_file_is_current():
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=(generated := io.StringIO()))
    current = generated.getvalue() == FILE.read_text(encoding="utf-8")
    assert current, "Run: python manage.py spectacular --file docs/openapi.yaml"


@pytest.mark.once
def test_the_docs_page_works_with_nothing_from_elsewhere(platform):
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program("chromium", "chromium-browser")) as browser,
    ):
        page, problems = browser.new_page(), []
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(platform.url) or problems.append(request.url))
        page.goto(f"{platform.url}/api/v1/docs/")
        page.locator("#operations-agents-agents_create").click()
        expect(page.get_by_text("Register an agent.")).to_be_visible()
    assert problems == []


def confined(value, elsewhere, name=""):
    """The platform calls some of the URLs that it is given, so none may lead anywhere but to our own server."""
    if isinstance(value, dict):
        return {key: confined(item, elsewhere, str(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [confined(item, elsewhere, name) for item in value]
    is_url = isinstance(value, str) and re.search("(url|issuer)$", name, re.IGNORECASE)
    return f"{elsewhere}/{value}" if is_url else value


def fuzz(operation, world, key, elsewhere, statuses, failures):
    segments = dict(map(reversed, re.findall(r"([\w-]+)/\{(\w+)\}", operation.path)))
    cases = strategies.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    @seed(1)
    @settings(
        max_examples=LONG_RUN or 4,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases, strategies.integers(0, 4))
    def run(case, choice):
        # Mostly real ids, or nearly every request would end at a 404. The tenant is always ours.
        real = {
            name: world.ids[at] for name, at in segments.items() if at in world.ids and (choice < 4 or at == "tenants")
        }
        case.path_parameters = {**(case.path_parameters or {}), **real}
        case.body = confined(case.body, elsewhere)
        response = case.call(headers={"Authorization": f"Bearer {key}"})
        statuses.append(response.status_code)
        assert response.status_code != 401, case.as_curl_command()
        try:
            case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])
        except FailureGroup as failure:
            failures.setdefault(operation.label, str(failure))

    run()


@pytest.mark.timeout(3600 if LONG_RUN else 300)
@pytest.mark.parametrize(
    "role", ["owner", "operator"] if LONG_RUN else [pytest.param("owner", marks=pytest.mark.cluster)]
)
def test_schemathesis_finds_no_server_error(platform, elsewhere, role):
    world = World(platform, elsewhere)
    key, secret = management_keys.create_key(
        COMMAND_LINE, world.row if role == "owner" else None, name="fuzzer", role="owner"
    )
    # An id that the fuzzer will not guess, or it would revoke its own key.
    ManagementKey.objects.filter(pk=key.pk).update(id=key.pk + 7_654_321)
    schema = schemathesis.openapi.from_dict(document())
    schema.config.update(base_url=platform.url)
    # Or some requests would go without the key, which the walks cover.
    schema.config.generation.update(with_security_parameters=False)
    operations = [result.ok() for result in schema.get_all_operations()]
    statuses, failures = [], {}
    # What deletes comes last, and the deepest first.
    for operation in sorted(operations, key=lambda item: (item.method.upper() == "DELETE", -len(item.path))):
        fuzz(operation, world, secret, elsewhere, statuses, failures)
    succeeded = sum(status < 300 for status in statuses)
    print(f"{len(operations)} operations, {len(statuses)} requests, {succeeded} succeeded")
    assert not failures, "\n".join(failures.values())
    assert succeeded > len(statuses) / 10
