"""What a receiver's answer means, and when to call again."""

import random
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus

from tasks.push.models import Outcome

WINDOW_SECONDS = 3 * 24 * 3600
_DELAYS = (1, 5, 30, 120, 600, 1800, 3600)
_JITTER = 0.2
_MAX_RETRY_AFTER = 24 * 3600

# These are about the body, which will be the same next time.
_REFUSED_AT_ONCE = frozenset({400, 413, 415, 422})
# These are about the receiver, in mid-deploy or short of a credential, and it will want the event once it is well.
_NEVER_A_REFUSAL = frozenset({401, 404, 405, 407, 408, 409, 421, 423, 425, 429})
# Any other 4xx could be either, as 403 is from a firewall.
_ATTEMPTS_BEFORE_REFUSED = 3


def judge(status: int | None, *, attempt: int, ending: bool, expired: bool) -> Outcome:
    """`status` is None if there was no answer. Nothing waits behind an ending, so no refusal of one is final."""
    if status and 200 <= status < 300:
        return Outcome.DELIVERED
    if status == HTTPStatus.GONE:
        return Outcome.GONE
    if expired:
        return Outcome.EXPIRED
    if ending or not status or not 400 <= status < 500 or status in _NEVER_A_REFUSAL:
        return Outcome.RETRYING
    return Outcome.REFUSED if status in _REFUSED_AT_ONCE or attempt >= _ATTEMPTS_BEFORE_REFUSED else Outcome.RETRYING


def delay(attempt: int, retry_after: str = "") -> float:
    """Seconds from the failure of the numbered attempt to the next."""
    scheduled = _DELAYS[min(attempt, len(_DELAYS)) - 1] * random.uniform(1 - _JITTER, 1 + _JITTER)
    return max(scheduled, min(_seconds(retry_after), _MAX_RETRY_AFTER))


def _seconds(retry_after: str) -> float:
    with suppress(ValueError, OverflowError):
        if retry_after.isdecimal():
            return int(retry_after)
        if moment := parsedate_tz(retry_after):
            return mktime_tz(moment) - time.time()
    return 0
