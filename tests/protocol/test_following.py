"""A follower's rare moments, which cannot be brought about on cue from outside."""

import threading

import pytest

from a2a_platform.protocol.errors import Unavailable
from a2a_platform.web import shutdown
from tasks.streams import follow
from tasks.streams.hub import Watch


async def test_events_read_from_the_log_come_with_the_announcement(tenant):
    watch = Watch(tenant.caller("tests.handlers.basic:echo").send("hi")["task"]["id"])
    assert (await watch.after(1))[-1].kind == "TASK_STATE_COMPLETED"
    assert watch.announced


@pytest.mark.once
async def test_a_stopping_server_ends_a_stream_only_once_it_is_idle(monkeypatch):
    monkeypatch.setattr(shutdown, "stopping", threading.Event())
    monkeypatch.setattr(follow, "heartbeat_seconds", lambda: 0)
    watch, sent = Watch("task"), []
    shutdown.stopping.set()
    with pytest.raises(Unavailable):
        async for frames in follow.frames(watch, follow.Frame(1, "{}"), '"taskId":"task"'):
            sent += [frame.seq for frame in frames]
            frames.clear()
            if (seq := len(sent) + 1) < 5:
                watch.learn(seq, True, [(seq, "TASK_STATE_WORKING", "{}", "")])
    assert sent == [1, 2, 3, 4]
