"""A throwaway platform on this machine, for `dev`."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx2
from django.core.management import CommandError

TENANT = "dev"

_COMMAND = [sys.executable, "-P", "-c", "from a2a_platform.cli import main; main()"]
# These would lead it into a real installation's database or files.
_NOT_INHERITED = ("DATABASE_URL", "REDIS_URL", "A2A_PUBLIC_URL", "A2A_SECRET_KEY", "A2A_S3_", "A2A_LIFELINE_")


class LocalPlatform:
    def __init__(self, project: Path, data: Path, port: int) -> None:
        self.url = f"http://127.0.0.1:{port}"
        self._project = project
        self._data = data
        self._port = port
        self._server: subprocess.Popen[bytes] | None = None
        self._env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        # A checkout is not installed, so only this process knows where it is.
        root = str(Path(__file__).resolve().parents[3])
        self._env |= {"A2A_DATA_DIR": str(data), "A2A_AGENT_MODULES": "agent"}
        # Without a sandbox, what the handler prints goes straight to the terminal.
        self._env["PYTHONUNBUFFERED"] = "1"
        self._env["PYTHONPATH"] = os.pathsep.join(filter(None, (root, os.environ.get("PYTHONPATH"))))

    def start(self) -> None:
        (self._data / "public-url").unlink(missing_ok=True)
        command = [*_COMMAND, "up", "--port", str(self._port)]
        self._server = subprocess.Popen(command, env=self._env, cwd=self._project)
        # The file shows that the port is this server's, and not another's.
        while not ((self._data / "public-url").exists() and self._answers()):
            self.check()
            time.sleep(0.1)

    def check(self) -> None:
        if self._server is None or self._server.poll() is not None:
            raise CommandError("The local platform has stopped.")

    def create_tenant(self) -> str:
        """Returns its management key."""
        printed = subprocess.check_output([*_COMMAND, "createtenant", TENANT, "--unlimited"], env=self._env)
        key: str = json.loads(printed)["managementKey"]
        return key

    def stop(self) -> None:
        if self._server:
            self._server.terminate()
            self._server.wait()

    def _answers(self) -> bool:
        try:
            return bool(httpx2.get(f"{self.url}/readyz", trust_env=False).is_success)
        except httpx2.HTTPError:
            return False
