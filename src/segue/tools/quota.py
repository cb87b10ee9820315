"""Describe how much of a tool's allowance is used, in the same terms for every tool."""

from datetime import datetime
from typing import NamedTuple

MINUTES_IN = {"d": 24 * 60, "h": 60}


class QuotaReading(NamedTuple):
    """How much of one window was used at `read_at`. `name` gives the window's length, as in "5h" or "7d opus"."""

    name: str
    used_percent: float
    resets_at: datetime | None
    read_at: datetime


def window_name(minutes: int) -> str:
    """Name a window by its length, as in "5h" or "7d"."""
    for unit, unit_minutes in MINUTES_IN.items():
        if minutes % unit_minutes == 0:
            return f"{minutes // unit_minutes}{unit}"
    return f"{minutes}m"
