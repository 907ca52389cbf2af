"""This machine's copies of built bundles, and each tenant's package cache. All of it can be fetched or made again."""

import asyncio
import ctypes
import fcntl
import os
import shutil
import sysconfig
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files.storage import default_storage

from agents.bundles import NoRoom, archive
from agents.bundles.sandbox.limits import MB

# What a compiled package needs of the Python that loads it.
PLATFORM: str = sysconfig.get_config_var("SOABI") or ""

_DRAFT = "draft-"
_UNUSED_SECONDS = 2 * 24 * 3600
# Time for whoever has just unpacked a bundle, or is building one, to start using it.
_NEW_SECONDS = 60
# Free space, or that share of a small disk: what unused copies give way to, and what no copy may take.
_ROOMY = (10 * 1024 * MB, 0.2)
_RESERVED = (1024 * MB, 0.1)


def folder() -> Path:
    path: Path = settings.A2A_DATA_DIR / "bundle-cache"
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=folder(), prefix=_DRAFT, ignore_cleanup_errors=True)


def package_cache(tenant_id: int) -> Path:
    return folder() / f"packages-{tenant_id}.tar"


def place_of(name: str) -> Path:
    return folder() / Path(name).stem


@asynccontextmanager
async def borrowed(name: str) -> AsyncIterator[Path]:
    """The unpacked form of the built bundle that has this name in the storage. No worker removes it meanwhile."""
    path = place_of(name)
    with ExitStack() as locks:
        while not _lock(path, fcntl.LOCK_SH, locks):
            await asyncio.to_thread(fetch, name)
        try:
            yield path
        finally:
            with suppress(OSError):
                os.utime(path)


def _lock(path: Path, mode: int, locks: ExitStack) -> bool:
    """False if it is gone, or if another worker's lock is in the way."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        locks.callback(os.close, descriptor)
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except (FileNotFoundError, BlockingIOError):
        return False


def fetch(name: str) -> Path:
    path = place_of(name)
    if not path.is_dir():
        with default_storage.open(name) as file:
            put(name, file)
    return path


def put(name: str, file: IO[bytes]) -> list[str]:
    """Returns the names of its files. It appears whole or not at all, since workers may share this folder."""
    most = max(settings.A2A_BUILD_MEMORY_MB, 2048) * MB
    _make_room(min(archive.unpacked_size(file), most))
    with scratch() as draft:
        names = archive.unpack(file, Path(draft, "bundle"), most)
        # Otherwise a power cut could leave the folder in place with empty files in it.
        _sync(Path(draft, "bundle"))
        try:
            Path(draft, "bundle").rename(place_of(name))
        except OSError:
            if not place_of(name).is_dir():
                raise
    os.utime(place_of(name))
    return names


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        ctypes.CDLL(None).syncfs(descriptor)
    finally:
        os.close(descriptor)


def _make_room(size: int) -> None:
    """Raises NoRoom."""
    for path in _unused_for(_NEW_SECONDS):
        if _leaves(size, *_ROOMY):
            break
        if not path.name.startswith(_DRAFT):
            _remove(path)
    if not _leaves(size, *_RESERVED):
        raise NoRoom("The worker's disk has no room for this bundle.")


def _leaves(size: int, free: int, share: float) -> bool:
    disk = shutil.disk_usage(folder())
    return disk.free - size >= min(free, disk.total * share)


def tidy() -> None:
    """Removes what no worker on this machine has used for two days."""
    if (settings.A2A_DATA_DIR / "bundle-cache").is_dir():
        for path in _unused_for(_UNUSED_SECONDS):
            _remove(path)


def _unused_for(seconds: float) -> list[Path]:
    """The longest first."""
    used = {}
    for path in folder().iterdir():
        with suppress(OSError):
            used[path] = path.stat().st_mtime
    return sorted((path for path in used if time.time() - used[path] > seconds), key=used.__getitem__)


def _remove(path: Path) -> None:
    with suppress(OSError), scratch() as bin_, ExitStack() as locks:
        if _lock(path, fcntl.LOCK_EX, locks):
            shutil.move(path, bin_)
