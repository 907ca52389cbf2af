"""The errors of A2A (specification §5.4) and of JSON-RPC, each with its code on both bindings."""

from typing import Any, ClassVar

from pydantic import ValidationError

_MAX_VIOLATIONS = 10


class A2AError(Exception):
    """An error that a caller may see. `headers` go on the HTTP response."""

    code: ClassVar[int]
    reason: ClassVar[str]
    http_status: ClassVar[int] = 400
    rpc_status: ClassVar[str] = "FAILED_PRECONDITION"
    # JSON-RPC reports errors under HTTP 200, except those that proxies and HTTP clients act on.
    concerns_transport: ClassVar[bool] = False

    def __init__(self, message: str, *, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.headers = headers or {}

    def details(self) -> list[dict[str, Any]]:
        return [
            {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": self.reason, "domain": "a2a-protocol.org"}
        ]


class ParseError(A2AError):
    code, reason, rpc_status = -32700, "INVALID_REQUEST", "INVALID_ARGUMENT"


class InvalidRequest(A2AError):
    code, reason, rpc_status = -32600, "INVALID_REQUEST", "INVALID_ARGUMENT"


class MethodNotFound(A2AError):
    code, reason, http_status, rpc_status = -32601, "METHOD_NOT_FOUND", 404, "NOT_FOUND"


class InvalidParams(A2AError):
    code, reason, rpc_status = -32602, "INVALID_PARAMS", "INVALID_ARGUMENT"

    def __init__(self, field: str, problem: str, *more: tuple[str, str]) -> None:
        self.violations = [(field, problem), *more]
        super().__init__("; ".join(f"{name}: {text}" for name, text in self.violations))

    @classmethod
    def of(cls, error: ValidationError) -> "InvalidParams":
        first, *rest = violations(error)
        return cls(*first, *rest)

    def details(self) -> list[dict[str, Any]]:
        fields = [{"field": name, "description": text} for name, text in self.violations]
        return [*super().details(), {"@type": "type.googleapis.com/google.rpc.BadRequest", "fieldViolations": fields}]


def violations(error: ValidationError) -> list[tuple[str, str]]:
    """Pydantic's findings as (`message.parts[0]`, what is wrong), without echoing the input."""
    found = []
    for item in error.errors(include_url=False, include_input=False)[:_MAX_VIOLATIONS]:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in item["loc"])
        problem = "Input should be an object" if item["type"] == "model_type" else item["msg"]
        found.append((path.lstrip(".") or "params", problem.removeprefix("Value error, ")))
    return found


class InternalError(A2AError):
    code, reason, http_status, rpc_status = -32603, "INTERNAL_ERROR", 500, "INTERNAL"


class TaskNotFound(A2AError):
    code, reason, http_status, rpc_status = -32001, "TASK_NOT_FOUND", 404, "NOT_FOUND"

    def __init__(self, message: str = "Task not found.") -> None:
        super().__init__(message)


class TaskNotCancelable(A2AError):
    code, reason = -32002, "TASK_NOT_CANCELABLE"


class PushNotificationNotSupported(A2AError):
    code, reason = -32003, "PUSH_NOTIFICATION_NOT_SUPPORTED"


class UnsupportedOperation(A2AError):
    code, reason = -32004, "UNSUPPORTED_OPERATION"


class ContentTypeNotSupported(A2AError):
    code, reason, rpc_status = -32005, "CONTENT_TYPE_NOT_SUPPORTED", "INVALID_ARGUMENT"


class ExtendedAgentCardNotConfigured(A2AError):
    code, reason = -32007, "EXTENDED_AGENT_CARD_NOT_CONFIGURED"


class UnsupportedBody(A2AError):
    """The request's own Content-Type, for which HTTP has a status. A2A's error is about a message's parts."""

    code, reason, http_status, rpc_status = -32005, "UNSUPPORTED_MEDIA_TYPE", 415, "INVALID_ARGUMENT"


class ExtensionSupportRequired(A2AError):
    code, reason = -32008, "EXTENSION_SUPPORT_REQUIRED"


class VersionNotSupported(A2AError):
    code, reason = -32009, "VERSION_NOT_SUPPORTED"


class TransportError(A2AError):
    """A refusal that A2A leaves to HTTP. Its JSON-RPC code is the generic server error."""

    code, concerns_transport = -32000, True


class Unauthenticated(TransportError):
    reason, http_status, rpc_status = "UNAUTHENTICATED", 401, "UNAUTHENTICATED"


class PermissionDenied(TransportError):
    reason, http_status, rpc_status = "PERMISSION_DENIED", 403, "PERMISSION_DENIED"


class NotFound(TransportError):
    reason, http_status, rpc_status = "NOT_FOUND", 404, "NOT_FOUND"


class MethodNotAllowed(TransportError):
    reason, http_status, rpc_status = "METHOD_NOT_ALLOWED", 405, "UNIMPLEMENTED"


class TooLarge(TransportError):
    code, reason, http_status, rpc_status = -32600, "INVALID_REQUEST", 413, "INVALID_ARGUMENT"


class QuotaExceeded(TransportError):
    reason, http_status, rpc_status = "QUOTA_EXCEEDED", 429, "RESOURCE_EXHAUSTED"


class Unavailable(TransportError):
    reason, http_status, rpc_status = "UNAVAILABLE", 503, "UNAVAILABLE"
