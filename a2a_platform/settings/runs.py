"""How tasks run: doorbells, live events, leases and stored files."""

import os
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from a2a_platform.settings.environment import A2A_CLUSTER, A2A_DATA_DIR, REDIS_URL, number


def _seconds(name: str, default: float) -> float:
    text = os.environ.get(name, "").strip() or str(default)
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise ImproperlyConfigured(f"{name} must be a number of seconds above 0, not {text!r}.")
    return float(text)


A2A_LEASE_SECONDS = _seconds("A2A_LEASE_SECONDS", 10)
A2A_GRACE_SECONDS = _seconds("A2A_GRACE_SECONDS", 25)
A2A_SILENCE_SECONDS = _seconds("A2A_SILENCE_SECONDS", 60)
A2A_WORKER_RUNS = number("A2A_WORKER_RUNS", 2000)

_TIMEOUTS = {"socket_connect_timeout": 2, "socket_keepalive": True}

CELERY_BROKER_URL = REDIS_URL if A2A_CLUSTER else "memory://localhost"
# A message only says that there is work, and the sweep makes up for a lost one, so none is acknowledged or retried.
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "ack_emulation": False,
    "max_retries": 0,
    "priority_steps": [0],
    "socket_timeout": 5,
    **_TIMEOUTS,
}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_ALWAYS_EAGER = not A2A_CLUSTER
CELERY_TASK_DEFAULT_QUEUE = "a2a"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_WORKER_REDIRECT_STDOUTS = False

CHANNEL_LAYERS: dict[str, Any] = {"default": {"BACKEND": "a2a_platform.db.layer.InProcessLayer"}}
if A2A_CLUSTER:
    CHANNEL_LAYERS["default"] = {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        # Sends have a timeout of their own, and redis-py's would cost each an asyncio task.
        "CONFIG": {"hosts": [{"address": REDIS_URL, "socket_timeout": None, **_TIMEOUTS}]},
    }

STORAGES: dict[str, Any] = {
    "default": {"BACKEND": "tasks.files.folder.FolderStorage", "OPTIONS": {"location": A2A_DATA_DIR / "storage"}},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if _bucket := os.environ.get("A2A_S3_BUCKET"):
    STORAGES["default"] = {
        "BACKEND": "tasks.files.bucket.BucketStorage",
        "OPTIONS": {
            "bucket_name": _bucket,
            "endpoint_url": os.environ.get("A2A_S3_ENDPOINT") or None,
            "max_memory_size": 8 * 1024 * 1024,
        },
    }
