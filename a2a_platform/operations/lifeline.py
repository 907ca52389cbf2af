"""A socket between `up` and each of its children. The child says that it is ready, and dies when the socket closes."""

import os
import signal
import threading
from contextlib import suppress

VARIABLE = "A2A_LIFELINE_FD"

# Taken out of the environment, so that it does not pass to this process's own children.
_descriptor = int(os.environ.pop(VARIABLE, -1))
supervised = _descriptor >= 0


def follow_parent() -> None:
    if supervised:
        # Ctrl-C reaches every child, and one that is still starting has nothing to say about it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.set_inheritable(_descriptor, False)
        threading.Thread(target=_die_at_end, name="lifeline", daemon=True).start()


def announce_ready() -> None:
    if supervised:
        os.write(_descriptor, b"+")


def _die_at_end() -> None:
    with suppress(OSError):
        os.read(_descriptor, 1)
    os.kill(os.getpid(), signal.SIGKILL)
