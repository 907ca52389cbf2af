"""What every long-running process does as it starts."""

import gc
import logging
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec

from a2a_platform.operations import monitoring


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
    if not (find_spec("tasks.runner") and find_spec("tasks.runner.worker")):
        yield
        return
    from tasks.runner.worker import Worker

    worker = Worker()
    worker.start()
    try:
        yield
    finally:
        worker.stop()
