"""All of a tenant's data as one zip, streamed: a JSON Lines file for each table, and its stored files.

Tables are found by following what would be deleted with the tenant, so a new one cannot be forgotten.
"""

import asyncio
import re
import zipfile
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import IO, Any, cast

from django.core.files.storage import default_storage
from django.db import close_old_connections, models
from django.db.models import Q, QuerySet
from django.http import StreamingHttpResponse

from a2a_platform.protocol import json
from a2a_platform.sdk.host import FILE_SCHEME
from a2a_platform.tenants import audit
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role, Tenant, User
from a2a_platform.tenants.vault import SealedTextField
from tasks.files import links
from tasks.files.storage import PIECE_BYTES
from tasks.models import Context, JournalEntry, StoredFile, Task
from tasks.oversight.redaction import Redactor, server_of
from tasks.push.models import PushConfig

_OMITTED_TABLES = {
    *("tenants.accesstoken", "tenants.refreshtoken", "tenants.idtoken", "tenants.authorizationcode"),
    *("tenants.user", "usage.unfinished", "tasks.turn"),
}
_OMITTED_COLUMNS = {"digest", "client_secret", "check_value", "listeners", "worker"}
# Of a task and its records: text that holds a JSON value on each line.
_JSON_COLUMNS = {"message", "request", "status", "history", "body", "inbound", "value"}
_KEYS_AT_ONCE = 2000
# A row can be many megabytes.
_ROWS_AT_ONCE = 20

# Exports take turns here, and leave the threads that serve requests alone.
_thread = ThreadPoolExecutor(1, thread_name_prefix="export")


def response(actor: Actor, tenant: Tenant) -> StreamingHttpResponse:
    """Every row is there. Secrets stay behind, and so does whatever a task's detail hides."""
    actor.require(tenant, Role.OWNER)
    audit.record(actor, tenant, "tenant.export", tenant)
    disposition = f'attachment; filename="{tenant.slug}.zip"'
    return StreamingHttpResponse(
        _paced(_archive(tenant)), content_type="application/zip", headers={"Content-Disposition": disposition}
    )


def tables() -> dict[type[models.Model], str]:
    """Each model that belongs to a tenant, with the shortest lookup that leads from it to the tenant."""
    found: dict[type[models.Model], str] = {Tenant: "pk"}
    queue = list(found)
    for model in queue:
        for relation in model._meta.get_fields(include_hidden=True):
            if isinstance(relation, models.ManyToOneRel) and relation.on_delete is models.CASCADE:
                child = cast(type[models.Model], relation.related_model)
                if child not in found and child._meta.label_lower not in _OMITTED_TABLES:
                    found[child] = f"{relation.field.name}__{found[model]}"
                    queue.append(child)
    return found


def _entries(tenant: Tenant) -> Iterator[tuple[str, Iterator[bytes]]]:
    for model, lookup in tables().items():
        columns = [
            field.attname
            for field in model._meta.concrete_fields
            if field.name not in _OMITTED_COLUMNS and not isinstance(field, SealedTextField)
        ]
        yield f"{model._meta.label_lower}.jsonl", _lines(model._base_manager.filter(**{lookup: tenant.pk}), columns)
    people = User.objects.filter(Q(memberships__tenant=tenant) | Q(end_user_of__tenant=tenant)).distinct()
    yield "tenants.user.jsonl", _lines(people, ["id", "username", "name", "subject"])
    for page in _pages(StoredFile.objects.filter(task__tenant=tenant, complete=True), ["id", "task_id"]):
        for row, hide in _with_redactors(page):
            pieces = _contents(StoredFile(**row).path)
            is_step_result = JournalEntry.objects.filter(task=row["task_id"], file=row["id"]).exists()
            yield f"files/{row['id']}", _step_result(pieces, hide) if is_step_result else pieces
    for page in _pages(tenant.builds.exclude(source=""), ["id", "source"]):
        for row in page:
            yield f"bundles/{row['id']}.zip", _contents(row["source"])


def _pages(rows: QuerySet, columns: list[str]) -> Iterator[list[dict[str, Any]]]:
    """No cursor or transaction stays open while the reader is slow."""
    remaining = rows = rows.order_by("pk")
    while keys := list(remaining.values_list("pk", flat=True)[:_KEYS_AT_ONCE]):
        for start in range(0, len(keys), _ROWS_AT_ONCE):
            wanted = rows.model._base_manager.filter(pk__in=keys[start : start + _ROWS_AT_ONCE])
            yield list(wanted.order_by("pk").values(*columns))
        remaining = rows.filter(pk__gt=keys[-1])


def _lines(rows: QuerySet, columns: list[str]) -> Iterator[bytes]:
    for page in _pages(rows, columns):
        if rows.model is PushConfig:
            page = [row | {"url": server_of(row["url"])} for row in page]
        elif rows.model in (Task, Context) or "task_id" in columns:
            page = [{name: _shown(name, row[name], hide) for name in row} for row, hide in _with_redactors(page)]
        yield "".join(f"{json.dumps(row)}\n" for row in page).encode()


def _with_redactors(page: list[dict[str, Any]]) -> list[tuple[dict[str, Any], Redactor]]:
    """For rows that name their agent or their task. Those of a task that has just been purged are left out."""
    ids = [row.get("task_id") or row["id"] for row in page]
    agents = {row["id"]: row["agent_id"] for row in page if "agent_id" in row}
    found = Redactor.of_each(agents or dict(Task.objects.filter(id__in=ids).values_list("id", "agent_id")))
    return [(row, found[key]) for row, key in zip(page, ids, strict=True) if key in found]


def _shown(column: str, value: Any, hide: Redactor) -> Any:
    if not (column in _JSON_COLUMNS and value and isinstance(value, str)):
        return hide(value)
    # A file's reference is a right to read it, so the file's name in the archive takes its place.
    named = re.sub(rf"{FILE_SCHEME}[\w-]+", lambda found: f"files/{links.file_id(found[0])}", value)
    return "\n".join(json.dumps(hide(json.loads(line))) for line in named.split("\n"))


def _step_result(pieces: Iterator[bytes], hide: Redactor) -> Iterator[bytes]:
    yield _shown("value", b"".join(pieces).decode(), hide).encode()


def _contents(name: str) -> Iterator[bytes]:
    # Retention may delete a file while the export runs.
    if default_storage.exists(name):
        with closing(cast(Any, default_storage).open_at(name, 0)) as file:
            yield from iter(lambda: file.read(PIECE_BYTES), b"")


class _Outlet:
    """Takes what ZipFile writes. It cannot seek, so ZipFile streams."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: bytes) -> int:
        self._written += data
        return len(data)

    def flush(self) -> None:
        pass

    def take(self) -> bytes:
        taken, self._written = bytes(self._written), bytearray()
        return taken


def _archive(tenant: Tenant) -> Iterator[bytes]:
    close_old_connections()
    outlet = _Outlet()
    with zipfile.ZipFile(cast(IO[bytes], outlet), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in _entries(tenant):
            with archive.open(name, "w", force_zip64=True) as entry:
                for piece in pieces:
                    entry.write(piece)
                    yield outlet.take()
    yield outlet.take()


async def _paced(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    loop = asyncio.get_running_loop()
    while (piece := await loop.run_in_executor(_thread, next, pieces, None)) is not None:
        yield piece
