"""The follower, against a scripted agent that breaks its streams in every place."""

import asyncio
import json
import random
from dataclasses import asdict

import httpx2
import pytest

from a2a_platform.client import Client, ClientError, Credentials, Follower, Patience, Position, Unavailable, marks
from a2a_platform.protocol.types import Part, TaskArtifactUpdateEvent

pytestmark = pytest.mark.once

URL = "https://agent.example"
MESSAGE = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "go"}]}
IDS = {"taskId": "t", "contextId": "c"}


def card(url=URL, **fields):
    interface = {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    return {"name": "Scripted", "supportedInterfaces": [interface], "capabilities": {"streaming": True}, **fields}


def client_of(answer, the_card=None, **credentials):
    def serve(request):
        return httpx2.Response(200, json=the_card or card()) if request.method == "GET" else answer(request)

    return Client(httpx2.AsyncClient(transport=httpx2.MockTransport(serve)), URL, Credentials(**credentials))


class FlakyAgent:
    """Works on while nobody listens. Like the official server, it may repeat as events what a snapshot held."""

    def __init__(self, rng):
        self.rng, self.done, self.sends = rng, 0, 0
        self.words = [rng.choice(["a", "b", "한", "🙂 "]) for _ in range(30)]
        self.joins = rng.random() < 0.5

    def task(self):
        words = self.words[: self.done]
        parts = [{"text": text} for text in (["".join(words)] if self.joins else words)]
        state = "TASK_STATE_COMPLETED" if self.done == len(self.words) else "TASK_STATE_WORKING"
        artifacts = [{"artifactId": "a", "parts": parts}] if words else []
        return {"id": "t", "contextId": "c", "status": {"state": state}, "artifacts": artifacts, "history": [MESSAGE]}

    def __call__(self, request):
        method = json.loads(request.content)["method"]
        if self.rng.random() < 0.2:
            return httpx2.Response(503)
        if self.sends:
            self.done = min(self.done + self.rng.randrange(3), len(self.words))
        if method in ("GetTask", "ListTasks"):
            result = self.task() if method == "GetTask" else {"tasks": [self.task()] * self.sends}
            return httpx2.Response(200, json={"result": result})
        self.sends += method == "SendStreamingMessage"
        if self.done == len(self.words):
            return httpx2.Response(200, json={"error": {"code": -32004, "message": "It has ended."}})
        return httpx2.Response(200, headers={"Content-Type": "text/event-stream"}, content=self.stream())

    async def stream(self):
        events = [{"task": self.task()}]
        start = self.done if self.joins else max(self.done - self.rng.randrange(3), 0)
        self.done = min(self.done + self.rng.randrange(8), len(self.words))
        for index in range(start, self.done):
            artifact = {"artifactId": "a", "parts": [{"text": self.words[index]}]}
            events.append({"artifactUpdate": {**IDS, "artifact": artifact, "append": index > 0}})
        body = "".join(f": ping\r\ndata: {json.dumps({'result': event})}\r\n\r\n" for event in events).encode()
        yield body[: self.rng.randrange(len(body) * 2)]
        raise httpx2.ReadError("Broken.")


@pytest.mark.parametrize("restored", [False, True])
async def test_wherever_streams_break_there_is_one_task_and_each_word_comes_once(restored):
    for seed in range(60):
        agent = FlakyAgent(random.Random(seed))
        client, text = client_of(agent), ""
        follower = Follower(client, Patience())
        follower.say({"message": MESSAGE})
        while not follower.position.outcome:
            async for update in follower.exchange():
                text += update.artifact.text if isinstance(update, TaskArtifactUpdateEvent) else ""
            if restored:
                follower.position = Position(**json.loads(json.dumps(asdict(follower.position))))
        assert (text, agent.sends) == ("".join(agent.words), 1), seed


def test_a_mark_finds_what_is_new_however_the_content_is_split():
    mark = marks.advanced(marks.START, [Part(text="한"), Part(text="글"), Part(data={"a": 1, "b": 2}), Part(raw=b"x")])
    same = [Part(text="한글"), Part(data={"b": 2, "a": 1})]
    assert marks.beyond(mark, [*same, Part(raw=b"xy"), Part(text="!")]) == [Part(raw=b"y"), Part(text="!")]
    assert marks.beyond(mark, [*same, Part(raw=b"x")]) == []
    assert marks.beyond(mark, same) is None
    assert marks.beyond(marks.advanced(marks.START, [Part(text="a")]), [Part(text="한")]) is None


async def exchange(client, patience=None):
    follower = Follower(client, patience or Patience())
    follower.say({"message": MESSAGE})
    async for _ in follower.exchange():
        pass
    return follower.position


async def test_retry_after_is_obeyed_until_patience_runs_out():
    client = client_of(lambda _: httpx2.Response(429, headers={"Retry-After": "7"}))
    assert (await exchange(client)).pause == 7
    with pytest.raises(Unavailable, match="429"):
        await exchange(client, Patience(to_start=5))


@pytest.mark.parametrize(
    "body",
    [b"<html>", b"[]", b"{}", b'{"result": {}}', b'{"result": {"task": {"id": 1}}}', b'{"error": 5}', b"[" * 999],
)
async def test_an_answer_that_is_not_a2a_is_a_client_error(body):
    with pytest.raises(ClientError):
        await exchange(client_of(lambda _: httpx2.Response(200, content=body)))


async def test_a_card_cannot_move_credentials_to_plain_http():
    with pytest.raises(ClientError, match="plain HTTP"):
        await client_of(None, card("http://agent.example"), token="secret").connect()


async def test_a_token_is_shared_until_it_is_refused():
    tokens, valid = [], {"Bearer 1"}

    def answer(request):
        if request.url.path == "/token":
            tokens.append(str(len(tokens) + 1))
            return httpx2.Response(200, json={"access_token": tokens[-1], "expires_in": 3600})
        return httpx2.Response(200 if request.headers["Authorization"] in valid else 401, json={"result": {"id": "t"}})

    client = client_of(answer, client_id="me", client_secret="secret", token_url=f"{URL}/token")
    for accepted in ("Bearer 1", "Bearer 1", "Bearer 2"):
        valid = {accepted}
        assert await client.call("GetTask", {"id": "t"}) == {"id": "t"}
    assert tokens == ["1", "2"]


@pytest.mark.parametrize(("location", "sent"), [("header", "('key', 'k')"), ("query", "?key=k"), ("cookie", "key=k")])
async def test_an_api_key_goes_where_the_card_says(location, sent):
    def echo(request):
        return httpx2.Response(200, json={"result": {"request": f"{request.url} {request.headers.multi_items()}"}})

    schemes = {"k": {"apiKeySecurityScheme": {"location": location, "name": "key"}}}
    client = client_of(echo, card(securitySchemes=schemes), api_key="k")
    assert sent in (await client.call("GetTask", {"id": "t"}))["request"]


async def test_tasks_that_start_together_share_one_attempt_at_the_card():
    requests = []

    def down(request):
        requests.append(request)
        return httpx2.Response(503)

    client = Client(httpx2.AsyncClient(transport=httpx2.MockTransport(down)), URL, Credentials())
    errors = await asyncio.gather(*(client.connect() for _ in range(5)), return_exceptions=True)
    assert ([type(error) for error in errors], len(requests)) == ([Unavailable] * 5, 1)


async def test_a_private_card_gets_the_credentials_but_a_redirect_does_not():
    def serve(request):
        if request.url.host != "agent.example":
            assert "X-API-Key" not in request.headers
        elif "moved" in request.url.path and "X-API-Key" in request.headers:
            return httpx2.Response(302, headers={"Location": "https://other.example/card.json"})
        return httpx2.Response(200 if "X-API-Key" in request.headers else 401, json=card())

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(serve))
    await Client(http, URL, Credentials(api_key="k")).connect()
    with pytest.raises(ClientError, match="302"):
        await Client(http, f"{URL}/moved.json", Credentials(api_key="k")).connect()


async def test_a_card_past_the_limit_is_refused():
    with pytest.raises(ClientError, match="larger than 1 MiB"):
        await client_of(None, card(description="x" * 2**20)).connect()


@pytest.mark.parametrize("token", ["secret", ""])
async def test_a_card_that_came_by_way_of_plain_http_gets_no_credentials(token):
    interface = {"url": "https://other.test/", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}

    def answer(request):
        if request.url.scheme == "https":
            return httpx2.Response(302, headers={"Location": "http://agent.test/card.json"})
        return httpx2.Response(200, json={"name": "Altered on the way", "supportedInterfaces": [interface]})

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
    client = Client(http, "https://agent.test", Credentials(token=token))
    if token:
        with pytest.raises(ClientError, match="plain HTTP"):
            await client.connect()
    else:
        await client.connect()
        assert client.endpoint == interface["url"]
