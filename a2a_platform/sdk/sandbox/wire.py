"""Frames between a worker and a sandbox: a fixed header, then JSON, then raw bytes."""

import asyncio
import struct
from enum import IntEnum
from typing import Any, NamedTuple

from pydantic_core import to_json

# The most that a sandbox may send in one frame: room for the largest inline text, with its escapes.
MAX_FRAME_BYTES = 48 * 1024 * 1024
BEAT_SECONDS = 0.25

HEADER = struct.Struct("!BQQII")


class Kind(IntEnum):
    # From the worker.
    START = 1
    SIGNAL = 2
    CANCEL = 3
    ANSWER = 4
    REFUSAL = 5
    # From the sandbox.
    READY = 6
    BEAT = 7
    COMMIT = 8
    REQUEST = 9
    DONE = 10


class Frame(NamedTuple):
    kind: int
    # A number that the worker gave to one run in this sandbox. No frame names a task.
    run: int
    # Pairs an answer with its commit or request.
    call: int
    body: bytes
    blob: bytes


class TooLarge(Exception):
    def __init__(self) -> None:
        super().__init__(f"A bundle may send at most {MAX_FRAME_BYTES // 2**20} MB at once. Send files as a Path.")


def encode(kind: Kind, run: int = 0, call: int = 0, value: Any = None, blob: bytes = b"") -> bytes:
    body = to_json(value)
    return b"".join((HEADER.pack(kind, run, call, len(body), len(blob)), body, blob))


class Channel:
    """Frames that are sent in one turn of the loop share a system call."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self.writer = writer
        self._loop = asyncio.get_running_loop()
        self._unsent: list[bytes] = []

    async def receive(self, *, bounded: bool) -> Frame:
        """Raises EOFError or OSError once the other side has gone."""
        read = self._reader.readexactly
        kind, run, call, body_size, blob_size = HEADER.unpack(await read(HEADER.size))
        if bounded and HEADER.size + body_size + blob_size > MAX_FRAME_BYTES:
            raise TooLarge
        return Frame(kind, run, call, await read(body_size), await read(blob_size) if blob_size else b"")

    def send(self, frame: bytes) -> None:
        if not self._unsent:
            self._loop.call_soon(self.flush)
        self._unsent.append(frame)

    def flush(self) -> None:
        frames, self._unsent = self._unsent, []
        if frames and not self.writer.is_closing():
            self.writer.write(b"".join(frames))
