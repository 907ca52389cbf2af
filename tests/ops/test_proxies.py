"""The platform behind nginx, and PostgreSQL behind PgBouncer."""

import re
import socket
import ssl
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import trustme

from tests.harness import ROOT, Caller, eventually, free_port, processes
from tests.harness.clients import http_client, send_params
from tests.harness.processes import Process
from tests.harness.servers import unprivileged


class Proxy(Process):
    def answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


@contextmanager
def running(program, port, config, *flags):
    found = processes.program(program)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config").write_text(config)
        options = unprivileged(folder) if program == "pgbouncer" else {"cwd": folder}
        proxy = Proxy([found, *flags, folder / "config"], folder / "log", **options)
        proxy.port = port
        try:
            yield proxy.start()
        finally:
            proxy.kill()


def nginx(port, site):
    scratch = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    config = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {scratch} {site} }}"
    return running("nginx", port, config, "-p", ".", "-e", "stderr", "-c")


def assert_events_arrive_as_they_happen(caller):
    """The task would sleep for an hour, so its stream ends only if we see its first event and cancel it."""
    events = caller.events("SendStreamingMessage", send_params("3600"))
    caller.call("CancelTask", {"id": next(events)["task"]["id"]})
    assert list(events)[-1]["statusUpdate"]["status"]["state"] == "TASK_STATE_CANCELED"


@pytest.mark.once
def test_a_stream_through_default_nginx(platform, tenant):
    port = free_port()
    with nginx(port, f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {platform.url}; }} }}"):
        caller = tenant.caller("tests.handlers.ops:napper").via(f"http://127.0.0.1:{port}")
        assert_events_arrive_as_they_happen(caller)


@pytest.mark.once
def test_our_nginx_configuration(platform, tenant, tmp_path):
    authority, secure, plain = trustme.CA(), free_port(), free_port()
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "fullchain.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "privkey.pem")
    site = (ROOT / "deploy/nginx.conf").read_text().replace("/etc/a2a-platform/tls", str(tmp_path))
    site = site.replace(":8000 ", f":{platform.port} ").replace("listen 80;", f"listen 127.0.0.1:{plain};")
    site = site.replace("listen 443", f"listen 127.0.0.1:{secure}")
    with nginx(secure, site):
        direct = tenant.caller("tests.handlers.ops:napper")
        caller = Caller(direct.url.replace(platform.url, f"https://127.0.0.1:{secure}"), direct.headers)
        trust = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
        caller.http = http_client(verify=trust, headers=caller.headers)
        assert_events_arrive_as_they_happen(caller)
        assert caller.send("0" * 5_000_000)["task"]["status"]["state"] == "TASK_STATE_COMPLETED"
        assert caller.http.post(caller.url, content=bytes(17 << 20)).json()["error"]["code"] == -32600
        assert caller.http.get(f"http://127.0.0.1:{plain}/admin/").headers["location"].startswith("https://")


@pytest.mark.once
def test_nginx_returns_at_once_to_a_web_process_that_was_restarted():
    front, *backs = (free_port() for _ in range(3))
    (line,) = re.findall(r"server 127.0.0.1:8000.*", (ROOT / "deploy/nginx.conf").read_text())
    servers = "".join(line.replace("8000", str(port)) for port in backs)
    site = f"server {{ listen 127.0.0.1:{front}; location / {{ proxy_pass http://webs; }} }}"
    with nginx(front, f"upstream webs {{ {servers} }} {site}"), http_client() as http:
        for only in backs:
            with nginx(only, f"server {{ listen 127.0.0.1:{only}; return 204; }}"):
                assert {http.post(f"http://127.0.0.1:{front}").status_code for _ in range(4)} == {204}


@pytest.mark.cluster
def test_pgbouncer_in_session_mode(launch):
    cluster, port = launch(start=False), free_port()
    config = f"""
[databases]
{cluster.database} = host=127.0.0.1 port={cluster.postgres.port} user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = session
default_pool_size = 100
ignore_startup_parameters = options
"""
    cluster.env["DATABASE_URL"] = f"postgres://postgres@127.0.0.1:{port}/{cluster.database}"
    with running("pgbouncer", port, config) as pgbouncer:
        cluster.start()
        assert "idle_in_transaction_session_timeout" in cluster.http.get("/readyz").json()["checks"]["database"]
        cluster.sql(f"ALTER DATABASE {cluster.database} SET idle_in_transaction_session_timeout = '5s'")
        pgbouncer.restart()
        eventually(cluster.is_ready)
        task = cluster.tenant().caller("tests.handlers.ops:echo").send("pooled")["task"]
        assert task["artifacts"][0]["parts"][0]["text"] == "POOLED"
        cluster.kill()
