"""The pieces that stand in for a library's usual way: statements on the loop, and Celery's producer."""

import asyncio
import gc
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
import redis
import uvloop
from django.conf import settings
from django.db import DataError, IntegrityError, OperationalError, ProgrammingError, connection, transaction
from django.test import override_settings
from django.test.utils import CaptureQueriesContext

from a2a_platform.celery import app
from a2a_platform.db import hot, sql
from a2a_platform.db.cache import Cache
from a2a_platform.protocol import json
from a2a_platform.protocol.ids import new_id
from a2a_platform.sdk.content import to_message
from a2a_platform.sdk.execution import execute
from a2a_platform.sdk.host import Entry, Invocation
from a2a_platform.sdk.state import RunState
from tasks import doorbell, hints
from tasks.lifecycle import funnel, journal, store
from tasks.lifecycle.draft import PARKED, Draft, now
from tasks.models import Task
from tests.handlers.basic import echo

cluster = pytest.mark.cluster


@pytest.fixture(autouse=True)
async def own_connections():
    hot.use_this_loop()
    yield
    if pool := hot._pools.pop(asyncio.get_running_loop(), None):
        while line := pool.take():
            line.close()


async def backend():
    return (await hot.run(sql.fetch, "SELECT pg_backend_pid()"))[0][0]


@cluster
async def test_a_connection_outlives_a_failed_statement_and_is_replaced_once_it_has_died(database):
    first = await backend()
    with pytest.raises(ProgrammingError):
        await hot.run(sql.fetch, "SELECT nonsense")
    with pytest.raises(DataError):
        await hot.run(sql.fetch, "SELECT %(text)s::text", text="cut\0short")
    assert await backend() == first
    # Without a turn of the loop, so the next statement is the first to find out.
    sql.fetch("SELECT pg_terminate_backend(%(pid)s, 5000)", pid=first)
    assert await backend() != first


@cluster
async def test_a_cancelled_statement_leaves_its_answer_to_nobody(database):
    await backend()
    slow = asyncio.create_task(hot.run(sql.fetch, "SELECT 'slow', pg_sleep(0.05)"))
    await asyncio.sleep(0)
    slow.cancel()
    answers = await asyncio.gather(*(hot.run(sql.fetch, "SELECT %(n)s::int", n=n) for n in range(20)))
    assert answers == [[(n,)] for n in range(20)]


async def test_a_transaction_that_fails_writes_and_announces_nothing(database):
    heard = []

    def take_turns(*tenants):
        with sql.atomic():
            sql.on_commit(lambda: heard.append(tenants))
            for tenant in tenants:
                sql.fetch("INSERT INTO tasks_turn (tenant_id, number) VALUES (%(tenant)s, 1)", tenant=tenant)

    with pytest.raises(IntegrityError):
        await hot.run(take_turns, -1, -1)
    await hot.run(take_turns, -2)
    assert heard == [(-2,)]
    assert await hot.run(sql.fetch, "DELETE FROM tasks_turn WHERE tenant_id < 0 RETURNING tenant_id") == [(-2,)]


@cluster
async def test_celery_takes_our_bell_for_its_own_message_also_after_redis_hung_up(platform, monkeypatch):
    queue, woken = f"test-{uuid.uuid4()}", []
    monkeypatch.setattr(hints, "_loop", asyncio.get_running_loop())
    monkeypatch.setattr(hints, "_thread", threading.get_ident())
    hear = doorbell.wake.start_strategy(app, None)
    with (
        override_settings(CELERY_TASK_DEFAULT_QUEUE=queue),
        app.connection_for_read() as broker,
        broker.SimpleQueue(queue) as bells,
        redis.Redis.from_url(settings.REDIS_URL) as server,
    ):
        for service in ("one", "two"):
            monkeypatch.setitem(doorbell.local, service, lambda name=service: woken.append(name))
            doorbell.ring(service, elsewhere=True)
            hear(await asyncio.to_thread(bells.get, timeout=10))
            ours = max((c for c in server.client_list() if c["cmd"] == "lpush"), key=lambda c: int(c["id"]))
            server.client_kill_filter(ours["id"])
    await doorbell._connections.pop(asyncio.get_running_loop()).disconnect()
    assert woken == ["one", "two"]


