"""The package, installed away from the checkout with only the dependencies that it declares."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.harness import ROOT, Installation

pytestmark = [pytest.mark.packaging, pytest.mark.timeout(600)]

AGENT = """
from a2a_platform.sdk import agent

@agent
async def greet(run):
    return f"Hello, {run.message.text}!"
"""


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


def wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("This is not a git checkout.")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_installed_command_serves_an_agent_from_the_current_folder(source, tmp_path):
    venv, project = tmp_path / "venv", tmp_path / "project"
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "--constraint", ROOT / "requirements.txt", source(tmp_path))
    project.mkdir()
    (project / "my_agents.py").write_text(AGENT)
    (project / "agents.py").write_text("raise SystemExit('the wrong agents')")

    env = {"A2A_AGENT_MODULES": "my_agents", "A2A_SECRET_KEY": None, "A2A_PUBLIC_URL": None, "PYTHONPATH": None}
    with Installation("embedded", env=env, program=[venv / "bin/a2a-platform"], cwd=project) as installed:
        task = installed.tenant().caller("my_agents:greet").send("wheel")["task"]
        assert task["artifacts"][0]["parts"][0]["text"] == "Hello, wheel!"
        console = installed.http.get(installed.command("signin").strip(), follow_redirects=True)
        assets = re.findall(r'"(/static/[^"]+)"', console.text)
        assert any(asset.startswith("/static/console/") for asset in assets)
        for page in ("/readyz", *assets):
            assert installed.http.get(page).status_code == 200, page
        assert "Traceback" not in installed.logs()
