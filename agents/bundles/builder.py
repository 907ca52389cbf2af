"""Turns an upload into a bundle that any worker can run."""

import asyncio
import os
import shutil
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from a2a_platform.db.threads import in_thread
from agents.bundles import NoRoom, archive, shelf, uploads
from agents.bundles.models import Build
from agents.bundles.resident import Bundle, Died, Resident
from agents.bundles.sandbox import process
from agents.bundles.sandbox.command import Job, Unavailable
from agents.bundles.sandbox.limits import MB, Limits
from agents.bundles.sandbox.process import LOOK_SECONDS, Sandbox


class BuildFailed(Exception):
    pass


@dataclass(frozen=True)
class Built:
    """Columns of a Build."""

    built: str
    size: int
    platform: str
    card: dict[str, Any]


async def build(upload: Build, allowed_hosts: list[str], say: Callable[[bytes], None]) -> Built:
    """`upload.tenant` is loaded. Raises BuildFailed, or Conflict if the result is past the tenant's quota."""
    name = uploads.storage_name(upload.tenant_id)
    draft = shelf.scratch()
    try:
        result = await _install(upload, Path(draft.name), say)
        with result.open("rb") as file:
            size = upload.size + result.stat().st_size + await asyncio.to_thread(archive.unpacked_size, file)
            await in_thread(uploads.check_quota, upload.tenant, size - upload.size)
            names = await asyncio.to_thread(shelf.put, name, file)
            say(b"Starting the agent.\n")
            card = await _card(Bundle(upload.tenant.slug, name, tuple(allowed_hosts)), say)
            file.seek(0)
            name = await asyncio.to_thread(default_storage.save, name, File(file))
        compiled = any(name.endswith(".so") and ".cpython-" in name for name in names)
        return Built(name, size, shelf.PLATFORM if compiled else "", card)
    except (Unavailable, NoRoom, archive.BadArchive, BuildFailed) as error:
        await asyncio.to_thread(shutil.rmtree, shelf.place_of(name), ignore_errors=True)
        raise BuildFailed(str(error)) from None
    finally:
        await asyncio.to_thread(draft.cleanup)


async def _install(upload: Build, draft: Path, say: Callable[[bytes], None]) -> Path:
    limits, cache = Limits.of_build(), shelf.package_cache(upload.tenant_id)
    mounts = await asyncio.to_thread(_lay_out, upload, draft, cache)
    job = Job("build", limits, mounts, {"UV_DEFAULT_INDEX": settings.A2A_BUNDLE_INDEX_URL})

    def permit(host: str, port: int) -> str:
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        return settings.PACKAGE_INDEX_TENANT if address in settings.PACKAGE_INDEX_HOSTS else upload.tenant.slug

    async with process.running(job, permit, say) as sandbox:
        await _watch(sandbox)
        notes = sandbox.take_notes()
        if sandbox.exited.result():
            say(f"{notes}\n".lstrip().encode())
            why = sandbox.why_ended()
            raise BuildFailed(
                "The build failed. Its log says why." if why.startswith("exited") else f"The build {why}."
            )
        if not await asyncio.to_thread(_take, sandbox, "built.zip", draft, limits.scratch_mb * MB):
            raise BuildFailed("The build left no result.")
        if await asyncio.to_thread(_take, sandbox, "cache.tar", draft, limits.scratch_mb * MB // 2):
            (draft / "cache.tar").replace(cache)
    return draft / "built.zip"


def _lay_out(upload: Build, draft: Path, cache: Path) -> dict[str, str]:
    from uv import find_uv_bin

    with default_storage.open(upload.source) as source:
        archive.unpack(source, draft / "source", settings.A2A_BUILD_MEMORY_MB * MB)
    return {"/source": str(draft / "source"), "/uv": find_uv_bin()} | (
        {"/cache.tar": str(cache)} if cache.exists() else {}
    )


async def _watch(sandbox: Sandbox) -> None:
    for _ in range(int(settings.A2A_BUILD_SECONDS / LOOK_SECONDS)):
        if not sandbox.within_limits():
            break
        await asyncio.wait([sandbox.exited], timeout=LOOK_SECONDS)
    sandbox.stop(f"took more than {settings.A2A_BUILD_SECONDS} s")
    await asyncio.shield(sandbox.exited)


def _take(sandbox: Sandbox, name: str, draft: Path, max_bytes: int) -> bool:
    """Copies a file out of the scratch space, where the build may have left a link, a pipe or a hole in its place."""
    try:
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=sandbox.gauge.scratch)
    except OSError:
        return False
    try:
        facts = os.fstat(descriptor)
        if not stat.S_ISREG(facts.st_mode) or facts.st_size > max_bytes:
            return False
        with (draft / name).open("xb") as copy:
            while (done := copy.tell()) < facts.st_size and (piece := os.pread(descriptor, MB, done)):
                copy.write(piece)
        (draft / name).chmod(0o644)
        return True
    finally:
        os.close(descriptor)


async def _card(bundle: Bundle, say: Callable[[bytes], None]) -> dict[str, Any]:
    resident = Resident(bundle, lingers=False)
    try:
        async with resident.started():
            assert resident.card is not None
            return resident.card
    except Died as death:
        say(f"{death.notes}\n".lstrip().encode())
        raise BuildFailed(
            f"The agent {death.reason} before its handler was ready. The build's log says more."
        ) from None
