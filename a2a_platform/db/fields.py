"""Model fields that behave alike on SQLite and PostgreSQL."""

from typing import Any

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

from a2a_platform.protocol import json


class IdField(models.CharField):
    """A UUID that is a string in Python and in raw SQL on both databases, as it is on the wire."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "max_length": 36})

    def db_type(self, connection: BaseDatabaseWrapper) -> str:
        return "uuid" if connection.features.has_native_uuid_field else "char(36)"

    def cast_db_type(self, connection: BaseDatabaseWrapper) -> str:
        return self.db_type(connection)

    def from_db_value(self, value: Any, *_: Any) -> str | None:
        return None if value is None else str(value)


class JSONTextField(models.Field):
    """JSON kept as text. `jsonb` would refuse NUL, reorder keys and rewrite numbers."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: Any) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None and self.null else json.dumps(value)

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)
