"""A task that was on two workers when they died runs in a process of its own, where it can kill nobody else."""

import asyncio
import multiprocessing
import signal

from a2a_platform.protocol.types import TaskState
from a2a_platform.sdk.content import to_message
from a2a_platform.sdk.host import End, Log
from tasks.lifecycle import commits
from tasks.lifecycle.claims import Claimed
from tasks.lifecycle.draft import Draft
from tasks.runner import alone
from tasks.runner.host import DatabaseHost

STRIKES = 2
_AT_ONCE = 16


class Isolation:
    def __init__(self) -> None:
        # Forking a server that has Django loaded takes milliseconds, and a crash can put hundreds under suspicion.
        self._processes = multiprocessing.get_context("forkserver")
        self._processes.set_forkserver_preload(["tasks.runner.preload"])
        self._room = asyncio.Semaphore(_AT_ONCE)

    async def run(self, claimed: Claimed, host: DatabaseHost) -> None:
        """`host` only watches the fence here; the process has its own."""
        host.stay_quiet()
        async with self._room:
            process = self._processes.Process(target=alone.main, args=(claimed,), daemon=True)
            await asyncio.to_thread(process.start)
            loop, ended = asyncio.get_running_loop(), asyncio.Event()
            loop.add_reader(process.sentinel, ended.set)
            host.listen(lambda news: process.terminate() if news.drain else None)
            try:
                await ended.wait()
            finally:
                loop.remove_reader(process.sentinel)
                process.kill()
        if process.exitcode and not host.draining:
            await host.fenced(lambda draft: _convict(draft, process.exitcode or 0))


def _convict(draft: Draft, exit_code: int) -> None:
    how = f"signal {signal.Signals(-exit_code).name}" if exit_code < 0 else f"exit code {exit_code}"
    ops = [
        Log("ERROR", f"The task was on two workers that died, and then its own process ended with {how}."),
        End(TaskState.FAILED, to_message("The task crashed the process that ran it.")),
    ]
    commits.apply(draft, commits.Commit("", list(ops), ["", ""], 0, {}))  # type: ignore[arg-type]
