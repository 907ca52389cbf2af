"""One installation of the platform, in either shape."""

import json
import os
import secrets
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import httpx

from tests.harness.clients import Tenant, http_client
from tests.harness.processes import MANAGE, ROOT, Node, eventually, free_port
from tests.harness.servers import Postgres, Redis

HANDLERS = [f"tests.handlers.{file.stem}" for file in sorted((ROOT / "tests/handlers").glob("[!_]*.py"))]


def clean_environment():
    """This process's environment without anything that configures the platform."""
    ours = ("A2A_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "OTEL_", "PYTEST_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)}


class Installation:
    """Nothing runs until `start`, and `close` removes everything.

    In the cluster shape each of `webs` and `workers` is a process of its own, and each web has its own `.url`. With
    `supervised`, and always in the embedded shape, both lists hold the one `up` process. A value of None in `env`
    unsets the variable. Without `postgres`, a cluster gets a server of its own.
    """

    def __init__(
        self,
        shape,
        *,
        env=None,
        webs=1,
        workers=1,
        supervised=False,
        postgres=None,
        durable=False,
        program=MANAGE,
        cwd=ROOT,
    ):
        self.shape, self.program, self.cwd = shape, program, cwd
        self.folder = Path(tempfile.mkdtemp(prefix="a2a-test-"))
        self.data_dir = self.folder / "data"
        self.log = self.folder / "server.log"
        self.log.touch()
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = http_client(base_url=self.url)
        self.postgres = self.redis = None
        self._owns_postgres = shape == "cluster" and postgres is None
        self.env = clean_environment() | {
            "A2A_DATA_DIR": str(self.data_dir),
            "A2A_SECRET_KEY": secrets.token_urlsafe(48),
            "A2A_PUBLIC_URL": self.url,
            "A2A_AGENT_MODULES": ",".join(HANDLERS),
            "A2A_OUTBOUND_ALLOW": "127.0.0.1/32",
        }
        if shape == "cluster":
            self.postgres, self.redis = postgres or Postgres(durable), Redis(self.folder)
            self.database = f"a2a_{secrets.token_hex(4)}"
            self.env |= {"DATABASE_URL": self.postgres.url(self.database), "REDIS_URL": self.redis.url}
        self.env = {name: value for name, value in (self.env | (env or {})).items() if value is not None}
        if supervised or shape == "embedded":
            sizes = ["--webs", webs, "--workers", workers] if shape == "cluster" else []
            self.webs = [self._node("up", "--port", self.port, *sizes, url=self.url)]
            self.workers = list(self.webs)
        else:
            self.webs = [self._web(free_port() if index else self.port) for index in range(webs)]
            self.workers = [self._node("worker") for _ in range(workers)]
        self._prepared = False

    def _web(self, port):
        return self._node("web", "--port", port, url=f"http://127.0.0.1:{port}")

    def _node(self, *arguments, url=None):
        return Node(arguments, self.log, self.env, url, self.program, self.cwd)

    @property
    def nodes(self):
        return list(dict.fromkeys(self.webs + self.workers))

    def prepare(self, template=None):
        """Start the servers and make the database: empty, or a copy of `template`'s, which must be at rest."""
        if self._prepared:
            return
        self._prepared = True
        if self.shape == "cluster":
            self.redis.start()
            if not self.postgres.alive:
                self.postgres.start()
            source = template.database if template else "template0"
            self.postgres.execute(f"CREATE DATABASE {self.database} TEMPLATE {source}")
        elif template:
            self.data_dir.mkdir(mode=0o700, exist_ok=True)
            with closing(template.sqlite()) as source, closing(self.sqlite()) as copy:
                source.backup(copy)

    def sqlite(self):
        return sqlite3.connect(self.data_dir / "db.sqlite3", timeout=20, isolation_level=None)

    def sql(self, statement):
        """Run one statement on this installation's database, and return its rows."""
        if self.shape == "cluster":
            return self.postgres.execute(statement, database=self.database)
        with closing(self.sqlite()) as connection:
            return connection.execute(statement).fetchall()

    def start(self):
        """Start whichever processes are not running, and wait until they serve."""
        if not self._prepared:
            self.prepare()
            if "up" not in self.webs[0].arguments:
                self.command("migrate")
        stopped = [node for node in self.nodes if not node.alive]
        for node in stopped:
            node.spawn()
        for node in stopped:
            node.wait_ready()
        return self

    def stop(self):
        for node in self.nodes:
            node.stop()

    def kill(self):
        for node in self.nodes:
            node.kill()

    def restart(self):
        self.stop()
        return self.start()

    def add_worker(self):
        self.workers.append(self._node("worker"))
        return self.workers[-1].start()

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").status_code == 200

    def wait_ready(self):
        eventually(self.is_ready, timeout=60)

    def close(self):
        self.kill()
        self.http.close()
        if self.redis:
            self.redis.kill()
        if self._owns_postgres:
            self.postgres.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def run(self, *arguments, env=None, **options):
        """Run a command to its end, however that goes."""
        options = {"cwd": self.cwd, "capture_output": True, "text": True, "timeout": 100, **options}
        return subprocess.run([*self.program, *map(str, arguments)], env=self.env | (env or {}), **options)

    def command(self, *arguments, **options):
        """What a command prints. It must succeed."""
        result = self.run(*arguments, **options)
        assert result.returncode == 0, f"{arguments} ended with {result.returncode}:\n{result.stderr}"
        return result.stdout

    def tenant(self, unlimited=True, slug=None):
        flags = ["--unlimited"] if unlimited else []
        created = json.loads(self._create_tenant(slug or f"t{secrets.token_hex(5)}", *flags))
        return Tenant(self, created["tenant"], created["managementKey"])

    def _create_tenant(self, *arguments):
        return self.command("createtenant", *arguments)

    def logs(self):
        return self.log.read_text(errors="replace")
