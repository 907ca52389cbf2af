import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.harness.clients import send_params
from tests.protocol.conftest import Bound, assert_whole, fold, refused, state, text_of


def counted(chunks):
    return "".join(f"{number} " for number in range(chunks))


def paced(chunks, pause):
    return [{"data": {"chunks": chunks, "pause": pause}}]


def test_a_stream_is_the_task_and_then_each_event(bind):
    count = bind("count")
    events = count.stream("2500")
    task = events[0][1]["task"]
    assert (events[0][0], state(task)) == (1, "SUBMITTED")
    assert_whole(events, count.get(task["id"]))
    assert text_of(fold(events)) == counted(2500)
    updates = [event["artifactUpdate"] for _, event in events if "artifactUpdate" in event]
    assert [update.get("append", False) for update in updates] == [False] + [True] * (len(updates) - 1)
    assert [update.get("lastChunk", False) for update in updates] == [False] * (len(updates) - 1) + [True]
    assert {(update["taskId"], update["contextId"]) for update in updates} == {(task["id"], task["contextId"])}


def test_text_that_looks_like_a_line_break_stays_in_its_event(bind):
    text = "a\nb\r\nc\u2028d\u2029e\x85f\x00"
    assert text_of(fold(bind("echo").stream(text))) == text


def test_a_stream_closes_at_a_question_and_the_answer_opens_another(bind):
    greet = bind("greet")
    first = greet.stream("hi")
    assert state(fold(first)) == "INPUT_REQUIRED"
    second = greet.stream("Ada", taskId=fold(first)["id"])
    assert (second[0][0], state(second[0][1]["task"])) == (first[-1][0] + 1, "WORKING")
    assert_whole(second, greet.get(fold(first)["id"]))


def test_subscribing_to_a_waiting_task_follows_its_next_turn(bind):
    greet = bind("greet")
    task = greet.task("hi")
    with greet.open("SubscribeToTask", id=task["id"]) as events:
        snapshot = next(events)
        assert snapshot[1] == {"task": task}
        done = greet.task("Ada", taskId=task["id"])
        assert_whole([snapshot, *events], done)


def test_a_stream_resumes_after_any_event_even_once_the_task_has_ended(bind):
    chat = bind("chat")
    task_id = chat.task("a")["id"]
    chat.task("b", taskId=task_id)
    done = chat.task("bye", taskId=task_id)
    whole = chat.subscribe(task_id, after=1)
    for index, (number, _) in enumerate(whole):
        resumed = chat.subscribe(task_id, after=number)
        assert resumed[0][0] == number and resumed[1:] == whole[index + 1 :]
        assert_whole(resumed, done)
    with refused(-32004, "Last-Event-ID"):
        chat.subscribe(task_id)
    for wrong in (len(whole) + 1, "-1", "x"):
        with refused(-32602, "Last-Event-ID"):
            chat.subscribe(task_id, after=wrong)


def test_a_subscriber_at_any_moment_sees_each_chunk_once(bind):
    count = bind("count")
    task_id = count.start(paced(60, 0.005))["id"]

    def join(delay):
        time.sleep(delay)
        try:
            return count.subscribe(task_id)
        except AssertionError as error:
            assert error.code == -32004

    with ThreadPoolExecutor(12) as pool:
        streams = [events for events in pool.map(join, [0.04 * step for step in range(12)]) if events]
    assert streams
    for events in streams:
        assert_whole(events, count.get(task_id))


def test_the_task_finishes_when_its_client_hangs_up(bind, eventually):
    count = bind("count")
    with count.open("SendStreamingMessage", **send_params(paced(20, 0.01))) as events:
        next(events)
    with pytest.raises(httpx.ReadTimeout):
        count.caller.http.post(f"{count.caller.url}/message:send", json=send_params(paced(20, 0.02)), timeout=0.2)

    def texts():
        done = count.call("ListTasks", status="TASK_STATE_COMPLETED", includeArtifacts=True)
        return [text_of(task) for task in done["tasks"]]

    eventually(lambda: texts() == [counted(20)] * 2)


def test_a_quiet_connection_carries_heartbeats(tenant):
    caller = tenant.caller("tests.handlers.basic:slow")

    def read(path):
        with caller.http.stream("POST", f"{caller.url}/{path}", json=send_params("3.8")) as response:
            return response.read()

    with ThreadPoolExecutor(2) as pool:
        blocking, streamed = pool.map(read, ["message:send", "message:stream"])
    assert blocking.startswith((b' {"task"', b'  {"task"'))
    assert b"\n:\nid: " in streamed and b":\n\n" not in streamed


def test_a_reader_that_stops_costs_no_memory_and_holds_up_nobody(platform, tenant):
    count = Bound(tenant.caller("tests.handlers.basic:count"))
    task_id = count.task([{"data": {"chunks": 120, "size": 100_000}}])["id"]
    servers = psutil.Process(platform.webs[0].pid).children()
    assert_whole(count.subscribe(task_id, after=1), count.get(task_id))
    before = sum(server.memory_info().rss for server in servers)
    url = httpx.URL(count.caller.url)
    headers = "".join(f"{name}: {value}\r\n" for name, value in count.caller.headers.items())
    request = f"GET {url.path}/tasks/{task_id}:subscribe HTTP/1.1\r\nHost: x\r\nLast-Event-ID: 1\r\n{headers}\r\n"
    stalled = [socket.create_connection((url.host, url.port)) for _ in range(20)]
    for connection in stalled:
        connection.sendall(request.encode())
        assert connection.recv(12) == b"HTTP/1.1 200"
    assert len(text_of(fold(count.subscribe(task_id, after=1)))) == 12_000_000
    grown = sum(server.memory_info().rss for server in servers) - before
    for connection in stalled:
        connection.close()
    assert grown < 20 * 12_000_000 / 2


@pytest.mark.cluster
@pytest.mark.tracebacks
def test_any_node_streams_every_chunk_once_even_when_hints_are_dropped(launch):
    cluster = launch(webs=2, workers=2)
    tenant = cluster.tenant()
    caller = tenant.caller("tests.handlers.basic:count")
    nodes = [Bound(caller.via(web.url)) for web in cluster.webs]

    def follow_everywhere(meanwhile):
        ids = [nodes[number % 2].start(paced(100, 0.01))["id"] for number in range(6)]
        with ThreadPoolExecutor(12) as pool:
            streams = [pool.submit(node.subscribe, task_id, 1) for task_id in ids for node in nodes]
            meanwhile()
        for stream in streams:
            events = stream.result()
            assert text_of(fold(events)) == counted(100)
            assert_whole(events, nodes[0].get(fold(events)["id"]))

    def drop_some():
        for _ in range(5):
            time.sleep(0.15)
            cluster.redis._ask(b"CLIENT KILL TYPE pubsub")

    follow_everywhere(lambda: None)
    follow_everywhere(drop_some)
    follow_everywhere(cluster.redis.kill)
    cluster.redis.start()

    chat = tenant.caller("tests.handlers.basic:chat")
    first, second = (Bound(chat.via(web.url)) for web in cluster.webs)
    task_id = first.task("a")["id"]
    second.task("b", taskId=task_id)
    assert text_of(first.task("bye", taskId=task_id)) == "a b bye"
