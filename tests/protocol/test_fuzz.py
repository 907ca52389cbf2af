"""Seeded damage to whole requests: their bytes, and REST's paths, queries and headers. test_bad_input varies fields."""

import json
import random
import re
from collections import Counter
from urllib.parse import quote

import pytest

from tests.harness.clients import send_params

ROUNDS = 250
SPLINTERS = [
    *(b"", b"\0", b"\xff", b"\xed\xa0\x80", b"\xef\xbb\xbf", rb"\ud800", rb"\u0000", b'"', b"\\", b"[", b"}", b","),
    *(b"1e999", b"NaN", b"-", b"9" * 5000, b"null", b"{}"),
]
WORDS = [
    *("", "\0", " ", "-1", "0", "1.5", "1e3", "9" * 30, "9" * 5000, "²", "٣", "true", "null", "한글", "%", "/", ".."),
    *("TASK_STATE_COMPLETED", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:60-23:59", "AAAA", "1.0", "0.3"),
]
QUERIES = ["historyLength", "pageSize", "pageToken", "status", "contextId", "statusTimestampAfter", "includeArtifacts"]
HEADERS = ["Last-Event-ID", "A2A-Extensions", "A2A-Version", "Accept", "Content-Type", "traceparent", "Origin"]
# None has a push config's URL, so no damage can make the platform call anywhere.
PATHS = [
    *(
        "GET tasks",
        "GET tasks/{}",
        "GET tasks/{}:subscribe",
        "POST tasks/{}:cancel",
        "GET {}/tasks",
        "POST message:send",
    ),
    *("GET tasks/{}/pushNotificationConfigs", "DELETE tasks/{}/pushNotificationConfigs/{}", "GET extendedAgentCard"),
]


@pytest.fixture(scope="module")
def echo(shared_tenant):
    return shared_tenant.caller("tests.handlers.basic:echo")


def outcome(response):
    sent = f"{response.request.url} {response.request.headers} {response.request.content!r}"
    assert response.status_code < 500, sent
    assert not re.search('"code":-32603|"state":"(TASK_STATE_FAILED|failed)"', response.text), sent
    return "refused" if '"error":' in response.text else "served"


def test_a_damaged_body_is_served_or_refused(echo):
    chance, outcomes = random.Random(1), Counter()
    new = send_params([{"text": "hello there"}, {"data": {"n": [1, 2.5]}}, {"raw": "AAEC"}], messageId="m", metadata={})
    parts = [{"kind": "text", "text": "hello there"}, {"kind": "file", "file": {"bytes": "AAEC", "name": "a.bin"}}]
    old = {"message": {"kind": "message", "messageId": "m", "role": "user", "parts": parts, "contextId": "talk"}}
    requests = [
        ("/message:send", "1.0", new),
        ("", "1.0", {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": new}),
        ("", "0.3", {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": old}),
    ]
    for _ in range(ROUNDS):
        path, version, request = chance.choice(requests)
        body = bytearray(json.dumps(request).encode())
        at = chance.randrange(len(body))
        body[at : at + chance.choice([0, 1, 1, 4])] = chance.choice(SPLINTERS)
        headers = {"A2A-Version": version, "Content-Type": "application/json"}
        outcomes[outcome(echo.http.post(echo.url + path, content=bytes(body), headers=headers))] += 1
    assert min(outcomes["served"], outcomes["refused"]) > 5


def test_any_path_query_or_header_is_served_or_refused(echo):
    chance, outcomes = random.Random(2), Counter()
    task_id = echo.send("hi")["task"]["id"]
    for _ in range(ROUNDS):
        method, path = chance.choice(PATHS).split()
        ids = [task_id if chance.random() < 0.7 else f"x{quote(chance.choice(WORDS), safe='')}" for _ in range(2)]
        query = {name: chance.choice(WORDS) for name in chance.sample(QUERIES, chance.randint(0, 2))}
        headers = {chance.choice(HEADERS): chance.choice(WORDS).strip("\0 ").encode()}
        body = {"json": send_params("hi")} if method == "POST" else {}
        url = f"{echo.url}/{path.format(*ids)}"
        outcomes[outcome(echo.http.request(method, url, params=query, headers=headers, **body))] += 1
    assert min(outcomes["served"], outcomes["refused"]) > 20
