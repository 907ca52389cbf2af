"""Leasing configs, reading their events and recording what happened, many configs to a statement."""

import secrets
import time
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection

from a2a_platform.db import sql
from a2a_platform.db.batch import Batcher
from tasks import models as tasks
from tasks.lifecycle import log
from tasks.push.bodies import MAX_BYTES
from tasks.push.models import Attempt, PushConfig

# Longer than a wait for a turn and a call together, and short enough for a takeover within 20 s.
LEASE_SECONDS = 15
CLAIM_SIZE = 256
PAGE_BYTES = 2 * MAX_BYTES
_HORIZON_EVENTS = 1000

_POSTGRES = connection.vendor == "postgresql"
# Leases go by the database's clock, since the workers' may differ.
NOW = "date_part('epoch', statement_timestamp())" if _POSTGRES else "((julianday('now') - 2440587.5) * 86400)"
_SKIP_LOCKED = f"{sql.FOR_UPDATE} SKIP LOCKED" if _POSTGRES else ""
_LEAST = "least" if _POSTGRES else "min"


@dataclass(slots=True)
class Leased:
    """A config's row as a worker holds it, and then what its calls need of the task."""

    id: int
    tenant_id: int
    name: str
    url: str
    scheme: str
    # Still sealed.
    secrets: str | None
    version: str
    states_only: bool
    lane: int
    cursor: int
    piece: int
    horizon: int
    failures: int
    since: int
    lease: int
    user_id: int | None

    task_id: str
    agent_id: int
    context_id: str
    created_at: datetime | str
    owner: str
    client_id: int | None
    # Left out unless it holds a traceparent, since it can be large.
    request: str | None


_CONFIG_COLUMNS = [field.name for field in fields(Leased)][:16]
_READ = f"""
    SELECT {", ".join(f'config."{name}"' for name in _CONFIG_COLUMNS)},
        CAST(task.id AS TEXT), task.agent_id, task.context_id, task.created_at, task.owner, task.client_id,
        CASE WHEN %(traced)s THEN task.request END
    FROM {{}} AS config LEFT JOIN tasks_task AS task ON task.id = config.task_id
"""
_LEASE = f"""
    UPDATE push_pushconfig SET lease = %(lease)s, due = {NOW} + {LEASE_SECONDS}, since = coalesce(since, %(now)s),
        horizon = CASE WHEN "cursor" < horizon THEN horizon ELSE {_LEAST}(head, "cursor" + {_HORIZON_EVENTS}) END
    WHERE id {"= ANY(ARRAY" if _POSTGRES else "IN "}(
        SELECT id FROM push_pushconfig WHERE "cursor" < head AND due <= {NOW}
            AND lane NOT IN (SELECT lane FROM {sql.rows("lanes", PushConfig, ["lane"])})
            AND tenant_id NOT IN (SELECT tenant_id FROM {sql.rows("tenants", PushConfig, ["tenant_id"])})
        ORDER BY due LIMIT %(limit)s {_SKIP_LOCKED}
    ){")" if _POSTGRES else ""}
    RETURNING *
"""
_ANY_DUE = f'SELECT 1 FROM push_pushconfig WHERE "cursor" < head AND due <= {NOW} LIMIT 1'


class Wish(NamedTuple):
    """How many configs a worker can take, and the lanes and tenants that it has enough of."""

    limit: int
    lanes: list[int]
    tenants: list[int]
    traced: bool


def _claim(wish: Wish) -> list[Leased]:
    parameters = {
        "lease": secrets.randbits(62) + 1,
        "now": int(time.time()),
        "limit": wish.limit,
        "lanes": [{"lane": lane} for lane in wish.lanes],
        "tenants": [{"tenant_id": tenant} for tenant in wish.tenants],
        "traced": wish.traced,
    }
    if _POSTGRES:
        rows = sql.guarded(_LEASE, [_READ.format("won")], **parameters)
    else:
        # SQLite has one writer, so an idle poll must not ask to be it.
        won = _READ.format("push_pushconfig") + "WHERE config.id IN (SELECT id FROM won)"
        rows = sql.guarded(_LEASE, [won], **parameters) if sql.fetch(_ANY_DUE) else []
    return [Leased(*row) for row in rows]


def _claim_each(wishes: list[Wish]) -> list[list[Leased]]:
    return [_claim(wish) for wish in wishes]


def borrow(config_id: int) -> int | None:
    """Lease a config for a call that is made by hand, unless one is in flight."""
    lease = secrets.randbits(62) + 1
    taken = sql.fetch(
        f"""UPDATE push_pushconfig SET lease = %(lease)s,
                due = CASE WHEN due > {NOW} + {LEASE_SECONDS} THEN due ELSE {NOW} + {LEASE_SECONDS} END
            WHERE id = %(id)s AND (lease = 0 OR due <= {NOW}) RETURNING id""",
        id=config_id,
        lease=lease,
    )
    return lease if taken else None


def look_up(config_id: int) -> Leased | None:
    """The same columns, with no lease taken."""
    rows = sql.fetch(_READ.format("push_pushconfig") + "WHERE config.id = %(id)s", id=config_id, traced=True)
    return Leased(*rows[0]) if rows else None


