"""Copy the conversation that this is called from, else this workspace's newest in another tool, and open it in T.

Without a terminal, the command that opens it is printed instead.
"""

import argparse
import sys

from segue.cli import options
from segue.cli.copy import describe, next_step
from segue.cli.output import Result, show
from segue.history.carry import carry
from segue.history.copying import Copy
from segue.history.resuming import resume
from segue.history.stores import find


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("to", metavar="T", help="the tool to carry on in")
    parser.add_argument("id", metavar="ID", nargs="?", help="this conversation instead")
    options.add_copy_options(parser)


def run(args: argparse.Namespace) -> Result:
    made = carry(args.to, args.id, tool=args.tool, cwd=args.cwd, scrub=args.scrub)
    return open_copy(made, has_terminal=not args.json and sys.stdin.isatty() and sys.stdout.isatty())


def open_copy(made: Copy, has_terminal: bool) -> Result:
    if has_terminal and made.resume_command:
        show(Result(made, describe(made), made.warnings), as_json=False)
        resume(find(made.id, made.tool), made.workspace)
    return Result(made, [*describe(made), next_step(made)], made.warnings)
