"""Decide whether a pull request may be merged, by its verdicts and its base branch's settings. Exits 1 unless it may.

With --apply, the result becomes the commit status segue/merge-check. It never merges.
"""

import argparse

from segue.cli import options
from segue.cli.output import Result
from segue.work.pulls.merge_check import merge_check


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pr", metavar="N", type=options.pull_number, required=True, help="the pull request")
    options.add_apply(parser)


def run(args: argparse.Namespace) -> Result:
    it = merge_check(args.pr, apply=args.apply)
    lines = [f"{it.state} at {it.head[:10]}: {it.reason}", *(f"  {name}: {its}" for name, its in it.reviewers.items())]
    lines.append("The commit status is set." if it.applied else "To set the commit status, add --apply.")
    return Result(it, lines, status=int(it.state != "success"))
