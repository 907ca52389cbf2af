import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from a2a_platform.telemetry.logs import TextFormatter
from tests.harness import Caller, eventually

TOKEN = "metrics-" * 5
TRACE, CALLERS_SPAN = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


class Collector(BaseHTTPRequestHandler):
    """Takes spans at /v1/traces, and is a webhook anywhere else."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/v1/traces":
            resources = ExportTraceServiceRequest.FromString(body).resource_spans
            self.server.spans += [span for one in resources for scope in one.scope_spans for span in scope.spans]
        else:
            self.server.traceparents.append(self.headers["traceparent"])
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def collector():
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        server.spans, server.traceparents, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def watched(collector, launch_for_module):
    tracing = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
    return launch_for_module({"A2A_METRICS_TOKEN": TOKEN, "A2A_LOG_FORMAT": "json", **tracing}, webs=2)


@pytest.fixture(scope="module")
def owner(watched):
    return watched.tenant()


def total(installation, name, **labels):
    answer = installation.http.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
    samples = [sample for family in text_string_to_metric_families(answer.text) for sample in family.samples]
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


def test_metrics_are_not_public(platform, watched):
    assert platform.http.get("/metrics").status_code == 404
    assert watched.http.get("/metrics").status_code == 401
    assert watched.http.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_one_scrape_counts_every_process(watched, owner):
    caller = owner.caller("tests.handlers.ops:echo")
    for web in watched.webs:
        caller.via(web.url).send("count me")
    owner.caller("tests.handlers.ops:napper").start("3600")

    def counted():
        assert total(watched, "a2a_http_responses_total", area="a2a", status="200") == len(watched.webs) + 1
        assert total(watched, "a2a_tasks_ended_total", state="completed") == len(watched.webs)
        assert total(watched, "a2a_tasks", run_state="parked") == 1
        return total(watched, "a2a_workers") == 1

    eventually(counted, interval=0.3)


def test_a_trace_runs_from_the_caller_through_steps_to_the_webhook(collector, owner):
    plain = owner.caller("tests.handlers.ops:echo")
    caller = Caller(plain.url, {**plain.headers, "traceparent": f"00-{TRACE}-{CALLERS_SPAN}-01"})
    caller.send("follow me", {"taskPushNotificationConfig": {"url": f"{collector.url}/hook"}})

    def spans():
        found = {span.name: span for span in collector.spans if span.trace_id.hex() == TRACE}
        assert found.keys() >= {"POST", "run", "step shout", "webhook"}
        return found

    found = eventually(spans)
    assert found["POST"].parent_span_id.hex() == CALLERS_SPAN
    assert found["run"].parent_span_id == found["webhook"].parent_span_id == found["POST"].span_id
    assert found["step shout"].parent_span_id == found["run"].span_id
    assert f"00-{TRACE}-{found['webhook'].span_id.hex()}-01" in collector.traceparents


def test_log_lines_are_json_with_ids_and_without_secrets(watched, owner):
    caller = owner.caller("tests.handlers.ops:careless")
    secrets = [caller.client["apiKey"], owner.key, watched.env["A2A_SECRET_KEY"]]
    task = caller.send("\n".join(secrets))["task"]
    (line,) = [json.loads(text) for text in watched.logs().splitlines() if "a_library" in text]
    assert (line["tenant"], line["agent"], line["task"]) == (owner.slug, caller.agent.slug, task["id"])
    assert line["message"] == "Calling with " + "\n".join(["[redacted]"] * 3)


@pytest.mark.once
@pytest.mark.parametrize(
    "text", ["redis://:SECRET@cache/0", "Authorization: Bearer SECRET0123456789abcdef", "eyJhbGc.SECRET.sig"]
)
def test_credentials_are_known_by_their_form(text):
    assert "SECRET" not in TextFormatter().format(logging.makeLogRecord({"msg": text}))
