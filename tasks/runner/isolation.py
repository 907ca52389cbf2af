"""A task that was on two workers when they died runs in a process of its own, where it can kill nobody else."""

import asyncio
import multiprocessing
import os
import signal
import sys
from functools import cache
from multiprocessing import forkserver

from a2a_platform.protocol.types import TaskState
from a2a_platform.sdk.content import to_message
from a2a_platform.sdk.host import End, Hold, Log, Op
from tasks.lifecycle.claims import Claimed
from tasks.runner import preload
from tasks.runner.host import DatabaseHost

STRIKES = 2
_AT_ONCE = 16


class Isolation:
    def __init__(self) -> None:
        # Forking a server that has Django loaded takes milliseconds, and a crash can put hundreds under suspicion.
        self._processes = multiprocessing.get_context("forkserver")
        self._room = asyncio.Semaphore(_AT_ONCE)

    async def run(self, claimed: Claimed, host: DatabaseHost) -> None:
        """`host` only watches the fence here; the process has its own."""
        host.stay_quiet()
        _start_fork_server()
        async with self._room:
            started, report = self._processes.Pipe(duplex=False)
            process = self._processes.Process(target=preload.main, args=(report, claimed), daemon=True)
            await asyncio.to_thread(process.start)
            loop, ended = asyncio.get_running_loop(), asyncio.Event()
            loop.add_reader(process.sentinel, ended.set)
            host.listen(lambda news: process.terminate() if news.drain else None)
            try:
                await ended.wait()
            finally:
                loop.remove_reader(process.sentinel)
                process.kill()
        with started, report:
            began = started.poll()
        if not began:
            await host.commit([Hold("The process in which this task must run alone could not start.")])
        elif process.exitcode and not host.draining:
            await host.commit(_conviction(process.exitcode))


@cache
def _start_fork_server() -> None:
    """It would look for our modules on the interpreter's default path, and only its environment can tell it ours."""
    forkserver.set_forkserver_preload([preload.__name__])
    own, os.environ["PYTHONPATH"] = os.environ.get("PYTHONPATH"), os.pathsep.join(sys.path)
    try:
        forkserver.ensure_running()
    finally:
        del os.environ["PYTHONPATH"]
        if own is not None:
            os.environ["PYTHONPATH"] = own


def _conviction(exit_code: int) -> list[Op]:
    how = f"“{signal.strsignal(-exit_code)}”" if exit_code < 0 else f"exit code {exit_code}"
    return [
        Log("ERROR", f"The task was on two workers that died, and then its own process ended with {how}."),
        End(TaskState.FAILED, to_message("The task crashed the process that ran it.")),
    ]
