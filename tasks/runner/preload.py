"""Imported by the server from which isolated runs are forked or, if that server had to be replaced, by each run."""

from importlib import import_module

import django
from django.apps import apps

if not apps.ready:
    django.setup()
_alone = import_module("tasks.runner.alone")


def main(*arguments: object) -> None:
    _alone.main(*arguments)