class Range(NamedTuple):
    task_id: str
    after: int
    until: int
    states_only: bool


_RANGES = sql.rows("ranges", PushConfig, ["id", "task_id", "cursor", "horizon", "states_only"])
# The sizes are summed without loading the bodies, so a page of large events stays small.
_EVENTS = f"""
    SELECT id, seq, kind, body FROM (
        SELECT new.id, seq, kind, body, sum({sql.byte_length("body")})
            OVER (PARTITION BY new.id ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before
        FROM {_RANGES} CROSS JOIN {"LATERAL" if _POSTGRES else ""} {{}}
    ) AS events WHERE coalesce(before, 0) < {PAGE_BYTES} ORDER BY id, seq
"""
_IN_RANGE = f"""
    {tasks.Event._meta.db_table} AS event WHERE event.task_id = new.task_id AND seq > new."cursor"
        AND seq <= new.horizon AND NOT (new.states_only AND kind = '{log.ARTIFACT}')
"""
# OFFSET 0 makes PostgreSQL look up each range by index, however small the table was when it planned.
_EVENTS = _EVENTS.format(f"(SELECT seq, kind, body FROM {_IN_RANGE} OFFSET 0) AS event" if _POSTGRES else _IN_RANGE)


def read_pages(ranges: list[Range]) -> list[list[log.Event]]:
    """For each range, its first events, which end once they pass PAGE_BYTES."""
    wanted = [
        {"id": index, "task_id": task_id, "cursor": after, "horizon": until, "states_only": states_only}
        for index, (task_id, after, until, states_only) in enumerate(ranges)
    ]
    pages: list[list[log.Event]] = [[] for _ in ranges]
    for index, seq, kind, body in sql.fetch(_EVENTS, ranges=wanted):
        pages[index].append(log.Event(seq, kind, body, ""))
    return pages


class Progress(NamedTuple):
    """With a `delay` the config is let go for that many seconds; without, it is kept for as long as calls are owed."""

    config: Leased
    delay: float | None
    attempt: dict[str, Any] | None


ATTEMPT_COLUMNS = [field.attname for field in Attempt._meta.concrete_fields if not field.primary_key]
_PROGRESS = sql.rows("progress", PushConfig, ["id", "lease", "cursor", "piece", "failures", "since", "due"])
_KEPT = 'new.due IS NULL AND head > new."cursor"'
_IDS = f"SELECT id FROM {sql.rows('ids', PushConfig, ['id'])}"
if _POSTGRES:
    # The funnel locks these rows in the same order.
    _IDS = f"SELECT id FROM push_pushconfig WHERE id = ANY(ARRAY({_IDS})) ORDER BY id {sql.FOR_UPDATE}"
_ADVANCE = f"""
    UPDATE push_pushconfig SET "cursor" = new."cursor", piece = new.piece, failures = new.failures,
        since = CASE WHEN head > new."cursor" THEN new.since END,
        lease = CASE WHEN {_KEPT} THEN new.lease ELSE 0 END,
        due = {NOW} + CASE WHEN {_KEPT} THEN {LEASE_SECONDS} ELSE coalesce(new.due, 0) END,
        horizon = CASE WHEN {_KEPT} AND new."cursor" >= horizon
            THEN {_LEAST}(head, new."cursor" + {_HORIZON_EVENTS}) ELSE horizon END
    FROM {_PROGRESS}
    WHERE push_pushconfig.id = new.id AND push_pushconfig.lease = new.lease
        AND push_pushconfig.id {f"= ANY(ARRAY({_IDS}))" if _POSTGRES else f"IN ({_IDS})"}
    RETURNING push_pushconfig.id, push_pushconfig.lease, horizon
"""
_RECORD = [
    sql.insert("attempts", Attempt, ATTEMPT_COLUMNS, "new.config_id IN (SELECT id FROM won)"),
    f"SELECT id, lease, horizon FROM {'won' if _POSTGRES else 'push_pushconfig WHERE id IN (SELECT id FROM won)'}",
]


def _record(batch: list[Progress]) -> list[int | None]:
    """For each, the horizon if the config is still held."""
    rows = sql.guarded(
        _ADVANCE,
        _RECORD,
        ids=[{"id": config.id} for config, _, _ in batch],
        progress=[
            {
                "id": config.id,
                "lease": config.lease,
                "cursor": config.cursor,
                "piece": config.piece,
                "failures": config.failures,
                "since": config.since,
                "due": delay,
            }
            for config, delay, _ in batch
        ],
        attempts=[attempt for _, _, attempt in batch if attempt],
    )
    horizons = {(pk, lease): horizon for pk, lease, horizon in rows}
    return [horizons.get((config.id, config.lease)) for config, _, _ in batch]


claim: Batcher[Wish, list[Leased]] = Batcher.hot(_claim_each)
read_page: Batcher[Range, list[log.Event]] = Batcher.hot(read_pages)
record: Batcher[Progress, int | None] = Batcher.hot(_record)
