from typing import Any

from django.core.management import BaseCommand
from django.db import connection

from a2a_platform.operations import schema
from a2a_platform.tenants.models import Tenant


class AccessCommand(BaseCommand):
    """A command that hands out access, and may be the first that is run on an installation."""

    requires_system_checks = []

    def execute(self, *args: Any, **options: Any) -> Any:
        # Only a new database: upgrading one that is in use is the operator's decision.
        if Tenant._meta.db_table not in connection.introspection.table_names():
            schema.migrate()
        return super().execute(*args, **options)
