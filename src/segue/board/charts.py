"""Work out the shapes of the Usage page's charts. Sizes are percentages, so that a chart fits any width."""

import math
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from segue.history.usage.query import LimitHit, Slice
from segue.history.usage.report import UsageRow, grouped, local_day

MAX_DAYS = 366
MAX_DAY_LABELS = 6
GRID_LINES = 4
ROUND_STEPS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)

Measure = Callable[[UsageRow], float]


class Segment(NamedTuple):
    """One tool's part of a day's column. `top` is measured from the top of the chart."""

    tool: str
    value: float
    top: float
    height: float


class Column(NamedTuple):
    """One day: its tools, and the limits that were hit on it."""

    day: date
    left: float
    total: float
    segments: list[Segment]
    limits: list[LimitHit]
    has_label: bool


class DayChart(NamedTuple):
    """Columns of equal `width`, and the value and the place of each grid line."""

    columns: list[Column]
    width: float
    grid: list[tuple[float, float]]


def day_chart(slices: list[Slice], limits: list[LimitHit], measure: Measure, first_day: date | None) -> DayChart:
    """Stack each day's tools. The chart runs from `first_day` to today, or else over the last year of the slices."""
    slices_by_day: dict[date, list[Slice]] = {}
    for piece in slices:
        slices_by_day.setdefault(date.fromisoformat(local_day(piece)), []).append(piece)
    rows_by_day = {day: sorted(grouped(group, lambda piece: piece.tool)) for day, group in slices_by_day.items()}

    last_day = date.today() if first_day else max(rows_by_day)
    day_count = min((last_day - (first_day or min(rows_by_day))).days + 1, MAX_DAYS)
    days = [last_day - timedelta(days=back) for back in reversed(range(day_count))]
    totals = {day: sum(map(measure, rows_by_day.get(day, []))) for day in days}
    step = _round_step(max(totals.values()) / GRID_LINES)
    ceiling = step * GRID_LINES
    label_every = math.ceil(day_count / MAX_DAY_LABELS)

    columns = []
    for number, day in enumerate(days):
        segments = []
        top = 100.0
        for row in rows_by_day.get(day, []):
            height = 100 * measure(row) / ceiling
            top -= height
            segments.append(Segment(row.key, measure(row), round(top, 2), round(height, 2)))
        column = Column(
            day=day,
            left=100 * number / day_count,
            total=totals[day],
            segments=segments,
            limits=[limit for limit in limits if limit.at.astimezone().date() == day],
            has_label=number % label_every == label_every // 2,
        )
        columns.append(column)
    grid = [(step * line, 100 - 100 * line / GRID_LINES) for line in range(GRID_LINES + 1)]
    return DayChart(columns, width=100 / day_count, grid=grid)


def _round_step(least: float) -> float:
    """Return the smallest round number, such as 20 or 2.5, that is not below `least`."""
    if least <= 0:
        return 1
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in ROUND_STEPS if step * power >= least)
