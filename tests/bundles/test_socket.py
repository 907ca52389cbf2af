"""The worker's end of the socket, against a peer that sends whatever it likes."""

import asyncio
import json
import random
import socket
from collections import Counter
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from a2a_platform.protocol import bulk
from a2a_platform.sdk.content import to_message
from a2a_platform.sdk.host import Invocation
from a2a_platform.sdk.sandbox import wire
from a2a_platform.sdk.sandbox.wire import Channel, Kind
from agents.bundles import relay, requests, session
from agents.bundles.relay import Relay
from agents.bundles.session import Session, Violation
from tasks.lifecycle.commits import body_of

pytestmark = pytest.mark.once

KEY = "0" * 24
MESSAGE = {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "hi"}, {"data": {"a": [1]}}, {"raw": "AA=="}]}
ENTRY = {
    "key": KEY,
    "parent": None,
    "kind": "ask",
    "name": "",
    "state": "waiting",
    "started": 1,
    "due": 2,
    "value": [1],
}
OPS = [
    {"op": "record", "entry": ENTRY, "question": MESSAGE},
    {"op": "status", "message": MESSAGE},
    {"op": "output", "artifact": {"artifactId": "a", "parts": MESSAGE["parts"]}, "append": True},
    {"op": "log", "level": "INFO", "text": "line"},
    {"op": "usage", "input_tokens": 1, "output_tokens": 2},
]
LAST_WORDS = [{"op": "end", "state": "TASK_STATE_FAILED"}, {"op": "park", "waits": [KEY]}, {"op": "hold", "reason": ""}]
REQUESTS = [
    {"request": "secret", "name": "x"},
    {"request": "tasks", "ids": []},
    {"request": "file.write", "handle": "h"},
    {"request": "file.read", "reference": "r", "offset": 0},
]
ODD = [None, True, -1, 2**70, 1.5, float("nan"), "", "\0", "\ud800", "x" * 300, [], {}, [[]], "TASK_STATE_WORKING"]


class RecordingHost:
    def __init__(self):
        self.commits, self.asked, self.open = [], [], asyncio.Event()
        self.open.set()

    def listen(self, listener):
        pass

    def now(self):
        return 0

    async def commit(self, ops):
        await self.open.wait()
        self.commits.append(ops)

    async def request(self, *arguments):
        self.asked.append(arguments)
        await self.open.wait()
        return b""

    write_file = read_file = request


@asynccontextmanager
async def connected(runs):
    ours, theirs = [Channel(*await asyncio.open_unix_connection(sock=end)) for end in socket.socketpair()]
    worker = Session(ours, SimpleNamespace(within_limits=lambda: True, take_notes=lambda: ""))
    hosts = [RecordingHost() for _ in range(runs)]
    for host in hosts:
        worker.start(Relay(Invocation("task", "context", to_message("hi")), host))
        assert (await theirs.receive(bounded=False)).kind == Kind.START
    serving = asyncio.create_task(worker.serve())
    serving.add_done_callback(lambda _: worker.hang_up())
    try:
        yield SimpleNamespace(peer=theirs, hosts=hosts, serving=serving, worker=worker)
    finally:
        for host in hosts:
            host.open.set()
        theirs.writer.transport.abort()
        await asyncio.wait([serving])
        assert isinstance(serving.exception(), Violation | EOFError | OSError)


def frame(kind, run, value):
    body = value if isinstance(value, bytes) else json.dumps(value).encode()
    return wire.HEADER.pack(kind, run, 1, len(body), 0) + body


def mutated(chance, value):
    if isinstance(value, dict | list) and value and chance.random() < 0.8:
        copy = value.copy()
        at = chance.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
        if chance.random() < 0.2:
            del copy[at]
        else:
            copy[at] = mutated(chance, copy[at])
        return copy
    return chance.choice(ODD)


def any_frame(chance):
    kind, run = chance.choice([Kind.COMMIT, Kind.COMMIT, Kind.REQUEST]), chance.randint(1, 2)
    value = (
        chance.choice(REQUESTS)
        if kind == Kind.REQUEST
        else chance.choices(OPS * 8 + LAST_WORDS, k=chance.randint(1, 3))
    )
    body = bytearray(json.dumps(mutated(chance, value) if chance.random() < 0.6 else value).encode())
    if chance.random() < 0.1:
        body[chance.randrange(len(body))] = chance.randrange(256)
    if chance.random() < 0.03:
        kind, run = chance.choice([(chance.randrange(256), run), (kind, chance.choice([0, 3, 2**64 - 1]))])
    return kind, run, bytes(body)


