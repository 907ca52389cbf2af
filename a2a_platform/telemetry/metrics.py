"""What this process counts. No label takes a value that a caller or a tenant chooses."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

registry = CollectorRegistry()
ProcessCollector(registry=registry)

_SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

responses = Counter("a2a_http_responses", "HTTP responses.", ["area", "status"], registry=registry)
response_seconds = Histogram(
    "a2a_http_response_seconds", "Time to a response's first byte.", ["area"], buckets=_SECONDS, registry=registry
)
connections = Gauge("a2a_http_connections", "Open client connections.", registry=registry)
requests = Gauge("a2a_http_requests_open", "Requests being served, streams included.", registry=registry)
runs = Gauge("a2a_runs", "Handlers running now.", registry=registry)
tasks_ended = Counter("a2a_tasks_ended", "Tasks that reached a terminal state.", ["state"], registry=registry)
webhook_attempts = Counter("a2a_webhook_attempts", "Calls to webhooks.", ["outcome"], registry=registry)
