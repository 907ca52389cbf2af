"""OpenTelemetry spans. Until `enable` is called, nothing is imported and each function returns at once."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

Application = Callable[[Any, Any, Any], Awaitable[None]]

_tracer: Any = None
_propagator: Any = None
_NO_SPAN = nullcontext()


def enable() -> None:
    """Export over OTLP/HTTP, as the standard OTEL_* variables say. Agents' own spans join ours."""
    global _tracer, _propagator
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    resource = Resource.create({"service.name": "a2a-platform"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    _tracer, _propagator = provider.get_tracer("a2a_platform"), TraceContextTextMapPropagator()


def span(name: str, traceparent: str | None, kind: str = "INTERNAL", **attributes: Any) -> AbstractContextManager[Any]:
    """A span below `traceparent`, or the start of a trace. Exceptions are left out: their text is the tenant's."""
    if _tracer is None:
        return _NO_SPAN
    from opentelemetry.trace import SpanKind

    parent = _propagator.extract({"traceparent": traceparent} if traceparent else {})
    return _tracer.start_as_current_span(
        name, parent, SpanKind[kind], _named(attributes), record_exception=False, set_status_on_exception=False
    )


def record(name: str, started: float, ended: float, *, failed: bool, below: dict[str, str] | None = None) -> None:
    """A span for something that is over. `below` is its parent's `headers()`, and times are seconds since 1970."""
    if _tracer is None:
        return
    from opentelemetry.trace import StatusCode

    past = _tracer.start_span(name, _propagator.extract(below or {}), start_time=int(started * 1e9))
    past.set_status(StatusCode.ERROR if failed else StatusCode.UNSET)
    past.end(int(ended * 1e9))


def headers() -> dict[str, str]:
    """What an outgoing request needs in order to continue the current trace."""
    carrier: dict[str, str] = {}
    if _tracer is not None:
        _propagator.inject(carrier)
    return carrier


def traced(application: Application) -> Application:
    """Give each A2A request a span, and hand that on as its `traceparent`, which a new task keeps."""
    if _tracer is None:
        return application

    async def with_span(scope: Any, receive: Any, send: Any) -> None:
        if scope["path"].startswith(("/healthz", "/readyz", "/metrics", "/static/")):
            return await application(scope, receive, send)
        others = [header for header in scope["headers"] if header[0] != b"traceparent"]
        theirs = dict(scope["headers"]).get(b"traceparent", b"").decode("latin-1")
        # The path is left out: some carry a secret.
        with span(scope["method"], theirs, "SERVER") as current:
            current.set_attribute("http.request.method", scope["method"])

            async def noting_status(message: Any) -> None:
                if "status" in message:
                    current.set_attribute("http.response.status_code", message["status"])
                await send(message)

            ours = [(name.encode(), value.encode()) for name, value in headers().items()]
            await application({**scope, "headers": others + ours}, receive, noting_status)

    return with_span


def _named(attributes: dict[str, Any]) -> dict[str, Any]:
    return {f"a2a.{name}": value for name, value in attributes.items()}
