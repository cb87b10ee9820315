"""List the conversations of every tool and workspace, newest first.

A conversation and its copies are a thread, which has one row with the tools that it went through. With --all or
--json, each copy has a row of its own. A conversation that is only in the archive is tagged [archived].
"""

import argparse
from collections.abc import Iterator

from segue.cli import options
from segue.cli.move_hints import move_hints
from segue.cli.output import Result, progress, table
from segue.conversation.labels import age, flags, project, route, short_id, thread_flags
from segue.conversation.overview import Overview
from segue.history.listing import list_conversations

EXAMPLES = {
    "segue list --here": "List this workspace's conversations",
    "segue list --tool codex --since 2d": "List Codex's conversations of the last two days",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue list`."""
    options.add_filters(parser)
    options.add_limit(parser, 50)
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
    return Result(listing, _lines(listing.conversations, by_thread), warnings)


def _lines(conversations: list[Overview], by_thread: bool) -> Iterator[str]:
    if not conversations:
        yield "No conversations. Run segue tools to see where Segue looks."
        return
    rows = [("ID", "TOOL", "AGE", "WORKSPACE", "TITLE")]
    for about in conversations:
        if by_thread:
            tools = route(about.route)
            tags = thread_flags(about)
        else:
            tools = about.tool
            tags = flags(about) + ("[superseded] " if about.superseded else "")
        rows.append((short_id(about.id), tools, age(about.updated_at), project(about.workspace), tags + about.title))
    yield from table(rows)
