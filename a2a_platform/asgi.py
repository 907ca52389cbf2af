"""The ASGI application. What callers use is routed ahead of Django, whose middleware would cost more than the work."""

import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "a2a_platform.settings")
django.setup()

from a2a_platform.routing import application  # noqa: E402

__all__ = ["application"]
