import asyncio
import os
from contextlib import closing
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connection

from a2a_platform.operations import data_folder, lifeline, listening, schema
from a2a_platform.operations.supervisor import Role, Supervisor

_CONNECTIONS_PER_PROCESS = 24


class Command(BaseCommand):
    help = "Migrate, then run everything on this machine, restarting whatever stops."
    requires_system_checks = ["startup"]

    def add_arguments(self, parser: CommandParser) -> None:
        listening.add_arguments(parser)
        parser.add_argument("--webs", type=int, help="web processes in the cluster shape (default: by the cores)")
        parser.add_argument("--workers", type=int, help="worker processes in the cluster shape (default: by the cores)")

    def handle(self, *, host: str, port: int, webs: int | None, workers: int | None, **_: Any) -> None:
        # The socket outlives any one web process, so connections wait through a restart and are not refused.
        with listening.bind(host, port) as listener:
            schema.migrate()
            webs, workers = _size(webs, workers)
            data_folder.write(data_folder.LAST_URL, settings.A2A_PUBLIC_URL)
            web = Role(["web", "--fd", str(listener.fileno())], [listener.fileno()])
            asyncio.run(Supervisor([web] * webs + [Role(["worker"])] * workers, self._announce).run())

    def greeting(self) -> str:
        shape = "cluster" if settings.A2A_CLUSTER else "embedded"
        return f"Serving {settings.A2A_PUBLIC_URL} in the {shape} shape. The data folder is {settings.A2A_DATA_DIR}\n"

    def _announce(self) -> None:
        self.stdout.write(self.greeting())
        self.stdout.flush()
        connection.close()
        lifeline.announce_ready()


def _size(webs: int | None, workers: int | None) -> tuple[int, int]:
    if not settings.A2A_CLUSTER:
        if {webs, workers} - {None, 1}:
            raise CommandError("The embedded shape is one process. For more, set DATABASE_URL and REDIS_URL.")
        return 1, 0
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with closing(connection), connection.cursor() as cursor:
        cursor.execute("SHOW max_connections")
        room = int(cursor.fetchone()[0]) // _CONNECTIONS_PER_PROCESS
    each = max(min(cores, room) // 2, 1)
    webs, workers = (each if count is None else count for count in (webs, workers))
    if webs < 1 or workers < 0:
        raise CommandError("--webs must be at least 1, and --workers at least 0.")
    return webs, workers
