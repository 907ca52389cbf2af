"""What every long-running process does as it starts and ends."""

import gc
import logging
import os
import resource
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.core.management import CommandError
from django.db import DatabaseError

from a2a_platform.operations import monitoring

_EXIT_SECONDS = 3


def settle_in() -> None:
    logging.captureWarnings(True)
    monitoring.keep_sharing()
    # Each open stream is a descriptor, and the usual soft limit is 1,024.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # Modules live for ever, and a request's objects die by reference count: neither is worth scanning often.
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)


@contextmanager
def running_worker() -> Iterator[None]:
    from tasks.runner.worker import Worker

    worker = Worker()
    try:
        worker.start()
    except DatabaseError as error:
        raise CommandError(f"Cannot use the database. Is it running and migrated? {error}") from None
    try:
        yield
    finally:
        worker.stop()
        # Python waits for every thread before it exits, and a step that was handed over may never return.
        last_resort = threading.Timer(_EXIT_SECONDS, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()
