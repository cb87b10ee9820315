"""Read a time as people type it after `--since` or `--until`: an age, a day, a month or a year."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from segue.core.errors import SegueError

DAY = 86_400
SECONDS_IN_UNIT = {
    ("s", "sec", "secs", "second", "seconds"): 1,
    ("m", "min", "mins", "minute", "minutes"): 60,
    ("h", "hr", "hrs", "hour", "hours"): 3600,
    ("d", "day", "days"): DAY,
    ("w", "week", "weeks"): 7 * DAY,
    ("mo", "month", "months"): 30 * DAY,
    ("y", "year", "years"): 365 * DAY,
}
DAYS_AGO = {"today": 0, "yesterday": 1}

AGE = r"(?P<amount>\d+(?:\.\d+)?) ?(?P<unit>[a-z]+)(?: ago)?"
# The year comes first. In 03/04/2026, nothing says which number is the month.
CALENDAR_DATE = r"(?P<year>\d{4})(?:[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?)?"


class Period(NamedTuple):
    """The time from `start` up to, but not including, `end`. For an age or an exact time, the two are equal."""

    start: datetime
    end: datetime


def parse_since(since: str | datetime) -> datetime:
    """Return the first moment of the period that was typed. Raises `usage`."""
    return _parse(since).start


def parse_until(until: str | datetime) -> datetime:
    """Return the moment at which the period that was typed ends, so that `2026-04` includes April. Raises `usage`."""
    return _parse(until).end


def _parse(typed: str | datetime) -> Period:
    try:
        period = _moment(typed) if isinstance(typed, datetime) else _period(typed.strip())
        return Period(start=period.start.astimezone(UTC), end=period.end.astimezone(UTC))
    except (ValueError, OverflowError, OSError):  # Windows raises OSError for a local time before 1970
        hint = "Give an age such as 12h, 2d, 3w or 1mo, a date such as 2026-01-31 or 2026-01, today or yesterday."
        raise SegueError("usage", f"{typed} is neither an age nor a date.", hint) from None


def _period(text: str) -> Period:
    """Read a period. A date without a zone is in local time."""
    words = text.lower()
    if words in DAYS_AGO:
        return _whole_day(date.today() - timedelta(days=DAYS_AGO[words]))
    if age := re.fullmatch(AGE, words):
        seconds = float(age["amount"]) * _seconds_in(age["unit"])
        return _moment(datetime.now(UTC) - timedelta(seconds=seconds))
    if calendar := re.fullmatch(CALENDAR_DATE, words):
        return _calendar_period(calendar)
    return _moment(datetime.fromisoformat(text))


def _calendar_period(calendar: re.Match[str]) -> Period:
    year = int(calendar["year"])
    if not calendar["month"]:
        return Period(start=datetime(year, 1, 1), end=datetime(year + 1, 1, 1))
    month = int(calendar["month"])
    if not calendar["day"]:
        next_month = datetime(year + 1, 1, 1) if month == 12 else datetime(year, month + 1, 1)
        return Period(start=datetime(year, month, 1), end=next_month)
    return _whole_day(date(year, month, int(calendar["day"])))


def _whole_day(day: date) -> Period:
    midnight = datetime.combine(day, time.min)
    return Period(start=midnight, end=midnight + timedelta(days=1))


def _moment(moment: datetime) -> Period:
    return Period(start=moment, end=moment)


def _seconds_in(unit: str) -> int:
    for names, seconds in SECONDS_IN_UNIT.items():
        if unit in names:
            return seconds
    raise ValueError(unit)
