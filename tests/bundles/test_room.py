"""A worker's sandboxes and disk, when tenants want more of them than there is."""

import asyncio
import os
import shutil

import pytest
from django.test import override_settings

from a2a_platform.sdk import TaskState
from agents.bundles import shelf
from tests.bundles.test_sandbox import sandbox_processes, until

pytestmark = pytest.mark.once

SLOW = """
import asyncio
from a2a_platform.sdk import agent

@agent
async def main(run):
    async def work():
        await run.status("working")
        await asyncio.sleep(float(run.message.text))

    await run.step("work", work)
    return "done"
"""


@pytest.fixture
async def occupy(sandboxes):
    """Starts a step of an hour in a new bundle, and returns its run and host."""
    runs = []

    def start(tenant):
        host = sandboxes.host()
        runs.append(asyncio.create_task(sandboxes.run(sandboxes.bundle(SLOW, tenant), "3600", host)))
        return runs[-1], host

    yield start
    for run in runs:
        run.cancel()


async def test_two_busy_tenants_leave_room_for_others_and_give_way_when_there_is_none(sandboxes, occupy, monkeypatch):
    async def working(tenant):
        run, host = occupy(tenant)
        await until(lambda: host.result.statuses)
        return run

    with override_settings(A2A_SANDBOX_MAX=4, A2A_GRACE_SECONDS=0.1):
        older, newer, _ = [await working(tenant) for tenant in "aab"]
        surplus, _ = occupy("b")
        await working("c")
        assert len(sandbox_processes()) == 4 and not newer.done()

        await working("d")
        assert ((await newer).state, older.done(), len(sandbox_processes())) == (TaskState.WORKING, False, 4)

        monkeypatch.setattr("agents.bundles.room._WAIT_SECONDS", 0.1)
        assert "no sandbox to spare" in (await sandboxes.run(sandboxes.bundle(SLOW, "e"), "0")).held
        assert not older.done() and not surplus.done()


async def test_unused_copies_give_way_on_a_filling_disk_and_none_takes_the_last_of_it(sandboxes, monkeypatch, tmp_path):
    monkeypatch.setattr("django.conf.settings.A2A_DATA_DIR", tmp_path)
    used, unused, new, refused = (sandboxes.bundle(SLOW, tenant) for tenant in "abcd")
    await sandboxes.run(used, "0")
    for bundle in (used, unused):
        os.utime(shelf.fetch(bundle.built), (0, 0))
    disk = shutil.disk_usage(tmp_path)._replace(total=10**9)

    monkeypatch.setattr("shutil.disk_usage", lambda _: disk._replace(free=15 * 10**7))
    assert (await sandboxes.run(new, "0")).text == "done"
    assert [shelf.place_of(bundle.built).exists() for bundle in (used, unused)] == [True, False]

    monkeypatch.setattr("shutil.disk_usage", lambda _: disk._replace(free=10**8))
    assert (await sandboxes.run(refused, "0")).held == "The worker's disk has no room for this bundle."
