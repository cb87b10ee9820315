"""Times, always with a zone."""

import re
from datetime import UTC, datetime, timedelta

from segue.core.errors import SegueError

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
AGE = r"(\d+(?:\.\d+)?) ?([smhdw])"

# As seconds, this would be the year 5138. So a larger number counts milliseconds.
MAX_SECONDS = 1e11


def parse_time(value: object) -> datetime | None:
    """Read a stored time: ISO 8601, or seconds or milliseconds since 1970. Returns None for anything else."""
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
            if time.tzinfo is None:
                time = time.replace(tzinfo=UTC)
            elif time.tzinfo is not UTC:
                time = time.astimezone(UTC)
            return time if time.year >= 1970 else None
        if isinstance(value, int | float) and value > 0:
            seconds = value / 1000 if value > MAX_SECONDS else value
            return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def iso(time: datetime) -> str:
    """Write a time as JavaScript does, and so most tools: `2026-01-31T09:30:00.000Z`."""
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def milliseconds(time: datetime) -> int:
    """Return the milliseconds since 1970."""
    return round(time.timestamp() * 1000)


def parse_since(since: str | datetime) -> datetime:
    """Return the moment meant by an age such as `2d`, or by a date in local time."""
    try:
        if isinstance(since, datetime):
            return since.astimezone(UTC)
        age = re.fullmatch(AGE, since.strip().lower())
        if age:
            amount, unit = age.groups()
            return datetime.now(UTC) - timedelta(seconds=float(amount) * UNITS[unit])
        return datetime.fromisoformat(since.strip()).astimezone(UTC)
    except (ValueError, OverflowError):
        hint = "Give an age such as 30m, 12h, 2d or 3w, or a date such as 2026-01-31."
        raise SegueError("usage", f"{since} is neither an age nor a date.", hint) from None
