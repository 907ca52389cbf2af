import signal
from importlib.util import find_spec
from typing import Any

from django.core.management import BaseCommand

from a2a_platform.operations import lifeline, process


class Command(BaseCommand):
    help = "Run tasks: one role of a cluster."
    requires_system_checks = ["startup"]

    def handle(self, **_: Any) -> None:
        if not find_spec("a2a_platform.celery"):
            lifeline.announce_ready()
            signal.pause()
        from a2a_platform.celery import app

        # Celery only hears the doorbell, so it needs no pool and no talk with other workers.
        doorbell = app.Worker(
            pool="solo",
            concurrency=1,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            quiet=True,
            redirect_stdouts=False,
        )
        with process.running_worker():
            process.settle_in()
            lifeline.announce_ready()
            doorbell.start()
