"""Bar charts, as the numbers that a template needs in order to draw an SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

# Of a column's width, the share that is left empty on each side.
_GAP = 0.17


class Series(NamedTuple):
    key: str
    label: Any
    tone: str


@dataclass
class Chart:
    """Lengths are percentages of the whole, as text."""

    title: Any
    series: Sequence[Series]
    columns: list[dict[str, Any]]
    scale: list[int]

    @property
    def empty(self) -> bool:
        return not any(column["blocks"] for column in self.columns)


def percent(part: float, whole: float) -> str:
    return f"{min(max(100 * part / whole, 0), 100) if whole else 0:.2f}%"


def bars(title: Any, series: Sequence[Series], rows: Sequence[tuple[str, Mapping[str, int]]]) -> Chart:
    """Each row is a column's label, and its count for each series."""
    top = _round_up(max((sum(counts.get(one.key, 0) for one in series) for _, counts in rows), default=0))
    columns = []
    for index, (label, counts) in enumerate(rows):
        blocks, reached = [], 0
        for one in series:
            if count := counts.get(one.key, 0):
                reached += count
                blocks.append(
                    {"of": one, "count": count, "y": percent(top - reached, top), "height": percent(count, top)}
                )
        places = {"slot_x": index, "slot_width": 1, "x": index + _GAP, "width": 1 - 2 * _GAP}
        columns.append(
            {"label": label, "blocks": blocks} | {name: percent(at, len(rows)) for name, at in places.items()}
        )
    return Chart(title, series, columns, [top, top // 2, 0])


def _round_up(highest: int) -> int:
    """To a round number that halves evenly."""
    step = 2 * 10 ** max(int(math.log10(max(highest / 2, 1))), 0)
    return max(math.ceil(highest / step), 1) * step
