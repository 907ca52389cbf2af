"""The ASGI routes."""

from channels.routing import ProtocolTypeRouter, URLRouter
from django.urls import re_path

from a2a_platform import celery, health  # noqa: F401
from a2a_platform.operations.views import Views
from a2a_platform.telemetry import traces
from agents import discovery
from tasks.endpoints.callbacks import Callback
from tasks.endpoints.jsonrpc import JsonRpc
from tasks.endpoints.rest import Rest
from tasks.files.download import Download

_AGENT = r"^a2a/(?P<tenant>[a-z0-9_-]+)/(?P<agent>[a-z0-9_-]+)"

urlpatterns = [
    re_path(rf"{_AGENT}/?$", JsonRpc.as_asgi()),
    *discovery.urlpatterns,
    re_path(rf"{_AGENT}/+(?P<path>.+)$", Rest.as_asgi()),
    re_path(r"^callbacks/(?P<task>[0-9a-f-]+)/(?P<key>[0-9a-f]+)/(?P<secret>[A-Za-z0-9_-]+)$", Callback.as_asgi()),
    re_path(r"^files/(?P<token>[A-Za-z0-9._-]+)$", Download.as_asgi()),
    re_path(r"^healthz/?$", health.healthz),
    re_path(r"^readyz/?$", health.readyz),
    re_path(r"^metrics/?$", health.metrics),
    re_path(r"", Views()),
]

application = ProtocolTypeRouter({"http": traces.traced(discovery.wrap(URLRouter(urlpatterns)))})
