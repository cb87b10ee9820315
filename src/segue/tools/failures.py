"""Tell from an error's words why a tool failed, and when its limit resets.

Words are the last resort. A tool's own error code, in its output or in its store, is always asked first.
"""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal

Failure = Literal["usage_limit", "authentication", "overflow", "crash"]

# Words that can only mean a limit: the allowance or the money has run out, or the provider is throttling.
LIMIT_WORDS = re.compile(
    r"""
      usage[ _-]?limit | hit\ your\ .{0,30}limit | limit\ reached\ .{0,3}resets
    | out\ of\ (credits|extra\ usage|budget) | spend\ (cap|limit) | credit\ (balance|limit)
    | ^429\b | rate[ _-]?limit | throttl(ed|ing) | too\ many\ tokens(,\ please\ wait|\ per\ day)
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Weaker signs, in the order in which they are tried.
SIGNS: dict[Failure, str] = {
    "overflow": r"context[ _](length|window)|prompt is too long|too many tokens|input token count",
    "usage_limit": r"\b(429|402)\b|too many requests|quota|billing",
    "authentication": (
        r"\b40[13]\b|unauthori[sz]ed|authenticat|api[ _-]?key|not (logged|signed) in|/login"
        r"|(sign|log) in again|(access|refresh) token"
    ),
}

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
# As in "try again at Dec 28th, 2026 7:50 AM" and "resets 5pm (Europe/Paris)".
CLOCK_TIME = rf"""(?ix)
    (?:try\ again|resets?) \s (?:at\s)?
    (?: (?P<month>{"|".join(MONTHS)})[a-z]* \s (?P<day>\d\d?)[a-z]*,? \s (?:(?P<year>\d{{4}}),?\s)? (?:at\s)? )?
    (?P<hour>\d\d?) (?::(?P<minute>\d\d))? \s? (?P<half>[ap])m\b
    (?: \s \((?P<zone>[\w/+-]{{1,60}})\) )?
"""
# As in "try again in 2 hours 5 minutes" and "Try again in ~40 min".
WAIT = r"(?i)(?:try again|resets?) in ~?((?:\d{1,6} ?(?:day|hour|min|sec)[a-z]*,? ?(?:and )?){1,4})"
WAIT_PART = r"(?i)(\d+) ?(day|hour|min|sec)"
SECONDS_IN = {"day": 86_400, "hour": 3600, "min": 60, "sec": 1}
ONE_MINUTE = timedelta(minutes=1)


def failure_in(error: str) -> Failure:
    """Classify an error by its words. `error` must be the tool's error, never the model's own words."""
    if LIMIT_WORDS.search(error):  # first, because Bedrock's "Too many tokens, please wait" is no overflow
        return "usage_limit"
    for failure, pattern in SIGNS.items():
        if re.search(pattern, error, re.IGNORECASE):
            return failure
    return "crash"


def reset_time_in(error: str, said_at: datetime | None) -> datetime | None:
    """Return the reset time that an error names, or None if it names none. A time without a zone is local."""
    if said_at is None:
        return None
    try:
        if wait := re.search(WAIT, error):
            seconds = sum(int(amount) * SECONDS_IN[unit.lower()] for amount, unit in re.findall(WAIT_PART, wait[1]))
            return said_at + timedelta(seconds=seconds)
        if clock := re.search(CLOCK_TIME, error):
            return _next_occurrence(clock, said_at)
    except (ValueError, LookupError, OverflowError, OSError):  # no such date, or no such zone
        pass
    return None


def _next_occurrence(clock: re.Match[str], said_at: datetime) -> datetime:
    """Return the first moment after `said_at` that fits a match of `CLOCK_TIME`."""
    zone = _zone(clock["zone"])
    # The wall clock has no zone, so that adding a day is right across a change to or from summer time.
    wall_clock = said_at.astimezone(zone).replace(tzinfo=None)
    hour = int(clock["hour"]) % 12
    if clock["half"].lower() == "p":
        hour += 12
    reset = wall_clock.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
    if clock["month"]:
        month = MONTHS.index(clock["month"].lower()) + 1
        reset = reset.replace(year=int(clock["year"] or reset.year), month=month, day=int(clock["day"]))

    if reset <= wall_clock < reset + ONE_MINUTE:  # the words leave out the seconds
        reset += ONE_MINUTE
    elif reset < wall_clock and not clock["month"]:
        reset += timedelta(days=1)
    elif reset < wall_clock and not clock["year"]:
        reset = reset.replace(year=reset.year + 1)
    return reset.replace(tzinfo=zone).astimezone(UTC)


def _zone(name: str | None) -> tzinfo | None:
    """Return the time zone with this name. None stands for local time."""
    if name is None:
        return None
    if name == "UTC":
        return UTC
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)
