"""List conversations across all stores."""

import os
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from segue.conversation.overview import Overview
from segue.history.archive.store import Archive
from segue.history.filters import checked_filters, checked_limit
from segue.history.index.catalog import Catalog, RowFilter
from segue.history.narrowing import narrowed, without_words
from segue.history.stores import Failure, chosen_tools
from segue.history.threads.rows import ThreadRows
from segue.tools.registry import tool_named
from segue.tools.tool import Tool


class Listing(NamedTuple):
    """The conversations that were found, and the stores or files that could not be listed."""

    conversations: list[Overview]
    failures: list[Failure]


def list_conversations(
    *,
    tool: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    branch: str | None = None,
    file: str | os.PathLike[str] | None = None,
    model: str | None = None,
    without: Sequence[str] = (),
    limit: int = 50,
    subagents: bool = False,
    threads: bool = False,
    archived: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Listing:
    """List saved conversations, newest first.

    `tool` and `cwd` narrow the list to one tool or one workspace. `since` and `until` bound the time of the last
    message. Each is a time, an age such as "2d", or a date such as "2026-04". `branch` is a git branch that the
    conversation was on, `file` is a file or folder that it read or edited, and `model` is part of a model's name.
    `without` has words that the conversation must not contain. The last four read conversations the first time that
    they are used, and call `progress(done, total)` meanwhile.

    A `limit` of 0 means all. The conversations of sub-agents are left out unless `subagents` is set.
    With `threads`, each thread has one row: the member that the thread is now in.
    With `archived`, also list the conversations that are only in the archive.
    """
    end = checked_limit(limit)
    filters = checked_filters(since=since, until=until, branch=branch, file=file, model=model)
    catalog = Catalog(_tools_and_archive(tool) if archived else chosen_tools(tool))
    keep = catalog.row_filter(cwd, filters.since, subagents)
    if archived and tool is not None:  # the archive has conversations of every tool
        keep = _only_tool(tool_named(tool).name, keep, catalog)
    keep = without_words(keep, without, progress)
    keep = narrowed(keep, catalog, filters, progress)
    thread_rows = ThreadRows(catalog)
    newest = thread_rows.newest_threads(keep, end) if threads else catalog.newest(keep, end)
    return Listing(conversations=[thread_rows.overview(row) for row in newest[:end]], failures=catalog.failures)


def _tools_and_archive(name: str | None) -> list[Tool]:
    """Return the tools to list, and then the archive. With an archive, the named tool need not be installed."""
    archive = Archive()
    if not archive.store.exists():
        return chosen_tools(name)
    if name is None:
        return [*chosen_tools(None), archive]
    named = tool_named(name)
    return [named, *named.profiles, archive]  # a conversation that a profile still has is not only in the archive


def _only_tool(name: str, keep: RowFilter, catalog: Catalog) -> RowFilter:
    """Narrow the filter `keep` to the conversations that ran in one tool."""
    return lambda rows: [row for row in keep(rows) if catalog.found[row.key].ref.tool == name]
