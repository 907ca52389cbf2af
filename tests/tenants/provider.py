"""An OpenID Connect provider on loopback, which signs in whoever the test names."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

CLIENT_ID, CLIENT_SECRET, AUDIENCE = "console", "s3cret/with+signs", "https://agents.example"


def new_key():
    return jwt.PyJWK(ECAlgorithm.to_jwk(ec.generate_private_key(ec.SECP256R1()), as_dict=True))


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.person, self.userinfo, self.codes, self.requests = {}, {}, {}, []
        self.rotate()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def rotate(self):
        self.kid, self.key = secrets.token_hex(4), new_key()

    def sign(self, key=None, **claims):
        claims = {"iss": self.url, "aud": AUDIENCE, "exp": int(time.time()) + 300, **claims}
        present = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(present, key or self.key, "ES256", {"kid": self.kid})

    def settings(self, **more):
        return {"issuer": self.url, "clientId": CLIENT_ID, "clientSecret": CLIENT_SECRET, **more}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        provider.requests.append(url.path)
        if url.path == "/.well-known/openid-configuration":
            endpoints = {
                f"{name}_endpoint": f"{provider.url}/{name}" for name in ("authorization", "token", "userinfo")
            }
            self.answer({"issuer": provider.url, "jwks_uri": f"{provider.url}/keys", **endpoints})
        elif url.path == "/keys":
            jwk = ECAlgorithm.to_jwk(provider.key.key.public_key(), as_dict=True)
            self.answer({"keys": [{**jwk, "kid": provider.kid}]})
        elif url.path == "/userinfo":
            self.answer({"sub": provider.person["sub"], **provider.userinfo})
        elif url.path == "/authorization":
            asked, code = dict(parse_qsl(url.query)), secrets.token_hex(8)
            provider.codes[code] = asked
            back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            self.answer({}, 302, Location=back)
        else:
            self.answer({}, 404)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = self.server.codes.pop(form["code"], {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        credentials = base64.b64decode(self.headers["Authorization"].split()[1])
        if asked.get("code_challenge") != challenge.decode() or credentials != b"console:s3cret%2Fwith%2Bsigns":
            return self.answer({"error": "invalid_grant"}, 400)
        id_token = self.server.sign(**{"aud": CLIENT_ID, "nonce": asked["nonce"], **self.server.person})
        self.answer({"id_token": id_token, "access_token": "opaque", "token_type": "Bearer"})

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
