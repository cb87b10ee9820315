"""Have one agent build a task in a separate worktree, and another agent review it.

If the builder reaches its usage limit, the next agent continues the work. The result is left on a branch of its own.
"""

import argparse

from segue.cli import options, run_report
from segue.cli.output import Result
from segue.work.running.start import run as start_run

EXAMPLES = {
    'segue run "Add CSV export of orders"': "Build, check and review a task",
    'segue run "Fix the rounding" --scope src/cart/ --with codex,claude --merge': (
        "Have Codex change only one folder, and merge the work if it passes"
    ),
    'segue run "Add CSV export of orders" --pr --draft': "Send the work as a draft pull request",
    "segue run --fix-pr 13": "Fix what the reviewers and CI found in pull request 13",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue run`."""
    parser.add_argument(
        "prompt", metavar="PROMPT", nargs="?", default="", help="the task, in quotes (optional with --fix-pr)"
    )
    parser.add_argument(
        "--scope", metavar="GLOB", action="append", default=[], help="files that the builder may change (repeatable)"
    )
    parser.add_argument("--no-review", action="store_true", help="skip the review")
    parser.add_argument("--merge", action="store_true", help="merge into your branch if the task passes")
    parser.add_argument("--pr", action="store_true", help="open a pull request if the task passes")
    parser.add_argument(
        "--fix-pr",
        metavar="NUMBER",
        type=options.pull_number,
        help="fix a pull request's review comments and CI, and push",
    )
    options.add_pull_options(parser)
    run_report.add_options(parser)


def run(args: argparse.Namespace) -> Result:
    """Run the task, showing its progress."""
    return run_report.followed(
        start_run,
        args,
        prompt=args.prompt,
        scope=args.scope,
        review=not args.no_review,
        pr=args.pr,
        fix_pr=args.fix_pr,
        title=args.title,
        draft=args.draft,
        base=args.base,
    )
