"""Imported by the server from which isolated runs are forked."""

from importlib import import_module

import django

django.setup()
import_module("tasks.runner.alone")
