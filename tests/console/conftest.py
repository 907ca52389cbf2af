import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.console.member import Member, new_user


@pytest.fixture
def owner(tenant):
    return Member(tenant, new_user(tenant, "owner"))


class _Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="package")
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Webhook) as server:
        server.bodies, server.url = [], f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
