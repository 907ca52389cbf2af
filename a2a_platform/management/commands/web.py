import socket
from contextlib import ExitStack, suppress
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, CommandParser
from django.urls import get_resolver

from a2a_platform.operations import data_folder, lifeline, listening, process


class Command(BaseCommand):
    help = "Serve HTTP: one role of a cluster."
    requires_system_checks = ["startup"]

    def add_arguments(self, parser: CommandParser) -> None:
        listening.add_arguments(parser)
        parser.add_argument("--fd", type=int, help="serve on this inherited socket, in place of --host and --port")

    def handle(self, *, host: str, port: int, fd: int | None, **_: Any) -> None:
        from a2a_platform.asgi import application
        from a2a_platform.server import Server
        from a2a_platform.web import shutdown

        get_resolver().url_patterns  # noqa: B018  A broken view fails the start, not the first request.
        listener = listening.bind(host, port) if fd is None else socket.socket(fileno=fd)
        if fd is None:
            # Only a convenience for commands run beside this one, and the disk may be read-only.
            with suppress(OSError, ImproperlyConfigured):
                data_folder.write(data_folder.LAST_URL, settings.A2A_PUBLIC_URL)
        with ExitStack() as afterwards:
            if not settings.A2A_CLUSTER:
                afterwards.enter_context(process.running_worker())
            process.settle_in()
            Server(application, listener, on_ready=lifeline.announce_ready, on_drain=shutdown.stopping.set).run()
