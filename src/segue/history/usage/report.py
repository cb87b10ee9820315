"""Add up tokens and cost by day, month, project, model, tool or thread."""

import os
from collections.abc import Callable
from datetime import date, datetime
from typing import Literal, NamedTuple, get_args

from segue.core.errors import SegueError
from segue.history.stores import Failure
from segue.history.usage.cache import Progress
from segue.history.usage.query import LimitHit, Slice, spending

Grouping = Literal["day", "month", "project", "model", "tool", "thread"]
GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)
UNKNOWN_PROJECT = "unknown"
COST_DECIMALS = 6


class UsageRow(NamedTuple):
    """The tokens and cost of one group of requests. `input_tokens` is without the cache.

    `cost` is in US dollars at API prices. It leaves out the `unpriced_models`, and is None if no model has a price.
    `title` is set for a thread, whose `key` is the id of its first conversation.
    """

    key: str
    requests: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost: float | None
    unpriced_models: list[str]
    title: str | None = None

    def tokens(self) -> int:
        """Return the tokens of all kinds together."""
        return self.input_tokens + self.output_tokens + self.cache_read_tokens + self.cache_write_tokens


class UsageReport(NamedTuple):
    """Usage in groups, its totals, and the limits that were hit. `failures` lists what could not be read."""

    by: Grouping
    rows: list[UsageRow]
    totals: UsageRow
    limits: list[LimitHit]
    failures: list[Failure]


def usage(
    by: Grouping = "day",
    *,
    tool: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    progress: Progress | None = None,
) -> UsageReport:
    """Add up the tokens and cost of every tool. Days and months are in order, and other groups dearest first.

    `tool` and `cwd` narrow the report to one tool or one workspace. `since` and `until` are times, local dates, or
    ages such as "7d". A date in `until` is included. `progress` is told how many of the changed files have been read.
    """
    if by not in GROUPINGS:
        raise SegueError("usage", f"Usage cannot be grouped by {by}.", f"Use one of: {', '.join(GROUPINGS)}.")
    spent = spending(tool=tool, cwd=cwd, since=since, until=until, progress=progress)

    if by == "thread":
        from segue.history.usage.by_thread import slices_by_thread

        threads = slices_by_thread(spent.slices)
        rows = [added_up(thread, slices)._replace(title=title) for thread, title, slices in threads]
    else:
        rows = grouped(spent.slices, KEYS[by])

    if by in ("day", "month"):
        rows.sort(key=lambda row: row.key)
    else:
        rows.sort(key=lambda row: (-(row.cost or 0), -row.tokens(), row.key))
    return UsageReport(by, rows, added_up("total", spent.slices), spent.limits, spent.failures)


def grouped(slices: list[Slice], key_of: Callable[[Slice], str]) -> list[UsageRow]:
    """Return one row for each key that `key_of` gives the slices."""
    groups: dict[str, list[Slice]] = {}
    for piece in slices:
        groups.setdefault(key_of(piece), []).append(piece)
    return [added_up(key, group) for key, group in groups.items()]


def added_up(key: str, slices: list[Slice]) -> UsageRow:
    """Add slices up into one row."""
    costs = [piece.cost for piece in slices if piece.cost is not None]
    unpriced_models = sorted({piece.model for piece in slices if piece.cost is None})
    return UsageRow(
        key=key,
        requests=sum(piece.requests for piece in slices),
        input_tokens=sum(piece.input_tokens for piece in slices),
        output_tokens=sum(piece.output_tokens for piece in slices),
        cache_read_tokens=sum(piece.cache_read_tokens for piece in slices),
        cache_write_tokens=sum(piece.cache_write_tokens for piece in slices),
        cost=None if unpriced_models and not costs else round(sum(costs, 0.0), COST_DECIMALS),
        unpriced_models=unpriced_models,
    )


def local_day(piece: Slice) -> str:
    """Return the local date of a slice, as in "2026-01-31"."""
    return date.fromtimestamp(piece.at).isoformat()


KEYS: dict[Grouping, Callable[[Slice], str]] = {
    "day": local_day,
    "month": lambda piece: local_day(piece).rpartition("-")[0],
    "project": lambda piece: piece.workspace or UNKNOWN_PROJECT,
    "model": lambda piece: piece.model,
    "tool": lambda piece: piece.tool,
}
