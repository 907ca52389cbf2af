import json
from datetime import UTC, datetime, timedelta
from typing import Any

from django import template
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.translation import gettext as _

from a2a_platform.console import parts, problems, wording

register = template.Library()
register.filter("translated", problems.translated)


@register.simple_tag(takes_context=True)
def to(context: Any, name: str, *arguments: Any) -> str:
    """The URL of a page of the tenant that is being visited."""
    return context["visit"].url(name, *arguments)


@register.simple_tag
def icon(name: str) -> str:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("console/icons.svg"), name
    )


@register.simple_tag(takes_context=True)
def link(context: Any, current: str, name: str, label: str, *arguments: Any, symbol: str = "") -> str:
    """An entry of a menu, which is marked if it is the `current` one."""
    return format_html(
        '<a href="{}" aria-current="{}">{}{}</a>',
        to(context, name, *arguments),
        "page" if current == name else "false",
        icon(symbol) if symbol else "",
        label,
    )


@register.inclusion_tag("console/parts/action.html", takes_context=True)
def action(context: Any, label: str, name: str, *arguments: Any, **options: str) -> dict[str, Any]:
    """A button that posts to a page. The options are `style`, `confirm` and `query`."""
    return {"label": label, "url": to(context, name, *arguments), **options}


@register.inclusion_tag("console/parts/copyable.html")
def copyable(text: str, *, block: bool = False) -> dict[str, Any]:
    return {"text": text, "is_block": block}


@register.simple_block_tag(takes_context=True)
def table(context: Any, content: str, rows: Any, *headings: str, figures: str = "", actions: bool = False) -> str:
    """The frame around a list's rows, with paging if they are a Page.

    `figures` numbers the columns that hold numbers, as in "3 4", and `actions` heads a last column of buttons.
    """
    paged = hasattr(rows, "rows")
    columns = [(heading, str(number) in figures.split()) for number, heading in enumerate(headings, 1) if heading]
    with context.push(rows=rows.rows if paged else rows, paged=paged, columns=columns, actions=actions, body=content):
        return context.template.engine.get_template("console/parts/table.html").render(context)


@register.filter
def when(moment: datetime | float | None, style: str = "relative") -> str:
    """In UTC, until the browser rewrites it for where it is: as "relative", "full" or "clock"."""
    if not moment:
        return "—"
    at = moment.astimezone(UTC) if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
    exact, plain = at.isoformat(timespec="milliseconds"), f"{at:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" data-style="{}">{}</time>', exact, style, plain)


@register.filter
def duration(length: timedelta | float | None) -> str:
    if length is None:
        return "—"
    seconds = max(length.total_seconds() if isinstance(length, timedelta) else length, 0)
    if seconds < 1:
        return _("%s ms") % round(seconds * 1000)
    units = [(86400, _("%s days")), (3600, _("%s h")), (60, _("%s min"))]
    size, pattern = next((unit for unit in units if seconds >= 2 * unit[0]), (1, _("%s s")))
    return pattern % f"{round(seconds / size, 1):g}"


@register.filter
def number(value: int | None) -> str:
    return "—" if value is None else f"{value:,}"


@register.filter
def pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


@register.filter
def inline(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


@register.filter
def badge(value: str) -> str:
    label, tone = wording.BADGES.get(value, (value, "neutral"))
    return format_html('<span class="badge {}">{}</span>', tone, label)


@register.filter
def word(value: str) -> str:
    return str(wording.BADGES.get(value, (value,))[0])


@register.inclusion_tag("console/parts/parts.html", takes_context=True)
def parts_of(context: Any, holder: dict[str, Any], task_id: str) -> dict[str, Any]:
    return parts.shown(holder.get("parts", []), to(context, "task_file", task_id))
