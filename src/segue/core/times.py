"""Times, always with a zone."""

from datetime import UTC, datetime

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}

# As seconds, this would be the year 5138. So a larger number counts milliseconds.
MAX_SECONDS = 1e11

# Outside these limits, some system cannot convert a time to the local zone. Windows stops in the year 3001.
EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
LATEST = datetime(3000, 1, 1, tzinfo=UTC)


def parse_time(value: object) -> datetime | None:
    """Read a stored time: ISO 8601, or seconds or milliseconds since 1970. Returns None for anything else.

    A time before 1970 or after 2999 counts as no time.
    """
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
            if time.tzinfo is None:
                time = time.replace(tzinfo=UTC)
            elif time.tzinfo is not UTC:
                time = time.astimezone(UTC)
            return plausible(time)
        if isinstance(value, int | float) and value > 0:
            seconds = value / 1000 if value > MAX_SECONDS else value
            return plausible(datetime.fromtimestamp(seconds, UTC))
    except (ValueError, OverflowError, OSError):
        pass
    return None


def plausible(time: datetime | None) -> datetime | None:
    """Return a time if every system can show it, or else None. A time without a zone is taken as UTC."""
    if time is None:
        return None
    if time.tzinfo is None:
        time = time.replace(tzinfo=UTC)
    return time if EARLIEST <= time < LATEST else None


def file_time(seconds: float) -> datetime:
    """Convert a file's or a row's time, in seconds since 1970. An impossible time becomes the start of 1970."""
    is_possible = 0 <= seconds < LATEST.timestamp()
    return datetime.fromtimestamp(seconds, UTC) if is_possible else EARLIEST


def iso(time: datetime) -> str:
    """Write a time as JavaScript does, and so most tools: `2026-01-31T09:30:00.000Z`."""
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def milliseconds(time: datetime) -> int:
    """Return the milliseconds since 1970."""
    return round(time.timestamp() * 1000)
