"""Have one agent build a task in a separate worktree, and another agent review it.

If the builder reaches its usage limit, the next agent continues the work. The result is left on a branch of its own.
"""

import argparse

from segue.cli import run_report
from segue.cli.output import Result
from segue.work.running.start import run as start_run

EXAMPLES = {
    'segue run "Add CSV export of orders"': "Build, check and review a task",
    'segue run "Fix the rounding" --scope src/cart/ --with codex,claude --merge': (
        "Have Codex change only one folder, and merge the work if it passes"
    ),
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue run`."""
    parser.add_argument("prompt", metavar="PROMPT", help="the task, in quotes")
    parser.add_argument(
        "--scope", metavar="GLOB", action="append", default=[], help="files that the builder may change (repeatable)"
    )
    parser.add_argument("--no-review", action="store_true", help="skip the review")
    parser.add_argument("--merge", action="store_true", help="merge into your branch if the task passes")
    run_report.add_options(parser)


def run(args: argparse.Namespace) -> Result:
    """Run the task, showing its progress."""
    return run_report.followed(start_run, args, prompt=args.prompt, scope=args.scope, review=not args.no_review)
