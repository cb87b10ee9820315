"""Have committed work reviewed by an agent that wrote none of it. Exits 1 unless the review passes.

With --pr, the verdict is saved, and --apply posts it as a comment, once for each head commit.
"""

import argparse
from collections.abc import Iterator

from segue.cli import options
from segue.cli.output import COMMIT_LENGTH, Result
from segue.core.errors import SegueError
from segue.work.checking.review import review
from segue.work.pulls.posting import PullReview, review_pull

EXAMPLES = {
    "segue review --built-by claude": "Review the current branch, which Claude Code wrote",
    "segue review --pr 13 --apply": "Review pull request 13, and post the verdict",
}
COMMENT_STATES = {"posted": "posted", "already": "posted earlier", "planned": "to post it, add --apply"}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue review`."""
    which = parser.add_mutually_exclusive_group()
    which.add_argument("ref", metavar="REF", nargs="?", help="the branch or commit to review (default: HEAD)")
    which.add_argument("--pr", metavar="NUMBER", type=options.pull_number, help="review this pull request's head")
    parser.add_argument("--base", metavar="REF", help="where the work will merge (default: your branch, or the trunk)")
    options.add_participants(parser, "who may review (default: the saved participants)")
    parser.add_argument(
        "--built-by", metavar="TOOL", action="append", default=[], help="a tool that wrote some of it (repeatable)"
    )
    parser.add_argument("--apply", action="store_true", help="with --pr: post the verdict")


def run(args: argparse.Namespace) -> Result:
    """Review a pull request, or a local branch or commit."""
    if args.pr and args.base:
        raise SegueError("usage", "A pull request has its own base.", "Leave out --base.")
    if args.apply and not args.pr:
        raise SegueError("usage", "--apply posts a verdict on a pull request.", "Add --pr, or leave out --apply.")
    return _review_pull(args) if args.pr else _review_commits(args)


def _review_commits(args: argparse.Namespace) -> Result:
    verdict = review(args.ref or "HEAD", base=args.base, participants=args.participants, built_by=args.built_by)
    outcome: str = verdict.verdict
    if not verdict.independent:
        outcome += " (not independent)"
    if verdict.advisory:
        outcome += " (advisory only)"
    commits = f"{verdict.base[:COMMIT_LENGTH]}..{verdict.commit[:COMMIT_LENGTH]}"
    lines = [f"{outcome}: {commits}, by {verdict.reviewer} {verdict.conversation or ''}"]
    if verdict.text():
        lines.append(verdict.text())
    has_passed = verdict.verdict == "pass" and not verdict.advisory
    return Result(verdict, lines, verdict.warnings, status=0 if has_passed else 1)


def _review_pull(args: argparse.Namespace) -> Result:
    pull = review_pull(args.pr, apply=args.apply, participants=args.participants, built_by=args.built_by)
    has_passed = pull.verdict == "pass" and any(verdict.counts for verdict in pull.verdicts)
    return Result(pull, _pull_lines(pull), pull.warnings, status=0 if has_passed else 1)


def _pull_lines(pull: PullReview) -> Iterator[str]:
    yield f"{pull.url} at {pull.head[:COMMIT_LENGTH]}"
    for verdict in pull.verdicts:
        weight = "" if verdict.counts else ", which does not count towards a merge"
        yield f"{verdict.verdict} by {verdict.reviewer}{weight} ({COMMENT_STATES[verdict.comment]})"
        if verdict.text:
            yield verdict.text
