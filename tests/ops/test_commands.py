import math
import re
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from a2a_platform.operations import data_folder
from tests.harness import ROOT

pytestmark = pytest.mark.once

# These commands fail, or finish, before they would connect.
CLUSTER = {"DATABASE_URL": "postgres://unused.invalid/a2a", "REDIS_URL": "redis://unused.invalid"}


@pytest.mark.parametrize(
    ("command", "env", "reason"),
    [
        ("up", {"DATABASE_URL": CLUSTER["DATABASE_URL"]}, "Set both DATABASE_URL and REDIS_URL"),
        ("up", {"REDIS_URL": CLUSTER["REDIS_URL"]}, "Only REDIS_URL is set"),
        ("up", {**CLUSTER, "DATABASE_URL": "mysql://unused.invalid/a2a"}, "must start with postgres://"),
        ("up", {**CLUSTER, "DATABASE_URL": "postgres://a2a:hunter/2@unused.invalid/a2a"}, "Percent-encode"),
        ("up", {"A2A_PUBLIC_URL": "agents.example.com"}, "A2A_PUBLIC_URL must start with"),
        ("up", {"A2A_PUBLIC_URL": "https://example.com/agents"}, "a scheme and a host"),
        ("up", {"A2A_TRUSTED_PROXIES": "nginx"}, "A2A_TRUSTED_PROXIES takes"),
        ("up", {"A2A_DRAIN_SECONDS": "20s"}, "whole number"),
        ("up", {"A2A_SECRET_KEY": "short"}, "at least 32 characters"),
        ("up", {"A2A_WORKER_RUNS": "0"}, "at least 1"),
        ("migrate", {**CLUSTER, "DATABASE_URL": "postgres:///a2a?host=/nowhere"}, "Cannot use the database"),
        ("web", {}, "one role of a cluster"),
        ("worker", CLUSTER, "needs A2A_SECRET_KEY"),
    ],
)
def test_a_mistaken_setting_is_named(manage, command, env, reason):
    result = manage(command, **env)
    assert result.returncode == 1
    assert reason in result.stderr
    assert "Traceback" not in result.stderr


def test_a_mistyped_agent_module_is_named(manage):
    result = manage("check", "--tag", "startup", A2A_AGENT_MODULES="tests.handlers.basic,my_agnets@acme")
    assert result.returncode == 0
    assert re.findall(r"A2A_AGENT_MODULES names '(\w+)'", result.stderr) == ["my_agnets"]
    assert "hunter" not in result.stderr


def test_a_busy_port_is_named_and_so_is_a_module_that_shadows_ours(manage, tmp_path):
    (tmp_path / "tasks.py").write_text("raise SystemExit('the wrong tasks')")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = manage("up", "--port", str(taken.getsockname()[1]))
    assert "Cannot listen on 127.0.0.1" in result.stderr
    assert f"{tmp_path / 'tasks.py'} has the name of the platform's own" in result.stderr


@pytest.mark.parametrize("arguments", [["help"], ["init", "hello"]])
def test_commands_that_need_no_installation_make_none(manage, tmp_path, arguments):
    assert manage(*arguments).returncode == 0
    assert not (tmp_path / ".data").exists()


def test_racing_starts_agree_on_one_private_key(tmp_path, monkeypatch):
    monkeypatch.setenv("A2A_DATA_DIR", str(folder := tmp_path / "deep" / "data"))
    with ThreadPoolExecutor(8) as threads:
        (key,) = set(threads.map(lambda _: data_folder.secret_key(), range(8)))
    assert len(key) >= 50
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder, folder / "secret-key", data_folder.database())]
    assert modes == [0o700, 0o600, 0o600]


def test_the_deployment_check_passes_on_our_own_settings_file(manage, tmp_path):
    lines = (ROOT / "deploy/a2a-platform.env").read_text().splitlines()
    env = dict(line.split("=", 1) for line in lines if line and not line.startswith("#"))
    env |= {**CLUSTER, "A2A_SECRET_KEY": "0123456789abcdef" * 4, "A2A_DATA_DIR": str(tmp_path)}
    result = manage("check", "--deploy", "--fail-level", "WARNING", **env)
    assert result.returncode == 0, result.stderr


def test_the_deployment_check_objects_to_the_defaults(manage):
    warnings = manage("check", "--deploy", "--tag", "security").stderr
    assert "Set A2A_PUBLIC_URL" in warnings
    assert "Set A2A_TRUSTED_PROXIES" in warnings


def test_every_setting_is_documented():
    source = "".join(file.read_text() for file in (ROOT / "a2a_platform/settings").glob("*.py"))
    variables = set(re.findall(r"""["']((?:A2A|OTEL)_[A-Z0-9_]+|[A-Z]+_URL)["']""", source))
    assert len(variables) > 20
    assert variables - set(re.findall(r"`(\w+)`", (ROOT / "docs/settings.md").read_text())) == set()


def test_the_documented_defaults_are_the_real_ones():
    source = "".join(file.read_text() for file in (ROOT / "a2a_platform/settings").glob("*.py"))
    defaults = re.findall(r"""(?:number|_seconds)\("(\w+)", ([\d *]+)\)""", source)
    real = {name: str(math.prod(map(int, factors.split("*")))) for name, factors in defaults}
    assert len(real) > 15
    assert dict(re.findall(r"\| `(\w+)` \| (\d+) \|", (ROOT / "docs/settings.md").read_text())) == real
