"""Why a call to an agent failed. The messages hold no credentials."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from a2a_platform.protocol import errors

_MAX_MESSAGE = 1000
_WORTH_RETRYING = frozenset({408, 429, 500, 502, 503, 504})
# REST names an error where JSON-RPC numbers it.
_CODES = {kind.reason: kind.code for kind in errors.A2AError.__subclasses__() if hasattr(kind, "reason")}


class ClientError(Exception):
    pass


class Unavailable(ClientError):
    """A later attempt may succeed."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Denied(ClientError):
    """Credentials are missing, wrong or not enough."""


class AgentError(ClientError):
    """The agent answered with one of A2A's errors. `code` is its JSON-RPC code, on either binding."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


@contextmanager
def own_errors() -> Iterator[None]:
    """For what goes wrong beneath A2A, and for an answer that breaks its rules."""
    try:
        yield
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol) as error:
        raise ClientError(f"That is not an http or https URL: {error}") from None
    except (httpx2.LocalProtocolError, UnicodeEncodeError):
        raise ClientError("A credential or header contains a character that HTTP does not allow.") from None
    except (httpx2.SSEError, httpx2.TooManyRedirects, httpx2.DecodingError) as error:
        raise ClientError(str(error)) from None
    except httpx2.HTTPError as error:
        raise Unavailable(str(error) or f"The connection failed ({type(error).__name__}).") from error
    except errors.InvalidParams as error:
        raise ClientError(f"The agent's answer is not valid A2A: {error.message}") from None


def refusal(response: httpx2.Response, body: Any) -> ClientError | None:
    """What a response, or one event in it, has to complain of."""
    error = body.get("error") if isinstance(body, dict) else None
    if response.is_success and not error:
        return None
    said = str(error.get("message", "") if isinstance(error, dict) else error or "")[:_MAX_MESSAGE]
    status = response.status_code
    summary = f"{response.url.host} answered HTTP {status}. {said}".strip()
    code = _code(error) if isinstance(error, dict) else None
    if status in (401, 403):
        return Denied(summary)
    if status in _WORTH_RETRYING and not (status == 500 and code):
        seconds = response.headers.get("retry-after", "")
        return Unavailable(summary, int(seconds[:9]) if seconds.isdecimal() else 0)
    if code or response.is_success:
        return AgentError(code or errors.InternalError.code, said or "The agent gave no reason.")
    return ClientError(summary)


def _code(error: dict[str, Any]) -> int | None:
    code, details = error.get("code"), error.get("details")
    if isinstance(code, int) and code < 0:
        return code
    for detail in details if isinstance(details, list) else []:
        if isinstance(detail, dict) and (known := _CODES.get(str(detail.get("reason")))):
            return known
    return None
