"""A whole installation as one zip file: a manifest, a file of JSON lines per table, and the stored files."""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from django.contrib.auth import get_user_model
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.core.management.color import no_style
from django.db import connection, transaction

from a2a_platform.operations import tables
from a2a_platform.tenants import vault
from a2a_platform.tenants.models import Tenant

_MANIFEST = "a2a-platform.json"
_STORAGE = "storage/"


def write(target: IO[bytes], *, with_files: bool) -> None:
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_MANIFEST, json.dumps({"tables": _layout(), "keyProof": vault.seal("")}))
        with tables.snapshot():
            for name, model in tables.models().items():
                with archive.open(f"tables/{name}.jsonl", "w", force_zip64=True) as member:
                    member.writelines(tables.dump(model))
        # After the tables: a file is whole before any row says so.
        for path in _stored_files() if with_files else ():
            with (
                suppress(FileNotFoundError),
                default_storage.open(path) as file,
                archive.open(_STORAGE + path, "w", force_zip64=True) as member,
            ):
                shutil.copyfileobj(file, member)


def read(source: IO[bytes]) -> None:
    """Into an empty installation: all of it, or none."""
    with ZipFile(source) as archive, transaction.atomic():
        tables.allow_pauses()
        _check_fit(archive)
        for name, model in tables.models().items():
            with archive.open(f"tables/{name}.jsonl") as member:
                tables.load(model, member)
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.models().values())):
                cursor.execute(statement)
        for entry in archive.infolist():
            path = entry.filename.removeprefix(_STORAGE)
            # Stored files never change, and this may be the storage that they came from.
            if path != entry.filename and not entry.is_dir() and not _is_stored(path, entry.file_size):
                default_storage.delete(path)
                with archive.open(entry) as member:
                    default_storage.save(path, File(member))


def _check_fit(archive: ZipFile) -> None:
    if _MANIFEST not in archive.namelist():
        raise CommandError("This zip file was not made by `a2a-platform export`.")
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["tables"] != _layout():
        raise CommandError("Another version of the platform made this export. Import it with that one, then upgrade.")
    try:
        vault.unseal(manifest["keyProof"])
    except vault.Unreadable:
        raise CommandError(
            "This export's secrets are encrypted with another key. Set A2A_SECRET_KEY to that installation's, "
            "which is in `secret-key` in its data folder unless it was set."
        ) from None
    if Tenant._base_manager.exists() or get_user_model()._base_manager.exists():
        raise CommandError("This installation already has tenants or users. Import into a new, empty one.")


def _layout() -> dict[str, list[str]]:
    return {name: tables.columns(model) for name, model in tables.models().items()}


def _is_stored(path: str, size: int) -> bool:
    return default_storage.exists(path) and default_storage.size(path) == size


def _stored_files(folder: str = "") -> Iterator[str]:
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(folder)
        yield from (folder + name for name in files)
        for name in folders:
            # Running workers' markers are no part of the installation.
            if folder + name != "workers":
                yield from _stored_files(f"{folder}{name}/")
