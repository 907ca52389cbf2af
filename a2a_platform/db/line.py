"""A connection to PostgreSQL that an event loop drives itself, with each statement prepared once.

It uses psycopg's libpq interface. Its cursors cost more per statement than a batch's own work does.
"""

import asyncio
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg import pq
from psycopg.adapt import Transformer

_PLACEHOLDER = re.compile(r"%\((\w+)\)s")
_TEXT = psycopg.postgres.types["text"]
_SUCCESSES = (pq.ExecStatus.COMMAND_OK, pq.ExecStatus.TUPLES_OK)
_LOOK_SECONDS = 0.5


@lru_cache(1000)
def _numbered(statement: str) -> tuple[bytes, tuple[str, ...]]:
    names = tuple(dict.fromkeys(_PLACEHOLDER.findall(statement)))
    return _PLACEHOLDER.sub(lambda found: f"${names.index(found[1]) + 1}", statement).encode(), names


def _encoded(value: Any) -> bytes | None:
    if value is None:
        return None
    if "\0" in (text := str(value)):
        # libpq would end the value there.
        raise psycopg.DataError("PostgreSQL's text cannot contain NUL.")
    return text.encode()


class Line:
    """One statement at a time. A list among the parameters is a `text[]`."""

    def __init__(self, connection: psycopg.AsyncConnection[Any]) -> None:
        self._connection = connection
        self._pq = connection.pgconn
        self._socket = self._pq.socket
        self._loop = asyncio.get_running_loop()
        self._prepared: dict[str, tuple[bytes, tuple[str, ...], psycopg.abc.Transformer]] = {}
        # A statement whose caller was cancelled may have taken its name without being noted.
        self._numbers = count()
        self._answer: asyncio.Future[pq.abc.PGresult] | None = None
        self._result: pq.abc.PGresult | None = None
        arrays = connection.adapters.get_dumper_by_oid(_TEXT.array_oid, pq.Format.BINARY)
        self._text_array = arrays(list, connection).dump
        self.closed = False
        self._loop.add_reader(self._socket, self._read)
        self._next_look = self._loop.call_later(_LOOK_SECONDS, self._look)

    @classmethod
    async def open(cls, options: Mapping[str, Any], session: str) -> "Line":
        connection = await psycopg.AsyncConnection.connect(autocommit=True, **options)
        await connection.execute(session.encode(), prepare=False)
        return cls(connection)

    @property
    def idle(self) -> bool:
        return not self.closed and self._pq.transaction_status == pq.TransactionStatus.IDLE

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._next_look.cancel()
            self._loop.remove_reader(self._socket)
            self._loop.remove_writer(self._socket)
            self._pq.finish()

    async def fetch(self, statement: str, parameters: Mapping[str, Any]) -> list[tuple[Any, ...]]:
        if statement not in self._prepared:
            text, names = _numbered(statement)
            name = b"s%d" % next(self._numbers)
            self._pq.send_prepare(name, text)
            await self._answered()
            self._prepared[statement] = name, names, Transformer(self._connection)
        name, names, loader = self._prepared[statement]
        values = [parameters[each] for each in names]
        sent: list[Any] = [self._text_array(value) if isinstance(value, list) else _encoded(value) for value in values]
        self._pq.send_query_prepared(
            name,
            sent,
            [pq.Format.BINARY if isinstance(value, list) else pq.Format.TEXT for value in values],
        )
        result = await self._answered()
        loader.set_pgresult(result, set_loaders=loader.pgresult is None)
        rows = loader.load_rows(0, result.ntuples, tuple) if result.ntuples else []
        result.clear()
        return rows

    def _answered(self) -> asyncio.Future[pq.abc.PGresult]:
        self._answer = answer = self._loop.create_future()
        if self._pq.flush():
            self._loop.add_writer(self._socket, self._write)
        return answer

    def _write(self) -> None:
        try:
            if not self._pq.flush():
                self._loop.remove_writer(self._socket)
        except psycopg.OperationalError as error:
            self._fail(error)

    def _look(self) -> None:
        """The loop may never report what is left: uvloop calls a reader only once after a reset, and TLS buffers."""
        self._next_look = self._loop.call_later(_LOOK_SECONDS, self._look)
        self._read()

    def _read(self) -> None:
        """Also hears the server close an idle connection."""
        try:
            self._pq.consume_input()
        except psycopg.OperationalError as error:
            return self._fail(error)
        while self._answer and not self._pq.is_busy():
            if result := self._pq.get_result():
                self._result = result
            elif (result := self._result) and result.status in _SUCCESSES:
                self._settle(result)
            elif result and self._pq.status == pq.ConnStatus.OK:
                self._settle(psycopg.errors.error_from_result(result))
            else:
                self._fail(psycopg.OperationalError(self._pq.get_error_message()))

    def _fail(self, error: Exception) -> None:
        self.close()
        self._settle(error)

    def _settle(self, outcome: pq.abc.PGresult | Exception) -> None:
        answer, self._answer, self._result = self._answer, None, None
        if answer and not answer.done():
            if isinstance(outcome, Exception):
                answer.set_exception(outcome)
            else:
                answer.set_result(outcome)
