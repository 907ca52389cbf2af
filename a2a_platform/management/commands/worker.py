import signal
import threading
from typing import Any

from django.core.management import BaseCommand, CommandError

from a2a_platform.operations import lifeline, process


class Command(BaseCommand):
    help = "Run tasks: one role of a cluster."
    requires_system_checks = ["startup"]

    def handle(self, **_: Any) -> None:
        from celery.worker import state

        from a2a_platform.celery import app

        asked_to_stop = threading.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: asked_to_stop.set())
        # Celery only hears the doorbell, so it needs no pool and no talk with other workers. It has a thread of its
        # own so that a stop never waits for Redis.
        celery = app.WorkController(
            pool_cls="solo", concurrency=1, without_gossip=True, without_mingle=True, without_heartbeat=True
        )
        doorbell = threading.Thread(target=celery.start, name="celery", daemon=True)
        with process.running_worker():
            doorbell.start()
            process.settle_in()
            lifeline.announce_ready()
            while not asked_to_stop.wait(1):
                if not doorbell.is_alive():
                    raise CommandError("Celery has stopped.")
            # From now on, bells are for the other workers.
            state.should_stop = 0
