"""The state of the database's tables."""

from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

_ADVISORY_LOCK = 0xA2A


def is_current() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def migrate() -> None:
    try:
        if is_current():
            return
        if connection.vendor == "postgresql":
            # Several hosts may start at once. Closing the connection gives the lock back.
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
                cursor.execute("SET idle_in_transaction_session_timeout = 0")
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    except OperationalError as error:
        raise CommandError(f"Cannot use the database: {error}") from None
    finally:
        connection.close()
