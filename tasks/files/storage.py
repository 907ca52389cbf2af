"""Large artifacts and step results, in Django's storage."""

import secrets
from collections.abc import Iterable
from contextlib import closing
from typing import IO, Any, cast

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models.functions import Now

from a2a_platform.sdk.host import FILE_SCHEME
from tasks.files import links
from tasks.models import Lease, StoredFile

PIECE_BYTES = 1024 * 1024


class Unshared(Exception):
    """This node does not see the storage that the others use."""


def save(task_id: str, content: IO[bytes], labels: dict[str, str]) -> tuple[str, StoredFile]:
    """Returns the file's reference too.

    The row comes first, so that purging the task also finds a file that a crash left half written.
    """
    size = content.seek(0, 2)
    reference = FILE_SCHEME + secrets.token_urlsafe(24)
    stored = StoredFile.objects.create(id=links.file_id(reference), task_id=task_id, size=size, labels=labels)
    default_storage.save(stored.path, File(content))
    StoredFile.objects.filter(id=stored.id).update(complete=True)
    return reference, stored


def open_at(file_id: str, offset: int) -> IO[bytes]:
    opened: IO[bytes] = cast(Any, default_storage).open_at(StoredFile(id=file_id).path, offset)
    return opened


def read_whole(file_id: str) -> bytes:
    with closing(open_at(file_id, 0)) as file:
        return file.read()


def delete(files: Iterable[StoredFile]) -> None:
    for stored in files:
        default_storage.delete(stored.path)


def _marker(worker_id: str) -> str:
    return f"workers/{worker_id}"


def leave_marker(worker_id: str) -> None:
    if not default_storage.exists(_marker(worker_id)):
        default_storage.save(_marker(worker_id), ContentFile(b""))


def remove_marker(worker_id: str) -> None:
    default_storage.delete(_marker(worker_id))


def check() -> None:
    """Raises Unshared unless this node sees each live worker's marker and the newest stored file."""
    advice = "Give every node the same A2A_DATA_DIR on a shared disk, or the same A2A_S3_BUCKET."
    for lease in Lease.objects.filter(expires_at__gt=Now()):
        if not default_storage.exists(_marker(lease.id)):
            raise Unshared(f"This node cannot read the files that another worker stores. {advice}")
    newest = StoredFile.objects.filter(complete=True).order_by("-created_at").first()
    if newest and not default_storage.exists(newest.path) and StoredFile.objects.filter(id=newest.id).exists():
        raise Unshared(f"This node cannot read the files that are already stored. {advice}")
