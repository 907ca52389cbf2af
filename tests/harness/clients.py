"""A tenant and its callers, as seen from outside: everything here goes over HTTP."""

import json
import secrets
import ssl
import uuid

import httpx

# Loading the system's certificates for every client would cost more than most tests do.
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def http_client(**options):
    return httpx.Client(**{"timeout": 60, "trust_env": False, "verify": _TLS, **options})


class RpcError(AssertionError):
    def __init__(self, error):
        super().__init__(error)
        self.code, self.error = error["code"], error


class Agent(dict):
    """The management API's answer, with `.slug` and `.url`."""

    def __init__(self, fields, url):
        super().__init__(fields)
        self.slug, self.url = fields["slug"], url


class Client(dict):
    """The management API's answer, with `.headers` to call with."""

    @property
    def headers(self):
        return {"X-API-Key": self["apiKey"]}


class Tenant:
    def __init__(self, platform, slug, key):
        self.platform, self.slug, self.key = platform, slug, key
        self.url = f"{platform.url}/a2a/{slug}"
        self.api = http_client(
            base_url=f"{platform.url}/api/v1/tenants/{slug}/", headers={"Authorization": f"Bearer {key}"}
        )

    def agent(self, handler=None, slug=None, **fields):
        """Register an installed `handler`, or whatever `runtime=` and `config=` describe."""
        slug = slug or f"a{secrets.token_hex(4)}"
        fields = {"slug": slug, "runtime": "installed", "config": {"handler": handler}, **fields}
        return Agent(self._create("agents/", fields), f"{self.url}/{slug}")

    def client(self, *agents, **fields):
        slugs = [getattr(agent, "slug", agent) for agent in agents]
        return Client(self._create("clients/", {"name": f"c{secrets.token_hex(4)}", "agents": slugs, **fields}))

    def caller(self, handler=None, **fields):
        """A new client's caller of a new agent or, given an Agent, of that one."""
        agent = handler if isinstance(handler, Agent) else self.agent(handler, **fields)
        client = self.client(agent)
        return Caller(agent.url, client.headers, agent=agent, client=client)

    def _create(self, path, fields):
        response = self.api.post(path, json=fields)
        assert response.status_code == 201, f"{response.status_code}: {response.text}"
        return response.json()


class Caller:
    """Speaks A2A 1.0 over JSON-RPC. `.http` carries the same headers, for REST and anything else."""

    def __init__(self, url, headers=None, agent=None, client=None):
        self.url, self.agent, self.client = url, agent, client
        self.headers = {"A2A-Version": "1.0", **(headers or {})}
        self.http = http_client(headers=self.headers)

    def via(self, base_url):
        """The same caller, through another web process or a proxy."""
        return Caller(base_url + httpx.URL(self.url).path, self.headers, self.agent, self.client)

    def rpc(self, method, params=None):
        """The JSON-RPC envelope."""
        return self.http.post(self.url, json=_request(method, params), headers=self.headers).json()

    def call(self, method, params=None):
        """The result, or RpcError."""
        return _result(self.rpc(method, params))

    def send(self, content, configuration=None, **message_fields):
        """`{"task": …}` or `{"message": …}`."""
        return self.call("SendMessage", send_params(content, configuration, **message_fields))

    def start(self, content, **message_fields):
        """The task, without waiting for it."""
        return self.send(content, {"returnImmediately": True}, **message_fields)["task"]

    def get(self, task_id, **params):
        return self.call("GetTask", {"id": task_id, **params})

    def state(self, task_id):
        return self.get(task_id)["status"]["state"]

    def stream(self, content, configuration=None, **message_fields):
        """Every event's result, once the stream has closed."""
        return list(self.events("SendStreamingMessage", send_params(content, configuration, **message_fields)))

    def events(self, method, params, headers=None):
        """Each event's result, as it arrives."""
        request = _request(method, params)
        with self.http.stream("POST", self.url, json=request, headers=self.headers | (headers or {})) as response:
            if not response.headers["content-type"].startswith("text/event-stream"):
                yield _result(json.loads(response.read()))
                return
            # Not iter_lines, which also splits at Unicode's line separators.
            rest = b""
            for chunk in response.iter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                yield from (_result(json.loads(line[5:])) for line in lines if line.startswith(b"data:"))


def send_params(content, configuration=None, **message_fields):
    parts = [{"text": content}] if isinstance(content, str) else content
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": parts, **message_fields}
    return {"message": message} | ({"configuration": configuration} if configuration else {})


def _request(method, params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}


def _result(envelope):
    if "error" in envelope:
        raise RpcError(envelope["error"])
    return envelope["result"]
