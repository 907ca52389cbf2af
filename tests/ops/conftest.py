import subprocess

import pytest

from tests.conftest import _launcher
from tests.harness.installation import clean_environment
from tests.harness.processes import MANAGE
from tests.ops.collector import collecting


@pytest.fixture
def manage(tmp_path):
    """Run a command in an empty folder, with no settings but those given."""

    def run(*arguments, **env):
        options = {"cwd": tmp_path, "env": clean_environment() | env, "capture_output": True, "text": True}
        return subprocess.run([*MANAGE, *arguments], timeout=100, **options)

    return run


@pytest.fixture(scope="package")
def collector():
    with collecting() as server:
        yield server


@pytest.fixture(scope="package")
def launch_for_package(database):
    yield from _launcher(database)


@pytest.fixture(scope="package")
def up(launch_for_package, collector):
    """One installation under `up`, with all its telemetry on. test_up.py, which comes last, restarts and kills it."""
    telemetry = {
        "A2A_METRICS_TOKEN": "metrics-" * 5,
        "A2A_LOG_FORMAT": "json",
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
        "OTEL_BSP_SCHEDULE_DELAY": "50",
    }
    return launch_for_package({"A2A_PUBLIC_URL": None, **telemetry}, supervised=True)


@pytest.fixture(scope="package")
def owner(up):
    return up.tenant()