@pytest.mark.once
async def test_a_busy_key_is_read_again_before_it_expires(monkeypatch):
    clock, reads = [100.0], []
    monkeypatch.setattr("a2a_platform.db.cache.time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    cache = Cache(lambda keys: reads.append(keys) or dict.fromkeys(keys, len(reads)), seconds=8)
    assert await cache.get("key") == 1
    clock[0] += 7.5
    assert [await cache.get("key") for _ in range(3)] == [1, 1, 1]
    async with asyncio.timeout(10):
        while await cache.get("key") == 1:
            await asyncio.sleep(0)
    clock[0] += 1
    assert (await cache.get("key"), len(reads)) == (2, 2)


@pytest.mark.once
async def test_a_finished_run_is_freed_without_the_garbage_collector():
    class Host:
        def listen(self, listener):
            pass

        async def commit(self, ops):
            committed.extend(ops)

    def alive():
        return sum(type(thing) is RunState for thing in gc.get_objects())

    committed = []
    gc.collect()
    gc.disable()
    try:
        before = alive()
        await execute(echo, Invocation("task", "context", to_message("hello")), Host())
        await asyncio.sleep(0)
        assert (alive(), len(committed)) == (before, 2)
    finally:
        gc.enable()


def on_uvloop(work):
    """As in the servers. After a socket error uvloop calls a reader once, and then forgets it."""

    async def main():
        hot.use_this_loop()
        try:
            async with asyncio.timeout(10):
                return await work()
        finally:
            pool = hot._pools.pop(asyncio.get_running_loop())
            while line := pool.take():
                line.close()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(uvloop.run, main()).result()


@cluster
def test_a_connection_that_was_reset_behind_the_servers_last_words_is_replaced(database):
    async def work():
        first = await backend()
        database.postgres.execute("SELECT pg_terminate_backend(%s, 5000)", [first])
        assert await backend() != first

    on_uvloop(work)


@cluster
async def test_a_cancellation_at_any_moment_leaves_the_connection_usable(database):
    for turns in range(1, 7):
        await backend()
        cut = asyncio.create_task(hot.run(sql.fetch, f"SELECT 'cut', {turns}"))
        for _ in range(turns):
            await asyncio.sleep(0)
            # Until the server has answered, without letting the loop hear of it.
            sql.fetch("SELECT pg_sleep(0.005)")
        cut.cancel()
        await asyncio.wait([cut])
        assert await hot.run(sql.fetch, f"SELECT {turns}") == [(turns,)]


@cluster
async def test_reading_a_stored_result_does_not_wait_for_a_steps_thread(database):
    loop, step_may_end = asyncio.get_running_loop(), threading.Event()
    await backend()
    loop.set_default_executor(ThreadPoolExecutor(1))
    loop.run_in_executor(None, step_may_end.wait)
    try:
        assert await asyncio.wait_for(hot.run(hot.blocking, len, "four"), 5) == 4
    finally:
        step_may_end.set()


def unheld_task():
    draft = Draft(new_id(), -1, -1, -1, None, "owner", "context", now(), now())
    with transaction.atomic():
        store.insert([(draft, {"message": "{}", "request": "{}", "fingerprint": None})])
        Task.objects.filter(id=draft.id).update(run_state=PARKED, wake_at=None)
    return store.read([draft.id], lock=False)[draft.id]


@pytest.fixture
def drafts(database):
    made = [unheld_task(), unheld_task()]
    yield made
    Task.objects.filter(id__in=[draft.id for draft in made]).delete()


async def test_a_long_result_is_still_its_own_when_its_save_is_repeated(drafts, monkeypatch):
    first, second = drafts
    results = {first.id: "a" * 20_000, second.id: "b" * 20_000}
    for draft in drafts:
        journal.write(draft, Entry("1", "", "step", "work", "done", 0), json.dumps(results[draft.id]))
    with monkeypatch.context() as patch, pytest.raises(OperationalError):
        patch.setattr(sql, "guarded", Mock(side_effect=OperationalError))
        await funnel.save(first)
    assert await asyncio.gather(funnel.save(first), funnel.save(second)) == [True, True]
    assert {task_id: journal.read(task_id, "1").value for task_id in results} == results


@cluster
def test_a_change_under_a_lock_sends_a_long_text_once(drafts):
    update = json.dumps({"artifact": {"artifactId": "out", "parts": [{"text": "x" * 100_000}]}})
    with CaptureQueriesContext(connection) as sent:
        funnel.locked(drafts[0].id, lambda draft: draft.add_artifact(update))
    assert sum(len(query["sql"]) for query in sent) < 1.5 * len(update)
