import hashlib
import json
import signal
import socket
import struct
import sys
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse

import httpx
import psutil
import pytest

from tests.harness import Installation, eventually
from tests.harness.processes import Node

pytestmark = pytest.mark.once
MIB = 1 << 20


@contextmanager
def toy(stall_seconds=30, **env):
    home = Installation("embedded", env={"DJANGO_SETTINGS_MODULE": "a2a_platform.settings", **env})
    node = Node([], home.log, home.env)
    node.arguments = [sys.executable, "-m", "tests.ops.toy_server", home.port, stall_seconds]
    home.webs = home.workers = [node]
    try:
        node.start()
        yield home
    finally:
        home.close()


@pytest.fixture(scope="module")
def server():
    with toy(A2A_TRUSTED_PROXIES="127.0.0.2,192.0.2.0/28") as home:
        yield home


def connect(server, request=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    connection.sendall(request)
    return connection


def answer(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, dict(response.getheaders()), response.read()


def seen(server):
    return server.http.get("/healthz").json()


def test_a_body_at_the_limit_arrives_whole(server):
    body = bytes(range(256)) * (16 * MIB // 256)
    assert server.http.post("/", content=body).json()["sha256"] == hashlib.sha256(body).hexdigest()


def test_a_chunked_body_gets_a_length(server):
    echo = server.http.post("/", content=iter([b"one", b"two"])).json()
    assert echo["sha256"] == hashlib.sha256(b"onetwo").hexdigest()
    assert echo["headers"]["content-length"] == "6"
    assert "transfer-encoding" not in echo["headers"]


@pytest.mark.parametrize(
    ("path", "code"), [("/a2a/t/a", -32600), ("/a2a/t/a/?x=1", -32600), ("/a2a/t/a/message:send", 413), ("/api/", 413)]
)
def test_a_declared_excess_is_refused_before_any_of_it_is_sent(server, path, code):
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: {16 * MIB + 1}\r\n\r\n"
    with connect(server, head.encode()) as connection:
        assert connection.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 413"
        error = json.loads(answer(connection)[2])["error"]
    assert error["code"] == code
    assert "16 MiB" in error["message"]


@pytest.mark.parametrize("path", ["/api/v1/tenants/t/agents/a/bundle/", "/admin/tenants/t/upload/"])
def test_a_bundle_may_be_larger(server, path):
    assert server.http.post(path, content=bytes(17 * MIB)).status_code == 200
    with connect(server, f"POST {path} HTTP/1.1\r\nContent-Length: {1 << 30}\r\n\r\n".encode()) as connection:
        assert answer(connection)[0] == 413


@pytest.mark.parametrize("chunked", [False, True])
def test_a_client_that_sends_it_all_anyway_still_reads_the_refusal(server, chunked):
    content = (bytes(MIB) for _ in range(40)) if chunked else bytes(40 * MIB)
    assert server.http.post("/", content=content).status_code == 413


@pytest.mark.parametrize(
    "request_",
    [
        b"nonsense\r\n\r\n",
        b"GET /\xff HTTP/1.1\r\n\r\n",
        b"GET / HTTP/1.1\r\nX: a\0b\r\n\r\n",
        b"GET / HTTP/1.1\r\nX: a\nY: b\r\n\r\n",
        b"GET / HTTP/1.1\r\nX: a\r\n folded\r\n\r\n",
        b"GET / HTTP/1.1\r\nno colon\r\n\r\n",
        b"POST / HTTP/1.1\r\nContent-Length : 1\r\n\r\nx",
        b"POST / HTTP/1.1\r\nContent-Length: 1\r\ncontent-length: 2\r\n\r\nxx",
        b"POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n",
        b"GET / HTTP/1.1\r\n" + b"X: 0123456789\r\n" * 2000 + b"\r\n",
        b"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
        b"POST / HTTP/1.1\r\nContent-Length: " + b"9" * 5000 + b"\r\n\r\n",
        b"POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nxyz\r\n",
    ],
    ids=lambda request: repr(request[:50]),
)
def test_a_malformed_request_is_a_400(server, request_):
    logged = server.logs()
    with connect(server, request_) as connection:
        assert answer(connection)[0] == 400
    assert server.logs() == logged


def test_responses_are_framed_so_that_the_connection_can_be_reused(server):
    assert server.http.get("/chunks").content == b"onetwothree"
    assert server.http.get("/large").content == bytes(range(256)) * 40_000
    port = seen(server)["client"]
    assert server.http.head("/").content == server.http.get("/empty").content == b""
    assert seen(server)["client"] == port


def test_pipelined_requests_are_answered_in_order(server):
    requests = b"GET /first HTTP/1.1\r\n\r\nGET /second HTTP/1.1\r\nConnection: close\r\n\r\n"
    with connect(server, requests) as connection:
        text = connection.makefile("rb").read()
    assert 0 < text.index(b"/first") < text.index(b"/second")


def test_http_1_0_gets_no_chunks(server):
    with connect(server, b"GET /chunks HTTP/1.0\r\n\r\n") as connection:
        assert connection.makefile("rb").read().endswith(b"\r\n\r\nonetwothree")


def test_a_client_that_expects_to_be_asked_for_the_body_is(server):
    with connect(server, b"POST / HTTP/1.1\r\nEXPECT: 100-Continue\r\nCONTENT-LENGTH: 2\r\n\r\n") as connection:
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"ab")
        assert json.loads(answer(connection)[2])["sha256"] == hashlib.sha256(b"ab").hexdigest()


def test_a_websocket_handshake_is_an_ordinary_request(server):
    assert server.http.get("/", headers={"Connection": "Upgrade", "Upgrade": "websocket"}).status_code == 200


@pytest.mark.parametrize("path", ["/raise", "/split"])
def test_a_failure_before_the_response_is_a_plain_500(server, path):
    response = server.http.get(path)
    assert (response.status_code, response.json()["error"]["message"]) == (500, "Internal error.")
    assert "set-cookie" not in response.headers


@pytest.mark.parametrize("path", ["/half", "/half-raise"])
def test_half_a_response_drops_the_connection(server, path):
    with pytest.raises(httpx.RemoteProtocolError):
        server.http.get(path)


def test_forwarding_headers_count_only_from_a_trusted_proxy(server):
    headers = {"X-Forwarded-For": "203.0.113.9, 198.51.100.7, 192.0.2.1", "X-Forwarded-Proto": "https", "A_B": "c"}
    direct = server.http.get("/", headers=headers).json()
    assert (direct["client"][0], direct["scheme"]) == ("127.0.0.1", "http")
    assert "a_b" not in direct["headers"]
    with httpx.Client(transport=httpx.HTTPTransport(local_address="127.0.0.2"), base_url=server.url) as proxy:
        proxied = proxy.get("/", headers=headers).json()
        assert (proxied["client"][0], proxied["scheme"]) == ("198.51.100.7", "https")
        assert proxy.get("/", headers={"X-Forwarded-For": "unknown"}).json()["client"][0] == "127.0.0.2"


def test_stalled_clients_cost_little_and_are_dropped():
    with toy(stall_seconds=0.5) as server:
        process = psutil.Process(server.webs[0].pid)
        before = process.memory_info().rss
        with (
            connect(server, b"GET /flood HTTP/1.1\r\n\r\n"),
            connect(server, b"POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nabc") as writer,
        ):
            eventually(lambda: seen(server)["hang_ups"])
            assert seen(server)["written"] < 32 * MIB
            assert process.memory_info().rss - before < 8 * MIB
            with pytest.raises(ConnectionResetError):
                writer.recv(1)


def test_a_body_in_tiny_chunks_takes_little_more_memory_than_its_size():
    with toy() as server:
        process, free = psutil.Process(server.webs[0].pid), seen(server)["free_bytes"]
        before = process.memory_info().rss
        with connect(server, b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + b"2\r\nab\r\n" * 250_000):
            eventually(lambda: free - seen(server)["free_bytes"] == 500_000 - 64 * 1024)
            assert process.memory_info().rss - before < 5 * MIB


def test_overload_is_a_quick_503_that_passes():
    with toy(A2A_MAX_PENDING_REQUESTS="3", A2A_MAX_PENDING_MEGABYTES="3") as server, ExitStack() as stack:
        large = b"POST /hold HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (2 * MIB, bytes(2 * MIB))
        held = [stack.enter_context(connect(server, large))]
        eventually(lambda: seen(server)["held"] == 1)
        assert seen(server)["free_requests"] == 2
        assert server.http.post("/", content=bytes(2 * MIB)).status_code == 503
        assert server.http.post("/", content=b"small").status_code == 200

        held += [stack.enter_context(connect(server, b"GET /hold HTTP/1.1\r\n\r\n")) for _ in range(2)]
        eventually(lambda: seen(server)["held"] == 3)
        refused = server.http.post("/a2a/t/a")
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert refused.json()["error"]["code"] == -32000

        server.http.delete("/healthz")
        assert [answer(connection)[0] for connection in held] == [200] * 3
        with connect(server, large[:-1]):
            eventually(lambda: seen(server)["free_bytes"] < 2 * MIB)
        eventually(lambda: seen(server)["free_bytes"] == 3 * MIB)


def test_unread_responses_take_room_until_they_are_read_or_dropped():
    with toy(A2A_MAX_PENDING_MEGABYTES="1") as server:
        for reads in (True, False):
            with connect(server, b"GET /large HTTP/1.1\r\n\r\n") as slow:
                eventually(lambda: seen(server)["free_bytes"] < 0)
                refused = server.http.get("/large")
                assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
                assert server.http.get("/chunks").content == b"onetwothree"
                if reads:
                    assert len(answer(slow)[2]) == 256 * 40_000
                    eventually(lambda: seen(server)["free_bytes"] == MIB)
            eventually(lambda: seen(server)["free_bytes"] == MIB)
        assert len(server.http.get("/large").content) == 256 * 40_000


def test_a_connection_has_one_unread_answer_at_most_and_is_not_read_from_meanwhile(server):
    free = seen(server)["free_bytes"]
    with connect(server, b"GET /large HTTP/1.1\r\n\r\n" * 10) as connection:
        eventually(lambda: seen(server)["free_bytes"] < free)
        connection.settimeout(0.3)
        with pytest.raises(TimeoutError):
            for _ in range(100):
                connection.sendall(bytes(MIB))
        assert free - seen(server)["free_bytes"] < 10 * MIB
    eventually(lambda: seen(server)["free_bytes"] == free)


def test_a_request_behind_an_unread_answer_is_served_once_that_is_read(server):
    free = seen(server)["free_bytes"]
    with connect(server, b"GET /large HTTP/1.1\r\n\r\n") as connection:
        eventually(lambda: seen(server)["free_bytes"] < free)
        connection.sendall(b"POST /next HTTP/1.1\r\nConnection: close\r\nContent-Length: 2\r\n\r\na")
        seen(server)
        connection.sendall(b"b")
        assert hashlib.sha256(b"ab").hexdigest().encode() in connection.makefile("rb").read()[-1000:]


@pytest.mark.parametrize("path", [b"/large", b"/flood"])
def test_a_reset_right_behind_a_request_is_noticed(server, path):
    logged, before, node = server.logs(), seen(server), server.webs[0]
    with connect(server, b"GET /empty HTTP/1.1\r\n\r\n") as connection:
        answer(connection)
        sockets = psutil.Process(node.pid).num_fds()
        node.freeze()
        connection.sendall(b"GET %b HTTP/1.1\r\n\r\n" % path)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    node.thaw()
    eventually(lambda: psutil.Process(node.pid).num_fds() < sockets, timeout=5)
    assert (seen(server)["free_bytes"], server.logs()) == (before["free_bytes"], logged)


def test_sigterm_finishes_what_has_begun():
    with (
        toy() as server,
        connect(server, b"GET /hold HTTP/1.1\r\n\r\n") as waiting,
        connect(server, b"POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\na") as uploading,
        connect(server) as idle,
    ):
        eventually(lambda: seen(server)["held"])
        server.webs[0].popen.send_signal(signal.SIGTERM)
        status, headers, _ = answer(waiting)
        assert (status, headers["connection"]) == (200, "close")
        assert idle.recv(1) == b""
        with pytest.raises(ConnectionRefusedError):
            connect(server)
        uploading.sendall(b"b")
        assert json.loads(answer(uploading)[2])["sha256"] == hashlib.sha256(b"ab").hexdigest()
        assert server.webs[0].popen.wait(30) == 0
        assert server.logs() == ""
