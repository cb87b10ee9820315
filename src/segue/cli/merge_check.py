"""Check that a pull request has the reviews that its base branch's settings require. Exits 1 if it does not.

With --apply, the result becomes the commit status segue/merge-check. This command never merges.
"""

import argparse

from segue.cli import options
from segue.cli.output import COMMIT_LENGTH, Result
from segue.work.pulls.merge_check import merge_check

EXAMPLES = {"segue merge-check --pr 13 --apply": "Check pull request 13, and set its commit status"}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue merge-check`."""
    parser.add_argument("--pr", metavar="NUMBER", type=options.pull_number, required=True, help="the pull request")
    options.add_apply(parser)


def run(args: argparse.Namespace) -> Result:
    """Report the decision, and each reviewer's verdict."""
    check = merge_check(args.pr, apply=args.apply)
    lines = [f"{check.state} at {check.head[:COMMIT_LENGTH]}: {check.reason}"]
    lines += [f"  {reviewer}: {verdict}" for reviewer, verdict in check.reviewers.items()]
    lines += [f"  {service}: {verdict} (advice only)" for service, verdict in check.advice.items()]
    if check.applied:
        lines.append("The commit status is set.")
    else:
        lines.append(check.warning or "To set the commit status, add --apply.")
    return Result(check, lines, status=0 if check.state == "success" else 1)
