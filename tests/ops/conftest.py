import subprocess

import pytest

from tests.harness.installation import clean_environment
from tests.harness.processes import MANAGE


@pytest.fixture
def manage(tmp_path):
    """Run a command in an empty folder, with no settings but those given."""

    def run(*arguments, **env):
        options = {"cwd": tmp_path, "env": clean_environment() | env, "capture_output": True, "text": True}
        return subprocess.run([*MANAGE, *arguments], timeout=100, **options)

    return run
