"""The state of the database's tables."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

_ADVISORY_LOCK = 0xA2A


def is_current() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def migrate() -> None:
    try:
        if not is_current():
            with _alone():
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    finally:
        connection.close()


@contextmanager
def _alone() -> Iterator[None]:
    """Several hosts may start at once. The lock is a transaction's, since a pooler would mislay a session's."""
    with closing(connection.copy()) as holder:
        if holder.vendor == "postgresql":
            with holder.cursor() as cursor:
                cursor.execute("BEGIN")
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_ADVISORY_LOCK])
        yield
