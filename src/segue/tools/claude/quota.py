"""Read Claude Code's quota, which it tells its status line and its headless output, but stores only at a limit."""

import os
from datetime import UTC, datetime
from typing import Any

from segue.core.coerce import as_dict, as_number, as_text
from segue.core.times import parse_time
from segue.tools.quota import QuotaReading

WINDOW_NAMES = {"five_hour": "5h", "seven_day": "7d"}


def from_status_line(status: dict[str, Any]) -> list[QuotaReading]:
    """Return the readings in a status line's input. There are none before the first reply, or without a plan."""
    # An idle terminal keeps repeating the figures of its last reply, so they are as old as its conversation's file.
    try:
        read_at = datetime.fromtimestamp(os.stat(as_text(status.get("transcript_path"))).st_mtime, UTC)
    except (OSError, ValueError):
        read_at = datetime.now(UTC)

    readings = []
    for kind, fields in as_dict(status.get("rate_limits")).items():
        window = as_dict(fields)
        percent = as_number(window.get("used_percentage"))
        if percent is not None:
            readings.append(QuotaReading(_name(kind), percent, parse_time(window.get("resets_at")), read_at))
    return readings


def from_limit_info(info: dict[str, Any], read_at: datetime) -> list[QuotaReading]:
    """Return the readings in a headless run's `rate_limit_info`, or in a refused request's `quotaLimits`."""
    readings = {}
    for kind, fields in as_dict(info.get("unifiedWindows")).items():
        window = as_dict(fields)
        share = as_number(window.get("utilization"))
        if share is not None:
            percent = round(share * 100, 1)
            readings[kind] = QuotaReading(_name(kind), percent, parse_time(window.get("resetsAt")), read_at)

    used_up = as_text(info.get("rateLimitType"))
    if used_up and info.get("status") == "rejected":
        readings[used_up] = QuotaReading(_name(used_up), 100.0, parse_time(info.get("resetsAt")), read_at)
    return list(readings.values())


def _name(kind: str) -> str:
    """Turn Claude Code's name for a window into Segue's: `seven_day_opus` becomes `7d opus`."""
    for own_name, name in WINDOW_NAMES.items():
        kind = kind.replace(own_name, name)
    return kind.replace("_", " ")
