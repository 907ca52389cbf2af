import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import Caller, eventually
from tests.harness.processes import is_running


@pytest.fixture(scope="module")
def caller(owner):
    return owner.caller("tests.handlers.ops:echo")


def shout(caller, text):
    return caller.send(text)["task"]["artifacts"][0]["parts"][0]["text"]


@pytest.mark.once
def test_advertised_urls_follow_the_port(up, caller):
    assert caller.http.get(f"{caller.url}/.well-known/agent-card.json").json()["url"].startswith(f"{up.url}/")
    assert up.command("signin").startswith(f"{up.url}/")


def test_a_rolling_restart_under_load_fails_no_request(up, caller):
    old = up.webs[0].children()
    done = threading.Event()

    def send_until_done(name):
        own, count = Caller(caller.url, caller.headers), 0
        while not done.is_set():
            count += 1
            assert shout(own, f"{name} {count}") == f"{name.upper()} {count}"
            # Leaves the cores to the processes that are starting.
            done.wait(0.02)
        return count

    with ThreadPoolExecutor() as threads:
        senders = [threads.submit(send_until_done, name) for name in "abc"]
        try:
            up.webs[0].popen.send_signal(signal.SIGHUP)
            eventually(lambda: "Every process has been replaced" in up.logs(), timeout=90)
        finally:
            done.set()
    assert all(sender.result() > 3 for sender in senders)
    assert not any(map(is_running, old))


def test_killed_children_are_replaced_and_no_connection_is_refused(up, caller):
    for child in (children := up.webs[0].children()):
        child.kill()
    eventually(lambda: not any(map(is_running, children)))
    assert shout(Caller(caller.url, caller.headers), "again") == "AGAIN"


def test_children_die_with_up(up):
    children = up.webs[0].children()
    assert children
    up.webs[0].popen.kill()
    eventually(lambda: not any(map(is_running, children)))
