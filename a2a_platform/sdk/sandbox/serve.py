"""Imports the bundle's handler, and runs it for each task that the worker sends."""

import asyncio
import errno
import os
import socket
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from resource import RLIMIT_NPROC, getrlimit
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json

from a2a_platform.sdk import Agent, Failed, Run
from a2a_platform.sdk.adapters import adapt
from a2a_platform.sdk.execution import execute, failure
from a2a_platform.sdk.host import Invocation, Signal
from a2a_platform.sdk.sandbox import printing, tunnels, wire
from a2a_platform.sdk.sandbox.host import SocketHost
from a2a_platform.sdk.sandbox.wire import Channel, Frame, Kind

_INVOCATION = TypeAdapter(Invocation)
_SIGNAL = TypeAdapter(Signal)


def main(connection: socket.socket) -> None:
    tunnels.install()
    printing.install()
    os.chdir("/bundle/code")
    sys.path.insert(0, "/bundle/code")
    asyncio.run(_Server(_load()).serve(connection))


def _load() -> Agent:
    try:
        handler = getattr(import_module("agent"), "main", None)
    except BaseException as error:
        frames = error.__traceback__
        while frames and not frames.tb_frame.f_code.co_filename.startswith("/bundle/"):
            frames = frames.tb_next
        sys.exit("".join(traceback.format_exception(type(error), error, frames)).rstrip())
    found = handler if isinstance(handler, Agent) else adapt(handler, "main")
    if found is None:
        sys.exit("agent.py needs an async function named `main` that is decorated with @agent.")
    return found


class _Server:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._runs: dict[int, tuple[SocketHost, asyncio.Task[None]]] = {}
        self._beating = False

    async def serve(self, connection: socket.socket) -> None:
        threads = ThreadPoolExecutor(min(32, max(1, getrlimit(RLIMIT_NPROC)[0] // 4)))
        asyncio.get_running_loop().set_default_executor(threads)
        self._channel = Channel(*await asyncio.open_unix_connection(sock=connection, limit=2**20))
        self._channel.send(wire.encode(Kind.READY, value=self._agent.card))
        with suppress(EOFError, OSError):
            while True:
                self._dispatch(await self._channel.receive(bounded=False))
        # Without waiting for the handler's threads.
        os._exit(0)

    def _dispatch(self, frame: Frame) -> None:
        if frame.kind == Kind.START:
            now, invocation = from_json(frame.body)
            host = SocketHost(self._channel, frame.run, now)
            task = asyncio.create_task(self._execute(_INVOCATION.validate_python(invocation), host))
            task.add_done_callback(lambda _: self._finish(frame.run))
            self._runs[frame.run] = (host, task)
            if not self._beating:
                self._beating = True
                asyncio.get_running_loop().call_later(wire.BEAT_SECONDS, self._beat)
        elif frame.run in self._runs:
            host, task = self._runs[frame.run]
            if frame.kind == Kind.SIGNAL:
                host.hear(_SIGNAL.validate_python(from_json(frame.body)))
            elif frame.kind == Kind.CANCEL:
                task.cancel()
            else:
                host.settle(frame)

    async def _execute(self, invocation: Invocation, host: SocketHost) -> None:
        try:
            await execute(self._handle, invocation, host)
        except Exception as error:
            await host.commit(failure(error))

    async def _handle(self, run: Run) -> Any:
        try:
            with printing.to_log_of(run):
                return await self._agent.handler(run)
        except (MemoryError, OSError) as error:
            if isinstance(error, OSError) and error.errno != errno.ENOSPC:
                raise
            run.log.exception("The sandbox's limit was reached.")
            lacking = "memory" if isinstance(error, MemoryError) else "scratch space"
            raise Failed(f"The agent ran out of {lacking}.") from None

    def _finish(self, run: int) -> None:
        host, _ = self._runs.pop(run)
        if not host.said_last_word:
            self._channel.send(wire.encode(Kind.DONE, run))

    def _beat(self) -> None:
        self._channel.send(wire.encode(Kind.BEAT))
        self._beating = bool(self._runs)
        if self._beating:
            asyncio.get_running_loop().call_later(wire.BEAT_SECONDS, self._beat)
