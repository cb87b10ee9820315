"""List the conversations of every tool and workspace, newest first.

A conversation and its copies are a thread, which has one row with the tools that it went through. With --all or
--json, each copy has a row of its own. A conversation that is only in the archive is tagged [archived].
"""

import argparse
from collections.abc import Iterator, Sequence

from segue.cli import options
from segue.cli.columns import fits, fitted, width_of
from segue.cli.move_hints import move_hints
from segue.cli.output import Result, progress, table
from segue.conversation.labels import flags, project, route, short_id, thread_flags, when
from segue.conversation.overview import Overview
from segue.core.terminal import one_line
from segue.history.listing import list_conversations

EXAMPLES = {
    "segue list --here": "List this workspace's conversations",
    "segue list --tool codex --since 2d": "List Codex's conversations of the last two days",
    "segue list --branch fix/cart --file src/cart.py": "List those that touched a file and were on a branch",
    "segue list --since 2026-04 --until 2026-04 --dates": "List April's conversations, with their dates",
}
MIN_TITLE_WIDTH = 30
NO_CONVERSATIONS = "No conversations. Run segue tools to see where Segue looks."
NO_MATCH = "No conversations match."


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue list`."""
    options.add_filters(parser)
    options.add_limit(parser, 50)
    options.add_dates(parser)
    parser.add_argument("--all", action="store_true", help="list every copy, not only one row for each thread")
    parser.add_argument("--subagents", action="store_true", help="include the conversations of sub-agents")
    parser.add_argument("--archived", action="store_true", help="with --json: include archived conversations")


def run(args: argparse.Namespace) -> Result:
    """List conversations, and warn of stores that could not be read."""
    by_thread = not (args.all or args.json)
    with progress("Reading") as advance:
        listing = list_conversations(
            **options.filters_in(args),
            progress=advance,
            limit=args.limit,
            subagents=args.subagents,
            threads=by_thread,
            archived=args.archived or not args.json,
        )
    warnings = [f"{failure.tool} could not be listed in full: {failure.message}" for failure in listing.failures]
    if not listing.conversations:
        warnings += move_hints(args.cwd)
        is_filtered = any(options.filters_in(args).values())
        return Result(listing, [NO_MATCH if is_filtered else NO_CONVERSATIONS], warnings)
    return Result(listing, _lines(listing.conversations, by_thread, args.dates), warnings)


def _lines(conversations: list[Overview], by_thread: bool, dates: bool) -> Iterator[str]:
    rows = [("ID", "TOOL", "DATE" if dates else "AGE", "WORKSPACE", "TITLE")]
    for about in conversations:
        if by_thread:
            tools = route(about.route)
            tags = thread_flags(about)
        else:
            tools = about.tool
            tags = flags(about) + ("[superseded] " if about.superseded else "")
        updated = when(about.updated_at, dates)
        rows.append((short_id(about.id), tools, updated, project(about.workspace), tags + about.title))
    if _leaves_room_for_titles(rows):
        yield from table(rows)
        return
    facts = table([row[:-1] for row in rows[1:]])
    for line, row in zip(facts, rows[1:], strict=True):
        yield line
        yield fitted(f"  {one_line(row[-1])}")


def _leaves_room_for_titles(rows: Sequence[Sequence[str]]) -> bool:
    """Say whether the titles can be the table's last column. If not, each title gets a line of its own."""
    widest_cells = [max(column, key=width_of) for column in zip(*rows, strict=True)]
    widest_cells[-1] = widest_cells[-1][:MIN_TITLE_WIDTH]
    return fits("  ".join(widest_cells))
