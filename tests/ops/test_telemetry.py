import json
import logging
from contextlib import ExitStack

import pytest
from prometheus_client.parser import text_string_to_metric_families

from a2a_platform.telemetry.logs import TextFormatter
from tests.harness import Caller, eventually, free_port
from tests.harness.processes import Node

TRACE, CALLERS_SPAN = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def total(installation, name, **labels):
    answer = installation.http.get(
        "/metrics", headers={"Authorization": f"Bearer {installation.env['A2A_METRICS_TOKEN']}"}
    )
    samples = [sample for family in text_string_to_metric_families(answer.text) for sample in family.samples]
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


@pytest.mark.once
def test_metrics_are_not_public(platform, up):
    assert platform.http.get("/metrics").status_code == 404
    assert up.http.get("/metrics").status_code == 401
    assert up.http.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_one_scrape_counts_every_process(up, owner):
    def counts():
        return [
            total(up, "a2a_http_responses_total", area="a2a", status="200"),
            total(up, "a2a_tasks_ended_total", state="completed"),
            total(up, "a2a_tasks", run_state="parked"),
        ]

    caller, before = owner.caller("tests.handlers.ops:echo"), counts()
    with ExitStack() as stack:
        urls = [up.url]
        if up.shape == "cluster":
            urls.append(f"http://127.0.0.1:{(port := free_port())}")
            stack.callback(Node(["web", "--port", port], up.log, up.env).start().kill)
        for url in urls:
            caller.via(url).send("count me")
        owner.caller("tests.handlers.ops:napper").start("3600")
        expected = [old + new for old, new in zip(before, [len(urls) + 1, len(urls), 1], strict=True)]
        eventually(lambda: counts() == expected, interval=0.2)
    assert total(up, "a2a_workers") == 1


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


def test_log_lines_are_json_with_ids_and_without_secrets(up, owner):
    caller = owner.caller("tests.handlers.ops:careless")
    secrets = [caller.client["apiKey"], owner.key, up.env["A2A_SECRET_KEY"]]
    task = caller.send("\n".join(secrets))["task"]
    (line,) = [json.loads(text) for text in up.logs().splitlines() if "a_library" in text]
    assert (line["tenant"], line["agent"], line["task"]) == (owner.slug, caller.agent.slug, task["id"])
    assert line["message"] == "Calling with " + "\n".join(["[redacted]"] * 3)


@pytest.mark.once
@pytest.mark.parametrize(
    "text",
    [
        "redis://:SECRET@cache/0",
        "Authorization: Bearer SECRET0123456789abcdef",
        "eyJhbGc.SECRET.sig",
        "Error: /files/parts/a.SECRET",
    ],
)
def test_credentials_are_known_by_their_form(text):
    assert "SECRET" not in TextFormatter().format(logging.makeLogRecord({"msg": text}))
