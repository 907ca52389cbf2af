"""The pieces that stand in for a library's usual way: statements on the loop, and Celery's producer."""

import asyncio
import gc
import threading
import uuid

import pytest
import redis
from django.conf import settings
from django.db import DataError, IntegrityError, ProgrammingError
from django.test import override_settings

from a2a_platform.celery import app
from a2a_platform.db import hot, sql
from a2a_platform.db.cache import Cache
from a2a_platform.sdk.content import to_message
from a2a_platform.sdk.execution import execute
from a2a_platform.sdk.host import Invocation
from a2a_platform.sdk.state import RunState
from tasks import doorbell, hints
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
        app.connection_for_read() as connection,
        connection.SimpleQueue(queue) as bells,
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
