"""Settings under which Redis would redeliver a message, and Channels forget a group, after one second."""

from a2a_platform.settings import *  # noqa: F403
from a2a_platform.settings import CELERY_BROKER_TRANSPORT_OPTIONS, CHANNEL_LAYERS

CELERY_BROKER_TRANSPORT_OPTIONS["visibility_timeout"] = 1
CHANNEL_LAYERS["default"]["CONFIG"] |= {"expiry": 1, "group_expiry": 1}
