"""Serving, logs, metrics and traces."""

import os
from ipaddress import ip_network
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

from a2a_platform.settings.core import SECRET_KEY, SECRET_KEY_FALLBACKS
from a2a_platform.settings.environment import A2A_PUBLIC_URL, DATABASE_URL, REDIS_URL, choice, listed, number

# Proxies whose X-Forwarded-For and X-Forwarded-Proto are believed.
try:
    A2A_TRUSTED_PROXIES = [ip_network(item, strict=False) for item in listed("A2A_TRUSTED_PROXIES")]
except ValueError as _error:
    raise ImproperlyConfigured(f"A2A_TRUSTED_PROXIES takes addresses and CIDRs: {_error}.") from None

# How long a stopping web process waits for the requests that it has accepted.
A2A_DRAIN_SECONDS = number("A2A_DRAIN_SECONDS", 20)
# Requests, and megabytes of their bodies, that one web process holds unanswered before it refuses more.
A2A_MAX_PENDING_REQUESTS = number("A2A_MAX_PENDING_REQUESTS", 2048)
A2A_MAX_PENDING_MEGABYTES = number("A2A_MAX_PENDING_MEGABYTES", 512)

# The bearer token for /metrics, which does not exist without one.
A2A_METRICS_TOKEN = os.environ.get("A2A_METRICS_TOKEN", "").strip()
A2A_TRACING = any(map(os.environ.get, ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"]))

CSRF_TRUSTED_ORIGINS = [A2A_PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = A2A_PUBLIC_URL.startswith("https:")
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if SESSION_COOKIE_SECURE else 0
SILENCED_SYSTEM_CHECKS = [
    "security.W005",  # HSTS for subdomains, and
    "security.W021",  # preloading, would bind names that are not ours.
    "security.W008",  # The proxy that ends TLS redirects to it.
    "oauth2_provider.W008",  # A client can register a plain HTTP redirect for loopback only.
]

_passwords = [unquote(urlsplit(url).password or "") for url in (DATABASE_URL, REDIS_URL)]
_level = choice("A2A_LOG_LEVEL", "info", "debug", "warning", "error").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "line": {
            "()": f"a2a_platform.telemetry.logs.{choice('A2A_LOG_FORMAT', 'text', 'json').title()}Formatter",
            "secrets": [SECRET_KEY, *SECRET_KEY_FALLBACKS, A2A_METRICS_TOKEN, *_passwords],
        }
    },
    "filters": {"brief": {"()": "a2a_platform.telemetry.logs.WithoutTraceback"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    # Libraries stay quiet at any level: at theirs, some write out whole requests.
    "root": {"handlers": ["stderr"], "level": "ERROR" if _level == "ERROR" else "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        **{name: {"filters": ["brief"]} for name in ("channels_redis.pubsub", "celery.worker.consumer.consumer")},
        **{name: {"level": _level} for name in ("a2a_platform", "agents", "tasks")},
    },
}
