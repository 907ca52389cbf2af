"""The routes below /api/v1/, gathered from this package's modules.

A module's `urlpatterns` go below `tenants/{tenant}/`, and its `root_urlpatterns` directly below the root.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from django.urls import include, path

from a2a_platform import api
from a2a_platform.api.errors import no_such_route

_modules = [
    import_module(f"{api.__name__}.{found.name}") for found in iter_modules(api.__path__) if found.name != "urls"
]


def _gathered(name: str) -> list[Any]:
    return [pattern for module in _modules for pattern in getattr(module, name, [])]


urlpatterns = [
    *_gathered("root_urlpatterns"),
    path("tenants/<slug:tenant>/", include(_gathered("urlpatterns"))),
    path("<path:rest>", no_such_route),
]
