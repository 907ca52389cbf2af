"""init, deploy, logs and dev, as an author runs them."""

import os
import subprocess
import sys

import pytest

from tests.bundles.tools import answer
from tests.harness import Caller, eventually, free_port
from tests.harness.clients import Agent
from tests.harness.installation import clean_environment
from tests.harness.processes import MANAGE, ROOT, Process


@pytest.fixture
def project(platform, tmp_path):
    platform.command("init", str(tmp_path / "my agent"))
    return tmp_path / "my agent"


@pytest.fixture
def background(tmp_path):
    started = []

    def start(*arguments, **env):
        started.append(process := Process([*MANAGE, *arguments], tmp_path / "output", env=clean_environment() | env))
        return process.start()

    yield start
    for process in started:
        process.kill()


@pytest.mark.once
def test_a_new_project_passes_its_own_test(project):
    env = clean_environment() | {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert "1 passed" in subprocess.check_output([sys.executable, "-m", "pytest"], cwd=project, env=env, text=True)


def test_init_deploy_and_logs(platform, tenant, project, background, server):
    url, key = f"{tenant.url}/words", {"A2A_MANAGEMENT_KEY": tenant.key}
    printed = platform.command("deploy", str(project), url, env=key | {"http_proxy": server.url, "no_proxy": ""})
    assert not server.calls
    assert "Starting the agent." in printed
    assert platform.http.get(printed.splitlines()[-1]).json()["name"] == "Word counter"
    caller = tenant.caller(Agent({"slug": "words"}, url))
    first = caller.send("one two")["task"]
    assert answer(first) == "You sent 2 words: one two"

    following = background("logs", "-f", url, **key)
    eventually(lambda: f"{first['id']} INFO    Counted 2 words" in following.log.read_text())
    caller.send("three")
    eventually(lambda: "Counted 1 words" in following.log.read_text())
    assert len(following.log.read_text().splitlines()) == 2

    (project / "agent.py").write_text("print('\\x1b[2J'); import absent")
    failed = platform.run("deploy", str(project), url, env=key)
    assert failed.returncode == 1 and "Nothing was deployed." in failed.stderr
    assert "\\x1b[2J" in failed.stdout and "No module named 'absent'" in failed.stdout


@pytest.mark.once
def test_dev_reloads_on_a_change_also_where_deploying_is_refused(project, background, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    port, source = free_port(), (project / "agent.py").read_text()
    dev = background("dev", project, "--port", port, PATH=f"{tmp_path}:{os.environ['PATH']}")
    caller = Caller(f"http://127.0.0.1:{port}/a2a/dev/agent")
    eventually(lambda: "Ready." in dev.log.read_text(), timeout=90)
    refusal = "Bundles need a sandbox, and none can start on this worker: bwrap: No permissions"
    assert refusal in dev.log.read_text()
    assert "Nothing was deployed." not in dev.log.read_text(), "the upload itself is refused"
    assert answer(caller.send("hi")) == "You sent 1 word: hi"
    eventually(lambda: "Counted 1 words" in dev.log.read_text())

    (project / ".env").write_text("WORD=sesame\n")
    (project / "agent.py").write_text(source.replace("You sent", "{await run.secret('WORD')}"))
    eventually(lambda: dev.log.read_text().count("Ready.") > 1)
    eventually(lambda: answer(caller.send("hi")) == "sesame 1 word: hi")
    children = dev.children()
    dev.stop()
    assert not any(child.is_running() for child in children)