async def test_any_frame_is_applied_to_its_own_run_or_refused_or_ends_the_sandbox(caplog):
    chance, outcomes = random.Random(8), Counter()
    for _ in range(150):
        async with connected(runs=2) as link:
            for _ in range(40):
                kind, run, body = any_frame(chance)
                before = [len(host.commits) + len(host.asked) for host in link.hosts]
                link.peer.send(frame(kind, run, body))
                if kind == Kind.BEAT:
                    continue
                try:
                    outcome = Kind((await link.peer.receive(bounded=False)).kind)
                except EOFError:
                    outcome = type(link.serving.exception())
                outcomes[outcome] += 1
                if outcome == Kind.ANSWER:
                    before[run - 1] += 1
                assert [len(host.commits) + len(host.asked) for host in link.hosts] == before
                if outcome is Violation:
                    break
            for host in link.hosts:
                ops = [op for commit in host.commits for op in commit]
                assert not any(isinstance(op, requests.LAST_WORDS) for op in ops[:-1])
                # What the database's host will do with them first.
                assert all(isinstance(body_of(op).encode(), bytes) for op in ops)
    assert set(outcomes) == {Kind.ANSWER, Kind.REFUSAL, Violation} and min(outcomes.values()) > 50
    assert not caplog.records


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        (wire.HEADER.pack(Kind.COMMIT, 1, 1, 2**32 - 1, 0), "sent more than 48 MB at once"),
        (frame(Kind.COMMIT, 2, OPS), "named a task that it was not given"),
        (frame(Kind.COMMIT, 1, OPS) * 2, "before its last one was answered"),
        (frame(Kind.DONE, 1, None), "dropped a task"),
        (b"GET / HTTP/1.1\r\nHost: worker\r\n\r\n", "sent more than"),
    ],
    ids=["large", "foreign", "overlapping", "dropped", "noise"],
)
async def test_what_the_sdk_never_sends_ends_the_sandbox(sent, reason):
    async with connected(runs=1) as link:
        link.hosts[0].open.clear()
        link.peer.send(sent)
        with pytest.raises(Violation, match=reason):
            await asyncio.shield(link.serving)


@pytest.mark.parametrize("value", [b"[" * 70 + b"]" * 70, b"[" * 100_000, b"1e999"], ids=["deep", "deeper", "infinite"])
async def test_json_past_its_limits_is_refused(value):
    async with connected(runs=1) as link:
        link.peer.send(
            frame(Kind.COMMIT, 1, json.dumps(OPS[:1]).encode().replace(b'"value": [1]', b'"value": ' + value))
        )
        assert (await link.peer.receive(bounded=False)).kind == Kind.REFUSAL
        assert not link.hosts[0].commits


async def test_a_flood_of_requests_waits_its_turn():
    async with connected(runs=1) as link:
        [host], count = link.hosts, session.MAX_CALLS + 500
        host.open.clear()
        link.peer.send(frame(Kind.REQUEST, 1, REQUESTS[0]) * count)
        while not (link.worker.held_up and host.asked):
            await asyncio.sleep(0.01)
        assert len(host.asked) == session.MAX_REQUESTS
        host.open.set()
        assert {(await link.peer.receive(bounded=False)).kind for _ in range(count)} == {Kind.ANSWER}


@pytest.mark.parametrize(
    ("value", "outcome"),
    [
        ([[]] * 1001, Kind.REFUSAL),
        (["\\", '"'] * 501, Kind.REFUSAL),
        ([0] * 900, Kind.ANSWER),
        (['\\",[{:"' * 2000 + "\\"] * 2, Kind.ANSWER),
    ],
    ids=["lists", "strings", "within", "text"],
)
async def test_too_many_values_are_refused_but_text_that_looks_like_them_is_not(monkeypatch, value, outcome):
    monkeypatch.setattr(bulk, "MAX_VALUES", 1000)
    async with connected(runs=1) as link:
        link.peer.send(frame(Kind.COMMIT, 1, [{"op": "record", "entry": ENTRY | {"value": value}}]))
        link.peer.send(frame(Kind.REQUEST, 1, {"request": "memory.set", "key": "k", "value": value}))
        assert [(await link.peer.receive(bounded=False)).kind for _ in range(2)] == [outcome] * 2


@pytest.mark.parametrize("idle", [frame(Kind.BEAT, 0, None), frame(Kind.COMMIT, 1, [])], ids=["beats", "refused"])
async def test_a_flood_of_frames_that_start_no_work_leaves_the_loop_to_others(idle):
    async with connected(runs=1) as link:
        link.peer.send(idle * 1000 + frame(Kind.REQUEST, 1, REQUESTS[0]))
        turns = 0
        while not link.hosts[0].asked:
            turns += 1
            await asyncio.sleep(0)
        assert turns > 1000 // session._IDLE_FRAMES


async def test_a_journal_cannot_outgrow_its_limit_but_an_entry_may_be_written_again(monkeypatch):
    monkeypatch.setattr(relay, "MAX_JOURNAL_BYTES", 25_000)
    async with connected(runs=1) as link:
        outcomes = []
        for key in "00012":
            entry = ENTRY | {"key": key * 24, "value": "x" * 10_000}
            link.peer.send(frame(Kind.COMMIT, 1, [{"op": "record", "entry": entry}]))
            outcomes.append((await link.peer.receive(bounded=False)).kind)
        link.peer.send(frame(Kind.COMMIT, 1, LAST_WORDS[:1]))
        outcomes.append((await link.peer.receive(bounded=False)).kind)
    assert outcomes == [Kind.ANSWER] * 4 + [Kind.REFUSAL, Kind.ANSWER]
