"""Credentials from options and from the environment. The latter outlive one command, so they are tied to servers."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import httpx2

from a2a_platform.client.auth import Credentials

MEANINGS = {
    "token": "a bearer token",
    "api_key": "an API key",
    "client_id": "an OAuth client's id",
    "client_secret": "its secret",
    "token_url": "its token endpoint, if the card names none",
    "scope": "the scopes to ask for",
}
_SECRETS = ("token", "api_key", "client_secret")
_THIS_MACHINE = ("127.0.0.1", "::1", "localhost")


def gathered(options: Mapping[str, Any], headers: dict[str, str], environment: Mapping[str, str]) -> Credentials:
    """A secret given as an option is the only one sent, and goes wherever the command says."""
    given = {name: (options.get(name) or "").strip() for name in MEANINGS}
    ambient = {name: environment.get(f"A2A_{name.upper()}", "").strip() for name in MEANINGS}
    if given["token"] or given["api_key"]:
        ambient = {}
    elif given["client_secret"]:
        ambient.update(token="", api_key="", token_url="")
    elif given["client_id"]:
        ambient.update(token="", api_key="")
    values: dict[str, Any] = {name: given[name] or ambient.get(name, "") for name in MEANINGS}
    if any(given[name] for name in _SECRETS):
        return Credentials(**values, headers=headers)
    return Credentials(**values, headers=headers, meant_for=partial(_meant_for, environment))


def _meant_for(environment: Mapping[str, str], url: httpx2.URL) -> bool:
    named = environment.get("A2A_CREDENTIALS_FOR", "").replace(",", " ").split()
    if not named and url.host in _THIS_MACHINE:
        return True
    places = named or environment.get("A2A_PUBLIC_URL", "").split()
    return _server(url) in (_server(httpx2.URL(place if "://" in place else f"https://{place}")) for place in places)


def _server(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port
