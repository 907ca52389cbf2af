import socket
import tempfile

import pytest

from tests.harness import Installation
from tests.harness.processes import MANAGE, Process


@pytest.mark.cluster
def test_a_database_that_is_not_unicode_is_refused_before_it_has_tables(database):
    cluster = Installation("cluster", postgres=database.postgres)
    try:
        cluster.postgres.execute(f"CREATE DATABASE {cluster.database} TEMPLATE template0 ENCODING 'SQL_ASCII'")
        result = cluster.run("migrate")
        assert result.returncode == 1
        assert result.stderr.startswith("The database's encoding is SQL_ASCII")
        assert cluster.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []
    finally:
        cluster.close()


@pytest.mark.once
def test_systemd_is_told_once_the_platform_serves(launch):
    installation = launch(start=False)
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(path := f"{folder}/notify")
        systemd.settimeout(60)
        env = installation.env | {"NOTIFY_SOCKET": path}
        up = Process([*MANAGE, "up", "--port", installation.port], installation.log, env=env).start()
        try:
            assert systemd.recv(100) == b"READY=1"
            assert "Serving" in installation.logs()
            assert installation.is_ready()
        finally:
            up.kill()
