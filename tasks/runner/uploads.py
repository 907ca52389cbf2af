"""A run's files on their way to storage."""

import asyncio
import secrets
import shutil
import tempfile
from typing import IO, TYPE_CHECKING

from django.db import connection

from a2a_platform.sdk.host import Refused
from tasks.files import storage

if TYPE_CHECKING:
    from tasks.runner.requests import FileLabels

MAX_OPEN_FILES = 32
MAX_RUN_BYTES = 16 * 1024**3
_RESERVED_BYTES = 1024**3


def _append(file: IO[bytes], chunk: bytes) -> None:
    """Storing the file copies it, perhaps to this same disk, and the other tasks need room to go on."""
    disk = shutil.disk_usage(tempfile.gettempdir())
    if disk.free - file.tell() < min(_RESERVED_BYTES, disk.total // 10):
        raise Refused("The worker's disk has no room for this file.")
    file.write(chunk)


class Uploads:
    def __init__(self, task_id: str) -> None:
        self._task_id = task_id
        self._open: dict[str, IO[bytes]] = {}
        self._written = 0
        #: Bytes stored that the task's size does not include yet.
        self.uncounted = 0

    def open(self) -> str:
        if len(self._open) >= MAX_OPEN_FILES:
            raise Refused(f"A run may write {MAX_OPEN_FILES} files at a time.")
        handle = secrets.token_hex(8)
        self._open[handle] = tempfile.TemporaryFile()  # noqa: SIM115
        return handle

    def _file(self, handle: str) -> IO[bytes]:
        if handle not in self._open:
            raise Refused("That file is not open.")
        return self._open[handle]

    async def write(self, handle: str, chunk: bytes) -> None:
        self._written += len(chunk)
        if self._written > MAX_RUN_BYTES:
            raise Refused(f"A run may store {MAX_RUN_BYTES >> 30} GiB of files.")
        await asyncio.to_thread(_append, self._file(handle), chunk)

    async def store(self, labels: "FileLabels") -> str:
        file = self._file(labels.handle)

        def save() -> tuple[str, int]:
            # Not on a database thread, which a large file would hold for long; so this one keeps no connection.
            try:
                reference, stored = storage.save(self._task_id, file, labels.model_dump(exclude={"handle"}))
            finally:
                connection.close()
            return reference, stored.size

        reference, size = await asyncio.to_thread(save)
        self._open.pop(labels.handle, file).close()
        self.uncounted += size
        return reference

    def close(self) -> None:
        for file in self._open.values():
            file.close()
