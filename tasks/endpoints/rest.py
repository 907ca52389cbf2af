"""The HTTP+JSON binding."""

import re
from typing import Any

from pydantic.alias_generators import to_snake

from a2a_platform.protocol.errors import A2AError, InvalidParams, MethodNotAllowed, NotFound, VersionNotSupported
from a2a_platform.web.consumer import status_body
from tasks.endpoints.binding import A2A_JSON, NEEDS_VERSION, Binding

_CONFIGS = "tasks/(?P<taskId>[^/]+)/pushNotificationConfigs"
ROUTES = {
    "message:send": {"POST": "SendMessage"},
    "message:stream": {"POST": "SendStreamingMessage"},
    "tasks": {"GET": "ListTasks"},
    "tasks/(?P<id>[^/]+):cancel": {"POST": "CancelTask"},
    "tasks/(?P<id>[^/]+):subscribe": {"GET": "SubscribeToTask", "POST": "SubscribeToTask"},
    "tasks/(?P<id>[^/]+)": {"GET": "GetTask"},
    _CONFIGS: {"POST": "CreateTaskPushNotificationConfig", "GET": "ListTaskPushNotificationConfigs"},
    f"{_CONFIGS}/(?P<id>[^/]+)": {"GET": "GetTaskPushNotificationConfig", "DELETE": "DeleteTaskPushNotificationConfig"},
    "extendedAgentCard": {"GET": "GetExtendedAgentCard"},
}
# A client that is given a `tenant` puts it ahead of the path.
_PATTERNS = [
    (re.compile(f"{prefix}{path}/?"), methods)
    for prefix in ("", "(?P<tenant>[^/]+)/")
    for path, methods in ROUTES.items()
]
_BOOLEANS = {"true": True, "false": False}


class Rest(Binding):
    methods = ("GET", "POST", "DELETE")

    async def handle(self) -> None:
        accept, sent = self.headers.get("accept", ""), self.headers.get("content-type", "")
        if A2A_JSON in accept or (A2A_JSON in sent and "application/json" not in accept):
            self.media_type = A2A_JSON
        operation, from_path = self._route()
        await self.enter()
        if self.version() != "1.0":
            raise VersionNotSupported(f"{NEEDS_VERSION} That version is served by JSON-RPC only.")
        params = await self.json_body(b"{}") if self.method == "POST" else self._query_params()
        if not isinstance(params, dict):
            raise InvalidParams("body", "Input should be an object")
        for name, value in from_path.items():
            if (params.get(name) or params.get(to_snake(name)) or value) != value:
                raise InvalidParams(name, "The URL says otherwise")
        await self.perform(operation, params | from_path)

    def _route(self) -> tuple[str, dict[str, str]]:
        for pattern, operations in _PATTERNS:
            if match := pattern.fullmatch(self.params["path"]):
                if self.method not in operations:
                    allowed = ", ".join(operations)
                    raise MethodNotAllowed(f"This URL takes {allowed}.", headers={"Allow": allowed})
                return operations[self.method], match.groupdict()
        raise NotFound("The REST binding has no such path.")

    def _query_params(self) -> dict[str, Any]:
        params: dict[str, Any] = dict(self.query)
        for name, value in self.query.items():
            if to_snake(name) == "include_artifacts":
                params[name] = _BOOLEANS.get(value.lower(), value)
            elif name == "status" and value.isascii() and value.isdigit() and len(value) < 3:
                params[name] = int(value)
        return params

    def error(self, error: A2AError) -> bytes:
        return status_body(error)
