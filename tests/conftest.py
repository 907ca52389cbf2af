"""The suite runs against real installations, in the shape that A2A_TEST_SHAPE names."""

import atexit
import io
import os
import sys

import django
import pytest
from django.core.management import call_command
from django.db import connection

from tests import harness
from tests.harness.installation import clean_environment

# Every server and command that the suite starts would otherwise compile the project anew.
sys.dont_write_bytecode = False

SHAPE = os.environ.get("A2A_TEST_SHAPE", "embedded")
assert SHAPE in ("embedded", "cluster"), "A2A_TEST_SHAPE is embedded or cluster."


class SharedInstallation(harness.Installation):
    """The installation whose settings this process has, too."""

    def _create_tenant(self, *arguments):
        call_command("createtenant", *arguments, stdout=(output := io.StringIO()))
        return output.getvalue()


# At import, because other conftest files import models. No server starts until a fixture needs it.
_shared = SharedInstallation(SHAPE, supervised=True)
atexit.register(_shared.close)
for _name in os.environ.keys() - clean_environment().keys():
    if not _name.startswith(("A2A_TEST_", "PYTEST_")):
        del os.environ[_name]
os.environ.update(_shared.env, DJANGO_SETTINGS_MODULE="a2a_platform.settings", DJANGO_ALLOW_ASYNC_UNSAFE="1")
django.setup()

# Each open installation, and how much of its log earlier tests have accounted for.
_watched = {_shared: 0}


@pytest.fixture(scope="session")
def database():
    """The shared database, migrated, with no server on it. Its value is a pristine copy for `launch` to clone."""
    _shared.prepare()
    call_command("migrate", verbosity=0, skip_checks=True)
    connection.close()
    template = harness.Installation(SHAPE, postgres=_shared.postgres)
    template.prepare(_shared)
    yield template
    template.close()


@pytest.fixture(scope="session")
def platform(database):
    _shared.start()
    yield _shared
    _shared.kill()


@pytest.fixture
def tenant(platform):
    return platform.tenant()


def _launcher(template):
    launched = []

    def launch(env=None, webs=1, workers=1, *, supervised=False, own_postgres=False, shape=SHAPE, start=True):
        """A private installation. Pass `own_postgres` in order to stop or freeze its `.postgres`."""
        cloned = shape == SHAPE and not (own_postgres and shape == "cluster")
        postgres = template.postgres if cloned else None
        installation = harness.Installation(
            shape, env=env, webs=webs, workers=workers, supervised=supervised, postgres=postgres
        )
        launched.append(installation)
        _watched[installation] = 0
        if cloned:
            installation.prepare(template)
        return installation.start() if start else installation

    yield launch
    for installation in launched:
        del _watched[installation]
        installation.close()


@pytest.fixture
def launch(database):
    yield from _launcher(database)


@pytest.fixture(scope="module")
def launch_for_module(database):
    yield from _launcher(database)


@pytest.fixture(scope="session")
def eventually():
    return harness.eventually


def pytest_report_header():
    return f"shape: {SHAPE}"


def pytest_collection_modifyitems(config, items):
    elsewhere = ("once", "embedded") if SHAPE == "cluster" else ("cluster",)
    skipped = {item for item in items if any(map(item.get_closest_marker, elsewhere))}
    config.hook.pytest_deselected(items=list(skipped))
    items[:] = [item for item in items if item not in skipped]


def _news():
    text = b""
    for installation, seen in _watched.items():
        with open(installation.log, "rb") as log:
            log.seek(seen)
            text += log.read()
            _watched[installation] = log.tell()
    return text.decode(errors="replace")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        result = yield
    finally:
        logged = _news()
        item.add_report_section("call", "server log", logged[-20_000:])
    if "Traceback (most recent call last)" in logged and not item.get_closest_marker("tracebacks"):
        pytest.fail("The server logged a traceback. If it should, mark the test with `tracebacks`.", pytrace=False)
    return result
