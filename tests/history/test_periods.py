import time
from datetime import UTC, datetime

import pytest
import time_machine

from segue import SegueError
from segue.core.periods import parse_since, parse_until

NOW = datetime(2026, 5, 10, 15, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _now():
    with time_machine.travel(NOW, tick=False):
        yield


def local(*parts):
    return datetime(*parts).astimezone(UTC)


@pytest.mark.parametrize(
    ("typed", "start", "end"),
    [
        ("2026", (2026, 1, 1), (2027, 1, 1)),
        ("2026-04", (2026, 4, 1), (2026, 5, 1)),
        ("2025-12", (2025, 12, 1), (2026, 1, 1)),
        ("2026-4-3", (2026, 4, 3), (2026, 4, 4)),
        (" 2026/04/30 ", (2026, 4, 30), (2026, 5, 1)),
        ("2026-04-03 14:30", (2026, 4, 3, 14, 30), (2026, 4, 3, 14, 30)),
    ],
)
def test_a_date_covers_its_whole_period(typed, start, end):
    assert (parse_since(typed), parse_until(typed)) == (local(*start), local(*end))


def test_yesterday_ends_when_today_begins():
    assert parse_since("Yesterday") < parse_until("yesterday") == parse_since("today") <= NOW < parse_until("today")
    assert time.localtime(parse_since("today").timestamp())[3:6] == (0, 0, 0)


@pytest.mark.parametrize(
    ("typed", "hours"), [("90m", 1.5), ("12h", 12), ("2 days ago", 48), ("1.5d", 36), ("1mo", 720), ("1Y", 8760)]
)
def test_an_age_is_one_moment(typed, hours):
    assert parse_since(typed) == parse_until(typed)
    assert (NOW - parse_since(typed)).total_seconds() == hours * 3600


@pytest.mark.parametrize(
    "typed", ["", "soon", "03/04/2026", "2026-13", "2026-02-30", "5 parsecs", "9" * 30 + "y", "0000"]
)
def test_anything_else_is_refused(typed):
    with pytest.raises(SegueError, match="neither an age nor a date"):
        parse_until(typed)
