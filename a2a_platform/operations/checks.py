"""Mistakes in the settings. Those tagged `startup` stop a process from starting; `check --deploy` shows the rest."""

import os
import sqlite3
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

_SHORTEST_KEY = 32


@checks.register("startup")
def settings_are_usable(**_: Any) -> list[checks.CheckMessage]:
    from a2a_platform.outbound import policy

    if len(settings.SECRET_KEY) < _SHORTEST_KEY:
        problem = f"A2A_SECRET_KEY signs and encrypts, so it must have at least {_SHORTEST_KEY} characters."
        return [checks.Error(problem, hint="Make one with `openssl rand -hex 32`.", id="a2a.E001")]
    if not settings.A2A_CLUSTER and sqlite3.sqlite_version_info < (3, 35):
        problem = f"The embedded shape needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}."
        return [checks.Error(problem, id="a2a.E003")]
    if os.environ.get("A2A_S3_BUCKET") and not (find_spec("storages") and find_spec("boto3")):
        return [checks.Error("A2A_S3_BUCKET is set, which needs the package's `s3` extra.", id="a2a.E004")]
    try:
        policy.allowances()
        if settings.A2A_OUTBOUND_CA_FILE or settings.A2A_OUTBOUND_PROXY:
            from a2a_platform.outbound import connections, tls

            tls.default_context()
            if settings.A2A_OUTBOUND_PROXY:
                connections.parse_proxy(settings.A2A_OUTBOUND_PROXY)
    except ImproperlyConfigured as error:
        return [checks.Error(str(error), id="a2a.E002")]
    return []


@checks.register("startup")
def agent_modules_exist(**_: Any) -> list[checks.CheckMessage]:
    """Only a warning, since the other modules' agents can run. Nothing is imported, so only the first name is seen."""
    names = {entry.partition("@")[0].partition(".")[0] for entry in settings.A2A_AGENT_MODULES}
    return [
        checks.Warning(f"A2A_AGENT_MODULES names {name!r}, which is not installed or in this folder.", id="a2a.W005")
        for name in sorted(names)
        if not (name.isidentifier() and find_spec(name))
    ]


def require_unicode(**_: Any) -> None:
    """Before the first table is made. PostgreSQL installed without a locale uses SQL_ASCII, which counts in bytes."""
    if connection.vendor == "postgresql":
        connection.ensure_connection()
        if (encoding := connection.connection.info.parameter_status("server_encoding")) != "UTF8":
            raise ImproperlyConfigured(
                f"The database's encoding is {encoding}, and must be UTF8. "
                "Make one with `createdb --encoding UTF8 --template template0`."
            )


@checks.register(checks.Tags.security, deploy=True)
def fit_for_production(**_: Any) -> list[checks.CheckMessage]:
    return [checks.Warning(problem, id=f"a2a.{code}") for code, problem in _production_problems()]


def _production_problems() -> Iterator[tuple[str, str]]:
    if not os.environ.get("A2A_PUBLIC_URL", "").startswith("https:"):
        yield "W001", "Set A2A_PUBLIC_URL to the https:// address that callers use."
    if not settings.A2A_TRUSTED_PROXIES:
        yield "W002", "Set A2A_TRUSTED_PROXIES, or every caller has the proxy's address and shares its throttles."
    if any(network.prefixlen == 0 for network in settings.A2A_TRUSTED_PROXIES):
        yield "W003", "A2A_TRUSTED_PROXIES trusts everyone, so any caller can claim any address."
    if 0 < len(settings.A2A_METRICS_TOKEN) < _SHORTEST_KEY:
        yield "W004", f"A2A_METRICS_TOKEN should have at least {_SHORTEST_KEY} characters."
