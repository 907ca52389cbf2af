"""This machine's copies of built bundles, and each tenant's package cache. All of it can be fetched or made again."""

import ctypes
import os
import shutil
import sysconfig
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files.storage import default_storage

from agents.bundles import archive
from agents.bundles.sandbox.limits import MB

# What a compiled package needs of the Python that loads it.
PLATFORM: str = sysconfig.get_config_var("SOABI") or ""

_UNUSED_SECONDS = 2 * 24 * 3600

#: The name of each bundle that this process has a sandbox for, once per sandbox.
in_use: list[str] = []


def folder() -> Path:
    path: Path = settings.A2A_DATA_DIR / "bundle-cache"
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=folder(), prefix="draft-", ignore_cleanup_errors=True)


def package_cache(tenant_id: int) -> Path:
    return folder() / f"packages-{tenant_id}.tar"


def place_of(name: str) -> Path:
    return folder() / Path(name).stem


def fetch(name: str) -> Path:
    """The unpacked form of the built bundle that has this name in the storage."""
    path = place_of(name)
    if not path.is_dir():
        with default_storage.open(name) as file:
            put(name, file)
    os.utime(path)
    return path


def put(name: str, file: IO[bytes]) -> list[str]:
    """Returns the names of its files. It appears whole or not at all, since workers may share this folder."""
    with scratch() as draft:
        names = archive.unpack(file, Path(draft, "bundle"), max(settings.A2A_BUILD_MEMORY_MB, 2048) * MB)
        # Otherwise a power cut could leave the folder in place with empty files in it.
        _sync(Path(draft, "bundle"))
        try:
            Path(draft, "bundle").rename(place_of(name))
        except OSError:
            if not place_of(name).is_dir():
                raise
    return names


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        ctypes.CDLL(None).syncfs(descriptor)
    finally:
        os.close(descriptor)


def tidy(used: Iterable[str]) -> None:
    """Removes what no worker on this machine has used for two days."""
    if not (settings.A2A_DATA_DIR / "bundle-cache").is_dir():
        return
    for name in used:
        with suppress(OSError):
            os.utime(place_of(name))
    for path in folder().iterdir():
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _UNUSED_SECONDS:
                with scratch() as bin_:
                    shutil.move(path, bin_)
