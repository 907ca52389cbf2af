"""What the dashboards show. Each figure comes from the daily totals, or from a bounded number of the newest rows, so
it costs the same however many tasks there are.
"""

from bisect import bisect_right
from collections import Counter
from datetime import date, timedelta
from typing import Any

from django.db.models import Min, QuerySet, Sum
from django.db.models.functions import Now
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.translation import gettext as _

from a2a_platform.console import charts, wording
from a2a_platform.console.charts import Series
from a2a_platform.console.templatetags.console import duration, number
from a2a_platform.protocol.types import TaskState
from a2a_platform.tenants.models import Tenant
from tasks.models import Lease, RunState, Task
from tasks.push.models import Attempt, Outcome, owed
from tasks.usage import meter
from tasks.usage.models import Usage
from tasks.usage.standing import quota_use

DAYS = 14
SAMPLE = 2000
MOST_COUNTED = 10_000

_ENDINGS = {name: TaskState[name.upper()] for name in ("completed", "failed", "rejected", "canceled")}
_LATENCY_EDGES = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 120, 7200)


def summed(usage: QuerySet[Usage], *by: str) -> Any:
    """Rows with the most tasks first. A sum is named `n_…`, since Django keeps the column's own name."""
    sums = {f"n_{name}": Sum(name) for name in meter.COUNTS}
    groups: Any = usage.values(*by)
    return groups.annotate(**sums).order_by("-n_tasks", *by)


def counted(rows: QuerySet) -> str:
    count = rows.order_by()[: MOST_COUNTED + 1].count()
    return f"{number(MOST_COUNTED)}+" if count > MOST_COUNTED else number(count)


def _days() -> list[date]:
    today = timezone.now().date()
    return [today - timedelta(days=ago) for ago in reversed(range(DAYS))]


def _label(day: date) -> str:
    return f"{day.month}/{day.day}"


def volume(usage: QuerySet[Usage]) -> dict[str, Any]:
    days = _days()
    by_day: dict[date, Counter[str]] = {day: Counter() for day in days}
    for row in summed(usage.filter(day__range=(days[0], days[-1])), "day"):
        ended = {name: row[f"n_{name}"] for name in _ENDINGS}
        by_day[row["day"]].update(ended, unfinished=row["n_tasks"] - sum(ended.values()))
    series = [Series(name, *wording.STATES[state]) for name, state in _ENDINGS.items()]
    series.append(Series("unfinished", _("Unfinished"), "busy"))
    totals = sum(by_day.values(), Counter[str]())
    finished = totals.total() - totals["unfinished"]
    return {
        "chart": charts.bars(_("Tasks per day"), series, [(_label(day), by_day[day]) for day in days]),
        "total": totals.total(),
        "failed": totals["failed"],
        "completed_share": _share(totals["completed"], finished),
    }


def _share(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{1000 * part // whole / 10:g}%" if whole else "—"


def latency(tasks: QuerySet[Task]) -> dict[str, Any]:
    newest = tasks.order_by("-created_at").values_list("state", "created_at", "status_at")[:SAMPLE]
    lengths = sorted((end - start).total_seconds() for state, start, end in newest if state == TaskState.COMPLETED)
    buckets = Counter(bisect_right(_LATENCY_EDGES, length) for length in lengths)
    labels = [*(f"<{duration(edge)}" for edge in _LATENCY_EDGES), _("longer")]
    rows = [(label.replace(" ", ""), {"tasks": buckets[index]}) for index, label in enumerate(labels)]
    return {
        "chart": charts.bars(_("Time to complete"), [Series("tasks", _("Tasks"), "accent")], rows),
        **{f"p{rank}": lengths[(len(lengths) * rank - 1) // 100] if lengths else None for rank in (50, 95, 99)},
    }


def webhooks(tenant: Tenant) -> dict[str, Any]:
    newest = list(Attempt.objects.filter(tenant=tenant).order_by("-at").values_list("at", "outcome")[:SAMPLE])
    kinds = {Outcome.DELIVERED.value: "delivered", Outcome.RETRYING.value: "retrying"}
    now = timezone.now()
    # The bars widen until they cover the sample, or the last two weeks.
    covered = min((now - newest[-1][0]).total_seconds(), DAYS * 86400) if newest else 0
    width = next(seconds for seconds in (60, 600, 3600, 6 * 3600, 86400) if seconds * DAYS >= covered)
    slots: list[Counter[str]] = [Counter() for _slot in range(DAYS)]
    for at, outcome in newest:
        if (ago := max(int((now - at).total_seconds() // width), 0)) < DAYS:
            slots[ago][kinds.get(outcome, "failed")] += 1
    series = [
        Series("delivered", _("Delivered"), "good"),
        Series("retrying", _("To be retried"), "warn"),
        Series("failed", _("Given up"), "bad"),
    ]
    rows = [(f"-{duration(ago * width)}" if ago else _("now"), slots[ago]) for ago in reversed(range(DAYS))]
    totals = sum(slots, Counter[str]())
    return {
        "chart": charts.bars(_("Webhook calls"), series, rows),
        "delivered_share": _share(totals["delivered"], totals.total()),
        "failing": counted(owed().filter(tenant=tenant, failures__gt=0)),
    }


def quotas(tenant: Tenant) -> list[dict[str, Any]]:
    use = quota_use(tenant)
    rows = [
        (_("Queued and running tasks"), use["active_tasks"], tenant.max_active_tasks, number),
        (_("Tasks running at once"), use["running"], tenant.max_running, number),
        (_("Storage"), use["stored_bytes"], tenant.max_stored_bytes, filesizeformat),
    ]
    return [
        {
            "label": label,
            "used": shown(used),
            "limit": shown(limit) if limit else _("unlimited"),
            "width": charts.percent(used, limit or 0),
            "tone": "accent" if not limit or used < 0.8 * limit else "warn" if used < limit else "bad",
        }
        for label, used, limit, shown in rows
    ]


def installation() -> dict[str, Any]:
    oldest = Task.objects.filter(run_state=RunState.READY).aggregate(since=Min("wake_at"))["since"]
    recent = Usage.objects.filter(day__gte=_days()[0], tenant__deleted_at=None)
    return {
        "workers": list(Lease.objects.filter(expires_at__gt=Now()).order_by("host", "pid")),
        "queue_age": timezone.now() - oldest if oldest else None,
        "unfinished": {
            state.value: counted(Task.objects.filter(run_state=state)) for state in RunState if state != RunState.DONE
        },
        "busiest": summed(recent, "tenant__slug")[:10],
        "volume": volume(Usage.objects.all()),
    }
