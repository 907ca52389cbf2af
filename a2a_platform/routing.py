"""The ASGI routes."""

from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.urls import URLPattern, re_path

from a2a_platform import health
from a2a_platform.operations.views import Views
from a2a_platform.telemetry import traces
from agents import discovery
from tasks.endpoints.callbacks import Callback
from tasks.endpoints.jsonrpc import JsonRpc
from tasks.endpoints.rest import Rest
from tasks.files.download import Download

_AGENT = r"^a2a/(?P<tenant>[a-z0-9_-]+)/(?P<agent>[a-z0-9_-]+)"


def _route(pattern: str, application: Any) -> URLPattern:
    """Django's own types expect a view."""
    return re_path(pattern, application)


urlpatterns = [
    _route(rf"{_AGENT}/?$", JsonRpc.as_asgi()),
    *discovery.urlpatterns,
    _route(rf"{_AGENT}/+(?P<path>.+)$", Rest.as_asgi()),
    _route(r"^callbacks/(?P<task>[0-9a-f-]+)/(?P<key>[0-9a-f]+)/(?P<secret>[A-Za-z0-9_-]+)$", Callback.as_asgi()),
    _route(r"^files/(?P<token>[A-Za-z0-9._-]+)$", Download.as_asgi()),
    _route(r"^healthz/?$", health.healthz),
    _route(r"^readyz/?$", health.readyz),
    _route(r"^metrics/?$", health.metrics),
    _route(r"", Views()),
]

application = ProtocolTypeRouter({"http": traces.traced(discovery.wrap(URLRouter(urlpatterns)))})
