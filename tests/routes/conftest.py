import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm


@pytest.fixture(scope="package")
def elsewhere():
    """The URL of a server on loopback that stands for every outside system. Each path is an identity provider."""
    key = ECAlgorithm.to_jwk(ec.generate_private_key(ec.SECP256R1()).public_key(), as_dict=True) | {"kid": "1"}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.end_headers()
            issuer = url + self.path.partition("/.well-known/")[0]
            endpoints = dict.fromkeys(("authorization_endpoint", "token_endpoint", "jwks_uri"), url)
            self.wfile.write(json.dumps({"issuer": issuer, "keys": [key], **endpoints}).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield url
        server.shutdown()
