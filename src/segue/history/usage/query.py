"""Ask the cache what was spent, and which limits were hit. Reports and charts group the answers as they need."""

import math
import os
import sqlite3
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.paths import Place
from segue.core.periods import parse_since, parse_until
from segue.history.moves.record import Moves
from segue.history.stores import Failure, chosen_tools
from segue.history.usage import cache

# Every time zone is a whole number of quarter hours from UTC, so a slice never spans two local days.
SLICE_SECONDS = 900
SAME_LIMIT_SECONDS = 1800  # refusals without a reset time that are this close together count as one limit

SLICES = f"""
    SELECT min(at), tool, conversation, parent, workspace, model, count(*),
        sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_tokens), sum(cost)
    FROM chosen CROSS JOIN requests USING (file)
    WHERE is_counted AND at >= :start AND at < :end
    GROUP BY file, model, CAST(at / {SLICE_SECONDS} AS INTEGER), cost IS NULL
"""
REFUSALS = """
    SELECT * FROM (
        SELECT at, resets_at, tool, conversation, workspace FROM chosen CROSS JOIN refusals USING (file)
        UNION ALL
        SELECT limit_at, limit_resets_at, tool, conversation, workspace FROM chosen
    )
    WHERE at >= :start AND at < :end ORDER BY at, resets_at IS NULL
"""


class Slice(NamedTuple):
    """The requests of one conversation to one model within a quarter of an hour. `cost` is None if unpriced."""

    at: float  # of the first request, in Unix seconds
    tool: str
    conversation: str
    parent: str | None  # for a sub-agent: the conversation that it worked for
    workspace: str | None
    model: str
    requests: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost: float | None


class LimitHit(NamedTuple):
    """A time when a tool hit a usage limit, and the conversation that met the limit first."""

    tool: str
    id: str
    at: datetime
    resets_at: datetime | None


class Spending(NamedTuple):
    """Everything that was spent in a period, the limits that were hit, and what could not be read."""

    slices: list[Slice]
    limits: list[LimitHit]
    failures: list[Failure]


def spending(
    *,
    tool: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    progress: cache.Progress | None = None,
) -> Spending:
    """Return what was spent, with each request counted once. The filters are those of `usage`."""
    period = {
        "start": parse_since(since).timestamp() if since is not None else 0,
        "end": parse_until(until).timestamp() if until is not None else math.inf,
    }
    if period["start"] >= period["end"]:
        raise SegueError("usage", f"The period from {since} until {until} is empty.", "Give the earlier time first.")
    wanted_tools = {chosen.name for chosen in chosen_tools(tool)}
    place = Place(cwd) if cwd is not None else None
    moves = Moves.load()

    def is_wanted(tool_name: str, conversation: str, recorded: str | None) -> bool:
        workspace = moves.workspace_of((tool_name, conversation), recorded)
        return tool_name in wanted_tools and (place is None or place.holds(workspace))

    def with_move(piece: Slice) -> Slice:
        relocation = moves.of((piece.tool, piece.conversation), piece.workspace)
        return piece._replace(workspace=relocation.workspace) if relocation else piece

    def question(connection: sqlite3.Connection) -> tuple[list[Slice], list[LimitHit]]:
        slices = map(Slice._make, connection.execute(SLICES, period))
        refusals = [
            LimitHit(tool_name, conversation, _time(at), _time(resets_at) if resets_at else None)
            for at, resets_at, tool_name, conversation, workspace in connection.execute(REFUSALS, period)
            if is_wanted(tool_name, conversation, workspace)
        ]
        wanted = [with_move(piece) for piece in slices if is_wanted(piece.tool, piece.conversation, piece.workspace)]
        return wanted, _distinct_limits(refusals)

    # Every store is read whatever the filter, because a request that two stores hold is counted in only one of them.
    failures: list[Failure] = []
    files = cache.files_of(chosen_tools(None), failures)
    slices, limits = cache.ask(files, question, failures, progress)
    return Spending(slices, limits, [failure for failure in failures if failure.tool in wanted_tools])


def _distinct_limits(refusals: Iterable[LimitHit]) -> list[LimitHit]:
    """Keep the first refusal of each limit. A person who tries again is refused again by the same limit."""
    limits = []
    limited_until: dict[str, float] = {}
    for refusal in refusals:
        at = refusal.at.timestamp()
        if at > limited_until.get(refusal.tool, 0):
            limits.append(refusal)
            reset = refusal.resets_at.timestamp() if refusal.resets_at else at + SAME_LIMIT_SECONDS
            limited_until[refusal.tool] = max(reset, at)
    return limits


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
