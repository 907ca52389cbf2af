"""From the URL that a person gives to an agent's card, and from the card to an interface."""

import httpx2

from a2a_platform.client.auth import Authenticator
from a2a_platform.client.errors import ClientError, Denied, Unavailable
from a2a_platform.client.http import fetch_small
from a2a_platform.protocol.card import AgentCard, AgentInterface
from a2a_platform.protocol.card_forms import CARD_PATH, read_card
from a2a_platform.protocol.errors import InvalidParams

# By our name for it: the binding, and the major version.
BINDINGS = {"jsonrpc": ("JSONRPC", "1"), "rest": ("HTTP+JSON", "1"), "0.3": ("JSONRPC", "0")}
# Where cards were before 0.3, and where many 0.3 servers still have theirs.
_OLD_CARD_PATH = "/.well-known/agent.json"


async def fetch_card(http: httpx2.AsyncClient, url: str, auth: Authenticator) -> AgentCard:
    """`url` is the card's own, or the agent's."""
    given = httpx2.URL(url)
    below = [given.copy_with(path=given.path.rstrip("/") + path) for path in (CARD_PATH, _OLD_CARD_PATH)]
    problems = []
    for candidate in [given] if given.path.endswith(".json") else [*below, given]:
        try:
            return await _card_at(http, candidate, auth)
        except (Unavailable, Denied):
            raise
        except ClientError as error:
            problems.append(f"There is no Agent Card at {candidate.copy_with(query=None, userinfo=b'')}: {error}")
    raise ClientError(problems[0])


async def _card_at(http: httpx2.AsyncClient, url: httpx2.URL, auth: Authenticator) -> AgentCard:
    request = http.build_request("GET", url, timeout=None)
    only_https = bool(auth.credentials) and url.scheme == "https"
    try:
        card = await fetch_small(http, request, only_https=only_https, follow_redirects=True)
    except Denied:
        if not auth.credentials:
            raise
        # Credentials never follow a redirect.
        await auth.sign(request, None)
        card = await fetch_small(http, request)
    try:
        return read_card(card)
    except InvalidParams as error:
        raise ClientError(error.message) from None


def choose_interface(card: AgentCard, binding: str = "") -> tuple[str, AgentInterface]:
    """The card's first 1.0 interface that we speak or, failing that, its 0.3 one; with our name for it."""
    usable = [
        (name, interface)
        for interface in card.supported_interfaces
        for name, form in BINDINGS.items()
        if form == (interface.protocol_binding.upper(), interface.protocol_version.partition(".")[0])
        and binding in ("", name)
    ]
    if not usable:
        offered = ", ".join(f"{item.protocol_binding} {item.protocol_version}" for item in card.supported_interfaces)
        wanted = binding or "JSON-RPC (1.0 or 0.3) or HTTP+JSON (1.0)"
        raise ClientError(f"The card offers {offered or 'no interface'}, and not {wanted}.")
    return min(usable, key=lambda item: item[0] == "0.3")
