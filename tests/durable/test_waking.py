"""A run must hear of every wait that settles, or it would park on one and never wake."""

import asyncio
from copy import copy

from tasks.lifecycle import funnel
from tasks.models import Task
from tasks.runner import host as hosts
from tests.harness import eventually


async def test_a_wait_that_settles_while_the_journal_is_being_read_is_heard(tenant, monkeypatch):
    caller = tenant.caller("tests.handlers.basic:greet")
    task_id = caller.send("hi")["task"]["id"]
    eventually(Task.objects.filter(id=task_id, run_state="parked").exists)
    host, read = hosts.DatabaseHost(funnel.locked(task_id, copy), {}), hosts.read_journal

    async def overtaken(*arguments):
        entries = await read(*arguments)
        caller.send("Ada", taskId=task_id)
        host.compare(host.fence, host.draft.wakes + 1)
        await asyncio.sleep(0)
        return entries

    monkeypatch.setattr(hosts, "read_journal", overtaken)
    host.stay_quiet()
    heard = asyncio.Queue()
    try:
        assert [entry.state for entry in await host.load_journal()] == ["waiting"]
        host.listen(heard.put_nowait)
        assert [entry.state for entry in (await asyncio.wait_for(heard.get(), 5)).settled] == ["done"]
    finally:
        host.close()
