"""The JSON-RPC binding, in versions 1.0 and 0.3."""

from a2a_platform.protocol import json, v03
from a2a_platform.protocol.errors import A2AError, InvalidParams, InvalidRequest, MethodNotFound, VersionNotSupported
from tasks.endpoints.binding import NEEDS_VERSION, Binding
from tasks.endpoints.operations import OPERATIONS
from tasks.streams.follow import Frame


class JsonRpc(Binding):
    methods = ("POST",)
    _envelope = '{"jsonrpc":"2.0","id":null,'
    _wants_events = False

    async def handle(self) -> None:
        await self.enter()
        call = await self.json_body()
        if not isinstance(call, dict):
            raise InvalidRequest("The body must be one JSON-RPC request object; batches are not served.")
        if type(call.get("id")) not in (str, int, float, type(None)):
            raise InvalidRequest("id: Input should be a string or a number")
        self._envelope = f'{{"jsonrpc":"2.0","id":{json.dumps(call.get("id"))},'
        method, params = call.get("method"), call.get("params")
        if call.get("jsonrpc") != "2.0":
            raise InvalidRequest('jsonrpc: Input should be "2.0"')
        if not isinstance(method, str):
            raise InvalidRequest("method: Input should be a string")
        self.access.version = self.version()
        if self.access.version == "0.3" and method in OPERATIONS:
            raise VersionNotSupported(NEEDS_VERSION)
        name = v03.METHODS.get(method) if self.access.version == "0.3" else method
        if name not in OPERATIONS:
            raise MethodNotFound(f"method: A2A {self.access.version} has no method {method[:100]!r}.")
        self._wants_events = self.access.version == "0.3" and OPERATIONS[name].streams
        if params is not None and not isinstance(params, dict):
            raise InvalidParams("params", "Input should be an object")
        await self.perform(name, v03.read_params(name, params) if self.access.version == "0.3" else params or {})

    def result(self, method: str, result: str) -> str:
        if self.access.version == "0.3":
            result = json.dumps(v03.write_result(method, json.loads(result)))
        return f'{self._envelope}"result":{result}}}'

    def event(self, frame: Frame) -> str:
        response = frame.response
        if self.access.version == "0.3":
            response = json.dumps(v03.write_event(json.loads(response), final=frame.last))
        return f'{self._envelope}"result":{response}}}'

    def error(self, error: A2AError) -> bytes:
        fields = {"code": error.code, "message": error.message, "data": error.details()}
        return f'{self._envelope}"error":{json.dumps(fields)}}}'.encode()

    async def refuse_plainly(self, error: A2AError) -> None:
        if self.started:
            await self.write(self.error(error), last=True)
        elif self._wants_events and not error.concerns_transport:
            # The 0.3 clients raise a stream's error only if it comes as an event.
            await self.respond(b"data: " + self.error(error) + b"\n\n", headers={"Content-Type": "text/event-stream"})
        else:
            await self.respond(self.error(error), error.http_status if error.concerns_transport else 200, error.headers)
