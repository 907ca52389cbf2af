"""Rows in a form that suits both databases. Text and JSON travel as stored, so ciphertext stays ciphertext."""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from django.apps import apps
from django.db import connection
from django.db.models import F, Field, Model, TextField
from django.db.models.functions import Cast

from tasks.models import Lease

_BATCH = 200


def models() -> dict[str, type[Model]]:
    """By table. A lease belongs to a process, and none of those comes along."""
    found = apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in found if model is not Lease and model._meta.managed}


def columns(model: type[Model]) -> list[str]:
    return [str(field.column) for field in _fields(model)]


def as_stored(field: Field) -> Cast:
    return Cast(field.attname, TextField())


@contextmanager
def snapshot() -> Iterator[None]:
    """One moment's view of every table, which blocks no writer. `atomic` would take SQLite's write lock."""
    with connection.cursor() as cursor:
        postgres = connection.vendor == "postgresql"
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ" if postgres else "BEGIN DEFERRED")
        try:
            allow_pauses()
            yield
        finally:
            cursor.execute("ROLLBACK")


def allow_pauses() -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")


def dump(model: type[Model]) -> Iterator[bytes]:
    selected = [as_stored(field) if _is_verbatim(field) else F(field.attname) for field in _fields(model)]
    for row in model._base_manager.order_by().values_list(*selected).iterator(_BATCH):
        yield json.dumps(row, default=_text).encode() + b"\n"


def load(model: type[Model], lines: Iterable[bytes]) -> None:
    """Not through the ORM, which would stamp each row with the present time."""
    fields, quote = _fields(model), connection.ops.quote_name
    names, places = ", ".join(map(quote, columns(model))), ", ".join(["%s"] * len(fields))
    rows = ([_parameter(*pair) for pair in zip(fields, json.loads(line), strict=True)] for line in lines)
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {quote(model._meta.db_table)}")
        while batch := list(islice(rows, _BATCH)):
            cursor.executemany(f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES ({places})", batch)


def _fields(model: type[Model]) -> list[Field]:
    return list(model._meta.local_concrete_fields)


def _is_verbatim(field: Field) -> bool:
    return field.get_internal_type() in ("TextField", "JSONField")


def _text(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _parameter(field: Field, value: Any) -> Any:
    return value if value is None or _is_verbatim(field) else field.get_db_prep_save(field.to_python(value), connection)
