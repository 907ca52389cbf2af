"""Ends a process whose event loop has gone silent, so that its supervisor starts a fresh one."""

import asyncio
import faulthandler

from django.conf import settings


def watch(loop: asyncio.AbstractEventLoop) -> None:
    """faulthandler's timer needs no GIL, so it fires even inside a runaway C call, and prints where that was."""
    faulthandler.dump_traceback_later(settings.A2A_SILENCE_SECONDS, exit=True)
    loop.call_later(settings.A2A_SILENCE_SECONDS / 20, watch, loop)
