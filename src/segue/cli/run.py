"""Have one agent build a task in its own worktree, and another review it. At a usage limit, the next carries on."""

import argparse

from segue.cli import runs
from segue.cli.output import Result
from segue.work.running.start import run as start


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", help="what is to be done, in quotes")
    parser.add_argument(
        "--scope", metavar="GLOB", action="append", default=[], help="files that it may change (repeatable)"
    )
    parser.add_argument("--no-review", action="store_true", help="leave out the review")
    parser.add_argument("--merge", action="store_true", help="merge into your branch if it passes")
    runs.add_options(parser)


def run(args: argparse.Namespace) -> Result:
    return runs.followed(start, args, prompt=args.prompt, scope=args.scope, review=not args.no_review)
