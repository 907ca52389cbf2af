"""Three libraries read REDIS_URL, each in its own way."""

import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from tests.harness import ROOT
from tests.harness.installation import clean_environment

pytestmark = pytest.mark.once

CONNECT = "from a2a_platform.celery import app; app.connection_for_write().ensure_connection(max_retries=0)"


@pytest.mark.parametrize(("certified", "told"), [("127.0.0.1", True), ("other.test", False)])
def test_celery_tells_its_password_only_to_a_redis_with_the_right_certificate(tmp_path, certified, told):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(certified).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def hear():
        try:
            with listener, context.wrap_socket(listener.accept()[0], server_side=True) as connection:
                return connection.recv(1000)
        except (ssl.SSLError, ConnectionError):
            return b""

    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(30)
    env = clean_environment() | {
        "DATABASE_URL": "postgres://unused.invalid/a2a",
        "REDIS_URL": f"rediss://:hunter2@127.0.0.1:{listener.getsockname()[1]}/0",
        "A2A_DATA_DIR": str(tmp_path),
        "SSL_CERT_FILE": str(tmp_path / "ca.pem"),
    }
    with ThreadPoolExecutor() as threads:
        heard = threads.submit(hear)
        subprocess.run([sys.executable, "-c", CONNECT], env=env, cwd=ROOT, capture_output=True, timeout=60)
    assert (b"hunter2" in heard.result()) == told
