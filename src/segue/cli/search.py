"""Search every tool's conversations: titles, messages, tool input and tool output.

A result has all the words, in any order. Use "quotes" for a phrase, and a star for a prefix*. The first search
answers from the newest conversations that match, and the index is finished in the background.
"""

import argparse
from collections.abc import Iterator

from segue.cli import options
from segue.cli.columns import fits, fitted, wrapped
from segue.cli.move_hints import move_hints
from segue.cli.output import Result, progress
from segue.conversation.labels import flags, project, short_id, when
from segue.core.errors import SegueError
from segue.core.terminal import one_line
from segue.history.searching import Hit, Hits, search

EXAMPLES = {
    "segue search rate limiter": "Find conversations with both words",
    "segue search '\"connection refused\"' --here --since 2w": "Find a phrase in this workspace's last two weeks",
    "segue search timeout --file src/db.py --not flaky": "Narrow a search by a file, and leave a word out",
    "segue search --team flaky login test": "Search what your whole organization archived",
}
MAX_FAILURES_SHOWN = 3


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue search`."""
    parser.add_argument("query", metavar="QUERY", nargs="*", help="the words to look for")
    options.add_filters(parser)
    options.add_limit(parser, 20)
    options.add_dates(parser)
    parser.add_argument("--team", action="store_true", help="search your team's shared index instead of this machine")
    parser.add_argument("--wait", action="store_true", help="finish the index first, so that the ranking is final")


def run(args: argparse.Namespace) -> Result:
    """Search, and warn of conversations that could not be read."""
    if not args.query:
        raise SegueError("usage", "There is nothing to search for.", "Run segue search WORDS.")
    query = " ".join(args.query)
    if args.team:
        return _search_team(query, args)
    with progress("Indexing") as advance:
        found = search(
            query,
            **options.filters_in(args),
            limit=args.limit,
            wait=args.wait,
            quick=not args.json,
            progress=advance,
        )

    warnings = [f"Not searched in full: {failure.message}" for failure in found.failures[:MAX_FAILURES_SHOWN]]
    hidden = len(found.failures) - MAX_FAILURES_SHOWN
    if hidden > 0:
        warnings.append(f"{hidden} more could not be read. Run segue index to see them.")
    if not (found.hits or found.corrected):
        warnings += move_hints(args.cwd)
    if found.indexing:
        warnings.append("Still indexing, so better matches may exist. Add --wait for the final ranking.")
    data = _as_data(found)
    if found.corrected:
        notice = one_line(f"Nothing found for {query}. Showing the results for: {found.corrected.query}")
        return Result(data, [*wrapped(notice), "", *_lines(found.corrected.hits, args.dates)], warnings)
    return Result(data, _lines(found.hits, args.dates), warnings)


def _search_team(query: str, args: argparse.Namespace) -> Result:
    from segue.history.team.searching import search_team  # here, so that a local search does not wait for the import

    found = search_team(query, **options.filters_in(args), limit=args.limit)
    return Result(_as_data(found), _lines(found.hits, args.dates))


def _as_data(found: Hits) -> dict[str, object]:
    return {"hits": found.hits, "failures": found.failures, "indexing": found.indexing, "corrected": found.corrected}


def _lines(hits: list[Hit], dates: bool) -> Iterator[str]:
    """Yield each hit's title, its snippet and the command that shows it."""
    if not hits:
        yield "Nothing found."
    for hit in hits:
        facts = [hit.tool, when(hit.updated_at, dates), project(hit.workspace), f"score {hit.score:g}"]
        facts += [f"also {copy.tool} {short_id(copy.id)}" for copy in hit.copies]
        command = one_line(f"segue show {short_id(hit.id)} --at {hit.message}")
        yield fitted(one_line(flags(hit) + hit.title))
        yield from wrapped(f"  {hit.snippet}", margin="  ")
        details = f"({one_line(', '.join(facts))})"
        if fits(f"  {command}  {details}"):
            yield f"  {command}  {details}"
        else:  # the command is never broken, so that it can be copied
            yield f"  {command}"
            yield from wrapped(f"  {details}", margin="  ")
        yield ""
