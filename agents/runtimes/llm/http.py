"""The HTTP client that the providers' and MCP's libraries are given."""

from collections.abc import Iterable, Mapping

import httpx2
from pydantic import SecretStr

from a2a_platform import outbound
from a2a_platform.outbound.transport import httpx_client
from agents.runtimes.llm.surrogates import mended

# The libraries add headers from the operator's environment (keys, organisations, OPENAI_CUSTOM_HEADERS), and no
# argument turns all of that off. So only those that their protocols need get through.
_NEEDED = frozenset({"accept", "anthropic-beta", "anthropic-version", "content-type", "last-event-id", "user-agent"})
_MAX_REPORT = 1000


def client_for(url: str, tenant: str, headers: Mapping[str, str]) -> httpx2.AsyncClient:
    """Guarded, sends no credential but `headers`, and reaches no origin but that of `url`."""
    home = httpx2.URL(url)

    async def confine(request: httpx2.Request) -> None:
        if (request.url.scheme, request.url.netloc) != (home.scheme, home.netloc):
            raise outbound.Forbidden(f"{home.host} redirected to another host, which is not followed.")
        needed = {name: value for name, value in request.headers.items() if name in _NEEDED or name.startswith("mcp-")}
        request.headers = httpx2.Headers(needed)
        request.headers.update(headers)

    # Each call as a whole has a deadline, which is the tenant's.
    return httpx_client(tenant, event_hooks={"request": [confine]}, timeout=3600)


def revealed(headers: Mapping[str, SecretStr]) -> dict[str, str]:
    return {name.lower(): value.get_secret_value() for name, value in headers.items()}


def causes(error: BaseException | None) -> Iterable[BaseException]:
    while error is not None:
        yield error
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__


def report(error: BaseException, headers: Mapping[str, str]) -> str:
    """What went wrong, for the tenant. Servers echo bad credentials, and not all who read logs may see those."""
    chain = [cause for cause in causes(error) if not isinstance(cause, BaseExceptionGroup)]
    cause = next((cause for cause in chain if isinstance(cause, outbound.OutboundError)), chain[0])
    text = "No answer came in time." if isinstance(cause, TimeoutError) else str(cause) or type(cause).__name__
    for value in headers.values():
        text = text.replace(value.removeprefix("Bearer "), "[credential]")
    return mended(text[:_MAX_REPORT])
