"""Report how much of each tool's allowance is used. Only local files are read: no credential, and no vendor's API."""

from datetime import UTC, datetime
from typing import NamedTuple

from segue.history.stores import chosen_tools
from segue.history.usage.limits import current_limit
from segue.history.usage.readings import newest_of_each, saved_readings
from segue.tools.quota import QuotaReading
from segue.tools.tool import Tool


class QuotaWindow(NamedTuple):
    """The last reading of one window, such as "5h" or "7d".

    `used_percent` and `resets_at` are None once the window has reset, because the reading then says nothing.
    """

    name: str
    used_percent: float | None
    resets_at: datetime | None
    read_at: datetime
    age_seconds: int


class ToolQuota(NamedTuple):
    """One tool's windows, which are empty if unknown, and the end of any limit that the tool is under."""

    tool: str
    windows: list[QuotaWindow]
    limited_until: datetime | None
    is_guess: bool  # the tool gave no reset time, so `limited_until` is a guess


class Quota(NamedTuple):
    """The quota of each installed tool."""

    tools: list[ToolQuota]


def quota(tool: str | None = None) -> Quota:
    """Report each installed tool's quota and limit, or only those of `tool`."""
    reports = []
    for chosen in chosen_tools(tool):
        report = _quota_of(chosen)
        if chosen.is_installed() or report.windows or report.limited_until:
            reports.append(report)
    return Quota(reports)


def _quota_of(tool: Tool) -> ToolQuota:
    readings = saved_readings(tool)
    if tool.store.exists():
        readings += tool.meter.quota()
    limit = current_limit(tool.name)
    return ToolQuota(
        tool=tool.name,
        windows=[_window(reading) for reading in newest_of_each(readings)],
        limited_until=limit.until if limit else None,
        is_guess=limit.is_guess if limit else False,
    )


def _window(reading: QuotaReading) -> QuotaWindow:
    now = datetime.now(UTC)
    has_reset = reading.resets_at is not None and reading.resets_at <= now
    return QuotaWindow(
        name=reading.name,
        used_percent=None if has_reset else reading.used_percent,
        resets_at=None if has_reset else reading.resets_at,
        read_at=reading.read_at,
        age_seconds=max(round((now - reading.read_at).total_seconds()), 0),
    )
