"""Reading a card that was written elsewhere, 1.0 or 0.3, into the profile that an agent's `card` takes."""

import json as stdlib_json
from typing import Any
from urllib.parse import urljoin, urlsplit

from a2a_platform import outbound
from a2a_platform.protocol import json
from a2a_platform.protocol.base import Struct
from a2a_platform.protocol.card_forms import CARD_PATH
from a2a_platform.protocol.errors import InvalidParams
from a2a_platform.tenants.actors import Actor
from a2a_platform.tenants.models import Role, Tenant
from agents import profile, registry
from agents.models import Agent

MAX_FILE_BYTES = 1024 * 1024

_MAX_REDIRECTS = 3
# Where cards were before 0.3, and where many servers still keep them.
_OLD_CARD_PATH = "/.well-known/agent.json"


def from_file(content: bytes) -> Struct:
    """Raises InvalidParams, naming the field or the line."""
    return _of_document(_parsed(content))


def into(actor: Actor, agent: Agent, content: bytes) -> Agent:
    """Replace the agent's `card` with the one in a file, or at the URL if the file is `{"cardUrl": …}`."""
    actor.require(agent.tenant, Role.DEVELOPER)
    match document := _parsed(content):
        case {"cardUrl": str(url), **rest} if not rest:
            card = from_url(actor, agent.tenant, url)
        case _:
            card = _of_document(document)
    return registry.update(actor, agent, {"card": card})


def from_url(actor: Actor, tenant: Tenant, url: str) -> Struct:
    """`url` is the card's, or the agent's."""
    actor.require(tenant, Role.DEVELOPER)
    url = url.strip()
    try:
        parts = urlsplit(url)
        below = [parts._replace(path=parts.path.rstrip("/") + path).geturl() for path in (CARD_PATH, _OLD_CARD_PATH)]
        statuses = []
        for candidate in [url] if parts.path.endswith(".json") else [*below, url]:
            answer = _get(candidate, tenant)
            if answer.ok:
                return from_file(answer.body)
            statuses.append(f"{candidate} answered with HTTP {answer.status}.")
    except (outbound.OutboundError, ValueError) as error:
        raise InvalidParams("url", str(error)) from None
    raise InvalidParams("url", f"No card was found. {statuses[0]}")


def _get(url: str, tenant: Tenant) -> outbound.Response:
    """The request carries nothing secret, so redirects are safe to follow. The guard checks each one."""
    for _ in range(_MAX_REDIRECTS + 1):
        answer = outbound.fetch_blocking(
            "GET", url, tenant=tenant.slug, headers={"Accept": "application/json"}, max_bytes=MAX_FILE_BYTES
        )
        if not (300 <= answer.status < 400 and "location" in answer.headers):
            break
        url = urljoin(url, answer.headers["location"])
    return answer


def _parsed(content: bytes) -> Any:
    if len(content) > MAX_FILE_BYTES:
        raise InvalidParams("card", f"The file is larger than {MAX_FILE_BYTES // 1024} KiB.")
    try:
        # The standard library reads UTF-16 and byte order marks, as Windows writes them. Ours applies the limits.
        return json.parse(stdlib_json.dumps(stdlib_json.loads(content), allow_nan=False, ensure_ascii=False).encode())
    except RecursionError:
        raise InvalidParams("card", f"The JSON is nested more than {json.MAX_DEPTH} levels deep.") from None
    except UnicodeError:
        raise InvalidParams("card", "The file is not Unicode text. Save it as UTF-8.") from None
    except ValueError as error:
        raise InvalidParams("card", f"The file is not valid JSON: {error}") from None


def _of_document(document: Any) -> Struct:
    if isinstance(document, dict) and "jsonrpc" in document:
        # A saved answer to GetExtendedAgentCard.
        document = document.get("result")
    if not isinstance(document, dict) or not document.keys() & {"skills", "capabilities"}:
        raise InvalidParams("card", "This is not an Agent Card: that is a JSON object with skills and capabilities.")
    return profile.of_card(document)
