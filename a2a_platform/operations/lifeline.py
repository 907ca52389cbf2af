"""A socket between `up` and each of its children. The child says that it is ready, and dies when the socket closes.

A process that systemd started says so to systemd.
"""

import os
import re
import signal
import socket
import threading
from contextlib import suppress

VARIABLE = "A2A_LIFELINE_FD"

# Taken out of the environment, so that it does not pass to this process's own children.
_descriptor = int(os.environ.pop(VARIABLE, -1))
supervised = _descriptor >= 0
_systemd = os.environ.pop("NOTIFY_SOCKET", "")


def follow_parent() -> None:
    if supervised:
        # Ctrl-C reaches every child, and one that is still starting has nothing to say about it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.set_inheritable(_descriptor, False)
        threading.Thread(target=_die_at_end, name="lifeline", daemon=True).start()


def announce_ready() -> None:
    if supervised:
        os.write(_descriptor, b"+")
    elif _systemd:
        # The protocol of sd_notify(3), in which a leading @ stands for the abstract namespace.
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
            line.sendto(b"READY=1", re.sub("^@", "\0", _systemd))


def _die_at_end() -> None:
    with suppress(OSError):
        os.read(_descriptor, 1)
    os.kill(os.getpid(), signal.SIGKILL)
