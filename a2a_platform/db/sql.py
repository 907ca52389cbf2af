"""Just enough of each dialect to write the hottest statements once, for PostgreSQL and SQLite alike.

A batch travels as one JSON parameter, so a statement's text does not depend on the batch's size and PostgreSQL can
prepare it. Everything that is not hot uses the ORM.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from django.db import connection, models, transaction

from a2a_platform.db import hot
from a2a_platform.protocol import json

_POSTGRES = connection.vendor == "postgresql"

FOR_UPDATE = "FOR NO KEY UPDATE" if _POSTGRES else ""


class Large(list[str]):
    """The parameter `large`: long texts that travel beside a batch's JSON, which PostgreSQL reads a byte at a time."""

    FROM_LENGTH = 16 * 1024

    def take(self, row: dict[str, Any], columns: Sequence[str]) -> None:
        """Leaves their numbers in the row. These columns hold JSON text, which never starts with the mark."""
        # Django's connections would write the whole parameter into the statement at each mention of it.
        for name in columns if hot.current() else ():
            if len(row.get(name) or "") >= self.FROM_LENGTH:
                self.append(row[name])
                row[name] = f"#{len(self)}"


def rows(parameter: str, model: type[models.Model], columns: Sequence[str], large: Sequence[str] = ()) -> str:
    """A table named `new`, from a parameter that is a JSON list of objects with these of the model's columns.

    `large` names the columns that may refer to a `Large`.
    """
    fields = {field.column: field for field in model._meta.concrete_fields}
    if _POSTGRES:
        typed = ", ".join(f'"{name}" {fields[name].cast_db_type(connection)}' for name in columns)
        table = f"jsonb_to_recordset(%({parameter})s::jsonb) AS new({typed})"
        if not large:
            return table
        resolve = "CASE WHEN {0} ^@ '#' THEN (%(large)s::text[])[substr({0}, 2)::int] ELSE {0} END AS {0}"
        whole = ", ".join((resolve if name in large else "{}").format(f'"{name}"') for name in columns)
        return f"(SELECT {whole} FROM {table}) AS new"
    picked = []
    for name in columns:
        value = f"json_extract(value, '$.{name}')"
        if isinstance(fields[name], models.DateTimeField):
            value = f"replace(rtrim({value}, 'Z'), 'T', ' ')"
        picked.append(f'{value} AS "{name}"')
    return f"(SELECT {', '.join(picked)} FROM json_each(%({parameter})s)) AS new"


def insert(
    parameter: str,
    model: type[models.Model],
    columns: Sequence[str],
    where: str = "true",
    large: Sequence[str] = (),
    **fixed: str,
) -> str:
    """`fixed` gives further columns, each with an SQL expression."""
    names = ", ".join(f'"{name}"' for name in (*columns, *fixed))
    values = ", ".join(["new.*", *fixed.values()])
    source = f"SELECT {values} FROM {rows(parameter, model, columns, large)} WHERE {where}"
    return f"INSERT INTO {model._meta.db_table} ({names}) {source}"


def among(parameter: str, kind: str = "uuid") -> str:
    """Follows a column, to match it against a parameter that is a JSON list."""
    if _POSTGRES:
        return f"= ANY(ARRAY(SELECT json_array_elements_text(%({parameter})s::json)::{kind}))"
    return f"IN (SELECT value FROM json_each(%({parameter})s))"


def looked_up(table: str, alias: str, key: str) -> str:
    """A join that fetches one row by its id for each row on its left, whatever the planner thinks of the sizes."""
    if _POSTGRES:
        return f"CROSS JOIN LATERAL (SELECT * FROM {table} WHERE id = {key} LIMIT 1) AS {alias}"
    return f"CROSS JOIN {table} AS {alias} ON {alias}.id = {key}"


def joined(query: str, separator: str) -> str:
    """The `item` column of an ordered query, as one string; NULL if there are no rows."""
    function = "string_agg" if _POSTGRES else "group_concat"
    return f"(SELECT {function}(CAST(item AS TEXT), '{separator}') FROM ({query}) AS items)"


def moment(value: datetime | str | None) -> Any:
    """A time that raw SQL returned, with the zone that SQLite drops."""
    if isinstance(value, str):
        value = datetime.fromisoformat(value)
    return value.replace(tzinfo=UTC) if value and not value.tzinfo else value


def stored_moment(value: datetime) -> datetime | str:
    """A time in UTC, as a parameter."""
    return value if _POSTGRES else str(value.replace(tzinfo=None))


def fetch(statement: str, **parameters: Any) -> list[tuple[Any, ...]]:
    """Lists go as JSON."""
    values = _as_sent(parameters)
    if call := hot.current():
        return call.wait(call.line.fetch(statement, values))
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchall() if cursor.description else []


def _as_sent(parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: json.dumps(value) if type(value) is list else value for name, value in parameters.items()}


def guarded(guard: str, statements: Sequence[str], **parameters: Any) -> list[tuple[Any, ...]]:
    """Run `guard`, which returns a column `id`, and then statements that see its rows as the table `won`.

    All commit together, and the last one's rows are returned. On PostgreSQL it is a single statement, so a process
    that freezes cannot be left holding its locks.
    """
    if _POSTGRES:
        steps = "".join(f", step{number} AS ({step})" for number, step in enumerate(statements[:-1]))
        return fetch(f"WITH won AS ({guard}){steps} {statements[-1]}", **parameters)
    parameters = _as_sent(parameters)
    with transaction.atomic(savepoint=False):
        won = [row[0] for row in fetch(guard, **parameters)]
        prefix = "WITH won(id) AS (SELECT value FROM json_each(%(won)s)) "
        return [fetch(prefix + statement, won=won, **parameters) for statement in statements][-1]


@contextmanager
def atomic() -> Iterator[None]:
    call = hot.current()
    if call is None:
        with transaction.atomic():
            yield
        return
    fetch("BEGIN")
    call.afterwards = afterwards = list[Callable[[], None]]()
    try:
        # After an error the transaction ends with its connection, which is not used again.
        yield
        fetch("COMMIT")
    finally:
        call.afterwards = None
    for action in afterwards:
        action()


def on_commit(action: Callable[[], None]) -> None:
    call = hot.current()
    if call is None:
        transaction.on_commit(action)
    elif call.afterwards is None:
        action()
    else:
        call.afterwards.append(action)


def byte_length(column: str) -> str:
    return f"octet_length({column})" if _POSTGRES else f"length(CAST({column} AS BLOB))"
