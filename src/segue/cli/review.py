"""Get a verdict on committed work from a participant that wrote none of it. Exits 1 unless it passes.

With --pr, the verdict is kept, and --apply posts it as a comment, once for each head.
"""

import argparse
from collections.abc import Iterator

from segue.cli import options
from segue.cli.output import Result
from segue.core.errors import SegueError
from segue.work.checking.review import review_with_warnings
from segue.work.pulls.posting import PullReview, review_pull

COMMENTS = {"posted": "posted", "already": "posted earlier", "planned": "to post it, add --apply"}


def configure(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument("ref", metavar="REF", nargs="?", help="a branch or a commit (default: HEAD)")
    which.add_argument("--pr", metavar="N", type=options.pull_number, help="a pull request's head")
    parser.add_argument(
        "--base", metavar="REF", help="what REF is to be merged into (default: your branch, else the trunk)"
    )
    options.add_participants(parser, "who may review (default: the saved participants)")
    parser.add_argument("--built-by", metavar="T", action="append", default=[], help="a tool that wrote some of it")
    parser.add_argument("--apply", action="store_true", help="with --pr: post the verdict")


def run(args: argparse.Namespace) -> Result:
    if args.pr and args.base:
        raise SegueError("usage", "A pull request has its own base.", "Leave out --base.")
    if args.apply and not args.pr:
        raise SegueError("usage", "--apply posts a verdict on a pull request.", "Name one with --pr, or leave it out.")
    given = {"participants": args.participants, "built_by": args.built_by}
    if args.pr:
        pull = review_pull(args.pr, apply=args.apply, **given)
        has_passed = pull.verdict == "pass" and any(each.counts for each in pull.verdicts)
        return Result(pull, _lines(pull), pull.warnings, status=int(not has_passed))
    it, warnings = review_with_warnings(args.ref or "HEAD", base=args.base, **given)
    marks = " (not independent)" * (not it.independent) + " (advisory only)" * it.advisory
    heading = f"{it.verdict}{marks}: {it.base[:10]}..{it.commit[:10]}, by {it.reviewer} {it.conversation or ''}"
    data = it._asdict() | {"warnings": warnings}
    return Result(data, filter(None, [heading, it.text()]), warnings, status=int(it.verdict != "pass" or it.advisory))


def _lines(pull: PullReview) -> Iterator[str]:
    yield f"{pull.url} at {pull.head[:10]}"
    for each in pull.verdicts:
        weight = "" if each.counts else ", which does not count towards a merge"
        yield f"{each.verdict} by {each.reviewer}{weight} ({COMMENTS[each.comment]})"
        yield from filter(None, [each.text])
