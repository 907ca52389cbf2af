import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.harness.clients import http_client

EXPENSES = "tests.handlers.agents:expenses"
CARD = "/.well-known/agent-card.json"


def skill(id, **fields):
    return {"id": id, "name": id.title(), "description": f"About {id}.", "tags": [id], **fields}


def errors(response):
    assert response.status_code == 400, response.text
    return response.json()["errors"]


@pytest.fixture(scope="session")
def http():
    with http_client() as client:
        yield client


@pytest.fixture
def site():
    """A web server on loopback. Each of its `.pages` is JSON to serve, or a path to redirect to."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = server.pages.get(self.path)
            self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
            if isinstance(page, str):
                self.send_header("Location", page)
            self.end_headers()
            self.wfile.write(json.dumps(page).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
