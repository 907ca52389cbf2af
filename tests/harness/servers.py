"""Throwaway PostgreSQL and Redis servers on loopback."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.harness.processes import Process, free_port


def postgres_program(name):
    """Debian keeps the server's programs off the PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    return str(installed[-1]) if installed else shutil.which(name)


def installed():
    return bool(postgres_program("initdb") and shutil.which("redis-server"))


def unprivileged(folder):
    """Options that run a program, as the owner of `folder`, which refuses to run as root."""
    if os.geteuid():
        return {"cwd": folder}
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"cwd": folder, "user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class Postgres(Process):
    """`durable` turns fsync on, which matters to timings and to nothing that a test can see."""

    stop_signal = signal.SIGINT

    def __init__(self, durable=False):
        self.folder = Path(tempfile.mkdtemp(prefix="a2a-postgres-"))
        self.port = free_port()
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=300"]
        settings += [] if durable else ["fsync=off"]
        arguments = [postgres_program("postgres"), "-D", "data", "-p", self.port, *(f"--{one}" for one in settings)]
        super().__init__(arguments, self.folder / "log", **unprivileged(self.folder))

    def spawn(self):
        if not (self.folder / "data").exists():
            initdb = [postgres_program("initdb"), "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8"]
            subprocess.run([*initdb, "--no-locale", "--no-sync"], check=True, stdout=subprocess.DEVNULL, **self.options)
        super().spawn()

    def answers(self):
        with suppress(psycopg.OperationalError):
            return self.execute("SELECT 1")

    def url(self, database="postgres"):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def execute(self, statement, parameters=None, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else None

    def kill(self):
        """As in a crash: no checkpoint, and recovery at the next start. SIGKILL would leave the backends running."""
        if self.alive:
            self.thaw()
            self.popen.send_signal(signal.SIGQUIT)
            self.popen.wait()

    def _signal_group(self, number):
        # Each backend leads a session of its own.
        super()._signal_group(number)
        for backend in self.children() if self.alive else ():
            with suppress(ProcessLookupError):
                os.kill(backend.pid, number)

    def close(self):
        self.kill()
        shutil.rmtree(self.folder)


class Redis(Process):
    """It saves nothing, so a restart also wipes it."""

    def __init__(self, folder):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        arguments = ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        super().__init__(arguments, folder / "redis.log", cwd=folder)

    def answers(self):
        with suppress(OSError):
            return self._ask(b"PING") == b"+PONG"

    def wipe(self):
        assert self._ask(b"FLUSHALL") == b"+OK"

    def _ask(self, command):
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.sendall(command + b"\r\n")
            return connection.recv(100).strip()
