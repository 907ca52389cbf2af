"""What the operator sets, and the shape that follows from it."""

import os
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from a2a_platform.operations import data_folder


def listed(name: str) -> list[str]:
    return [item.strip() for item in os.environ.get(name, "").split(",") if item.strip()]


def number(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not text.isdecimal():
        raise ImproperlyConfigured(f"{name} must be a whole number, not {text!r}.")
    # Elsewhere 0 often means no limit. Here it would let nothing run, on a node that says it is ready.
    if not int(text) and not name.endswith("_SECONDS"):
        raise ImproperlyConfigured(f"{name} must be at least 1.")
    return int(text)


def choice(name: str, default: str, *others: str) -> str:
    text = os.environ.get(name, "").strip().lower() or default
    if text not in (default, *others):
        raise ImproperlyConfigured(f"{name} must be one of {', '.join((default, *others))}, not {text!r}.")
    return text


def _url(name: str, *schemes: str) -> str:
    text = os.environ.get(name, "").strip()
    if text and text.partition("://")[0] not in schemes:
        raise ImproperlyConfigured(f"{name} must start with {' or '.join(f'{scheme}://' for scheme in schemes)}.")
    try:
        urlsplit(text).port  # noqa: B018
    except ValueError:
        raise ImproperlyConfigured(f"{name} is not a valid URL. Percent-encode any / # or ? in a password.") from None
    return text


def _public_url() -> str:
    text = _url("A2A_PUBLIC_URL", "https", "http") or data_folder.read(data_folder.LAST_URL) or "http://127.0.0.1:8000"
    text = text.rstrip("/")
    parts = urlsplit(text)
    if not parts.hostname or parts.path or parts.query or parts.fragment or "@" in text:
        raise ImproperlyConfigured("A2A_PUBLIC_URL must be a scheme and a host, such as https://agents.example.com.")
    return text


DATABASE_URL = _url("DATABASE_URL", "postgres", "postgresql")
REDIS_URL = _url("REDIS_URL", "redis", "rediss")
if bool(DATABASE_URL) != bool(REDIS_URL):
    raise ImproperlyConfigured(
        f"Only {'DATABASE_URL' if DATABASE_URL else 'REDIS_URL'} is set. "
        "Set both DATABASE_URL and REDIS_URL for the cluster shape, or neither for the embedded one."
    )
A2A_CLUSTER = bool(DATABASE_URL)

A2A_DATA_DIR = data_folder.path()
if not A2A_CLUSTER:
    data_folder.create()

A2A_PUBLIC_URL = _public_url()
A2A_AGENT_MODULES = listed("A2A_AGENT_MODULES")
A2A_OUTBOUND_ALLOW = listed("A2A_OUTBOUND_ALLOW")
