"""Every page of the console, for a tenant with a million tasks."""

import re
import statistics
import time
from collections.abc import Iterator
from html import unescape
from urllib.parse import urljoin

from benchmarks.kit.bench import Bench
from tests.harness import Installation

TASKS = 1_000_000
ATTEMPTS = 200_000
AGENTS = 10
GOAL_MS = 300

# Over two weeks, in contexts of five. Three in a hundred failed, and two wait for an answer.
_STATE = "CASE WHEN n % 100 < 3 THEN 'FAILED' WHEN n % 100 < 5 THEN 'INPUT_REQUIRED' ELSE 'COMPLETED' END"
_CREATED = f"now() - interval '14 days' * (1 - n / {TASKS}.0) - interval '1 minute'"
_VARIED = {
    "id": "CAST(lpad(to_hex(n), 32, '0') AS uuid)",
    "fingerprint": "NULL",
    "context_id": "'context-' || lpad(CAST(n / 5 AS text), 7, '0')",
    "created_at": _CREATED,
    "status_at": f"{_CREATED} + interval '1 ms' * (n % 3000)",
    "state": f"'TASK_STATE_' || {_STATE}",
    "run_state": "CASE WHEN n % 100 IN (3, 4) THEN 'parked' ELSE 'done' END",
    "message": "replace(message, 'sample', 'order ' || n)",
}
_USAGE = """
    INSERT INTO usage_usage
        (tenant_id, day, agent, client_id, tasks, completed, failed, bytes, canceled, rejected, input_tokens,
        output_tokens)
    SELECT task.tenant_id, CAST(task.created_at AS date), slug, '', count(*),
        count(*) FILTER (WHERE state LIKE '%COMPLETED'), count(*) FILTER (WHERE state LIKE '%FAILED'), sum(size),
        0, 0, 0, 0
    FROM tasks_task AS task JOIN agents_agent ON agents_agent.id = agent_id GROUP BY 1, 2, 3
"""
_ATTEMPTS = f"""
    INSERT INTO push_attempt (task_id, tenant_id, config_id, config_name, url, event_id, kind, first_event, last_event,
        piece, since, number, manual, at, duration_ms, status, error, outcome)
    SELECT {_VARIED["id"]}, id, 0, '', 'https://example.com/', n, 'artifact', 1, 1, 0, 0, 1, false, {_CREATED},
        9, 200, '', 'delivered'
    FROM tenants_tenant, generate_series({TASKS - ATTEMPTS + 1}, {TASKS}) AS n
"""


def _seed(ours: Installation) -> None:
    """Copies of the tasks that really ran, one for each agent, with the totals that the meter would have kept."""
    described = ours.sql("SELECT column_name FROM information_schema.columns WHERE table_name = 'tasks_task'")
    columns = [name for (name,) in described]
    ours.sql(f"""
        INSERT INTO tasks_task ({", ".join(columns)})
        SELECT {", ".join(_VARIED.get(name, name) for name in columns)}
        FROM generate_series(1, {TASKS}) AS n
        JOIN (SELECT *, row_number() OVER () - 1 AS turn FROM tasks_task) AS sample ON turn = n / 5 % {AGENTS}
    """)
    ours.sql("DELETE FROM usage_progress; INSERT INTO usage_progress (id, until) VALUES (1, now())")
    for statement in (_USAGE, _ATTEMPTS, "VACUUM ANALYZE"):
        ours.sql(statement)


def _timed_pages(ours: Installation, paths: list[str]) -> Iterator[tuple[str, list[float]]]:
    """The given pages, and one of each kind that their links lead to."""

    def kind(path: str) -> str:
        return re.sub(r"(?<=/)([0-9a-f-]{20,}|agent\d+|\d+)(?=/)|(?<==)[^&]*", "…", path)

    known = set(map(kind, paths))
    for path in paths:
        times = []
        for _ in range(5):
            started = time.perf_counter()
            response = ours.http.get(path)
            times.append(1000 * (time.perf_counter() - started))
            assert response.status_code == 200, (path, response.status_code)
        yield path, times
        for href in re.findall(r'<a [^>]*href="([^"#]+)"', response.text):
            linked = urljoin(path, unescape(href))
            if linked.startswith("/admin/") and ".csv" not in linked and kind(linked) not in known:
                known.add(kind(linked))
                paths.append(linked)


async def run(bench: Bench) -> None:
    with bench.ours() as ours:
        tenant = bench.tenant(ours)
        callers = [tenant.caller("tests.handlers.basic:echo", slug=f"agent{number}") for number in range(AGENTS)]
        for caller in callers:
            caller.send("sample")
        ours.workers[0].stop()
        _seed(ours)
        ours.start()
        long = tenant.caller("tests.handlers.basic:count").send("2000")["task"]["id"]
        stepped = tenant.caller("tests.handlers.console:expenses").send("sample")["task"]["id"]
        ours.http.get(ours.command("signin").strip())

        base = f"/admin/tenants/{tenant.slug}/"
        searches = [
            *("q=matches+nothing", "q=context-0000007", f"q={long}", "state=held", "agent=agent3&period=week"),
            *(f"state=TASK_STATE_{state}" for state in ("COMPLETED", "FAILED", "CANCELED")),
            f"client={callers[0].client['clientId']}&agent=agent1&state=TASK_STATE_FAILED",
        ]
        pages = ["", f"tasks/{long}/", f"tasks/{stepped}/", "tasks/00000000-0000-0000-0000-000000000007/context/"]
        paths = ["/admin/", *(base + page for page in pages), *(f"{base}tasks/?{query}" for query in searches)]
        timed = dict(_timed_pages(ours, paths))
        medians = {path: statistics.median(times) for path, times in timed.items()}
        for path in sorted(medians, key=medians.__getitem__, reverse=True)[:4]:
            bench.show(f"  {path.replace(base, '…/')[:58]}", medians[path], "ms")
        bench.show(f"slowest of {len(timed)} pages, median of five", max(medians.values()), "ms", at_most=GOAL_MS)
        bench.show("the middle page", statistics.median(medians.values()), "ms")
        bench.show("slowest single request, first visits included", max(map(max, timed.values())), "ms")
        started = time.perf_counter()
        assert ours.http.get(f"{base}tasks.csv").text.count("\r\n") == 5001
        bench.show("CSV of 5,000 tasks", 1000 * (time.perf_counter() - started), "ms")
