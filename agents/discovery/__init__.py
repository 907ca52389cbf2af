"""How callers find agents: cards, keys, the catalogue, host names of an agent's own, and CORS."""

from django.urls import re_path

from agents.discovery.catalogue import Catalogue
from agents.discovery.cors import Application, with_cors
from agents.discovery.own_hosts import with_own_hosts
from agents.discovery.well_known import Card, NoTenantCard, PublicKeys

_TENANT = r"^a2a/(?P<tenant>[a-z0-9_-]+)"
_CARD = r"/\.well-known/agent-card\.json$"

urlpatterns = [
    re_path(rf"{_TENANT}/(?P<agent>[a-z0-9_-]+){_CARD}", Card.as_asgi()),
    re_path(rf"{_TENANT}/\.well-known/jwks\.json$", PublicKeys.as_asgi()),
    re_path(_TENANT + _CARD, NoTenantCard.as_asgi()),
    re_path(rf"{_TENANT}/?$", Catalogue.as_asgi()),
]


def wrap(app: Application) -> Application:
    return with_own_hosts(with_cors(app))
