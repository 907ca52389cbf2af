"""Celery's entry point."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "a2a_platform.settings")

# Without the Django fixup, which closes database connections around every job. Ours touch none.
app = Celery("a2a_platform", fixups=[], include=["tasks.doorbell"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
