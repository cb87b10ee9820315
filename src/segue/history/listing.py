"""List conversations across all stores."""

import os
from datetime import datetime
from typing import NamedTuple

from segue.conversation.overview import Overview
from segue.core.errors import SegueError
from segue.history.index.catalog import Catalog
from segue.history.stores import Failure, chosen_tools
from segue.history.threads.rows import ThreadRows


class Listing(NamedTuple):
    """The conversations that were found, and the stores or files that could not be listed."""

    conversations: list[Overview]
    failures: list[Failure]


def list_conversations(
    *,
    tool: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    since: str | datetime | None = None,
    limit: int = 50,
    subagents: bool = False,
    threads: bool = False,
) -> Listing:
    """List saved conversations, newest first.

    `tool` and `cwd` narrow the list to one tool or one workspace. `since` is a time, or an age such as "2d".
    A `limit` of 0 means all. The conversations of sub-agents are left out unless `subagents` is set.
    With `threads`, each thread has one row: the member that the thread is now in.
    """
    end = checked_limit(limit)
    catalog = Catalog(chosen_tools(tool))
    keep = catalog.row_filter(cwd, since, subagents)
    thread_rows = ThreadRows(catalog)
    newest = thread_rows.newest_threads(keep, end) if threads else catalog.newest(keep, end)
    return Listing(conversations=[thread_rows.overview(row) for row in newest[:end]], failures=catalog.failures)


def checked_limit(limit: int) -> int | None:
    """Turn a limit into the end of a slice, so that 0 becomes None. A negative limit is a usage error."""
    if limit < 0:
        raise SegueError("usage", "The limit cannot be negative.", "Give 0 for all.")
    return limit or None
