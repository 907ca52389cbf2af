"""What Django serves. The A2A endpoints are routed ahead of it, in asgi.py."""

from importlib.util import find_spec

from django.urls import include, path

_AREAS = {"a2a_platform.tenants.urls": "", "a2a_platform.api.urls": "api/v1/", "a2a_platform.console.urls": ""}

urlpatterns = [path(prefix, include(area)) for area, prefix in _AREAS.items() if find_spec(area)]
