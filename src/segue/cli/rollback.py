"""Remove a copy that Segue made. Segue refuses to remove any other conversation."""

import argparse

from segue.cli import options
from segue.cli.output import Result
from segue.conversation.labels import short_id
from segue.history.rollback import rollback

EXAMPLES = {"segue rollback 7d41be09": "Remove the copy with this id"}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue rollback`."""
    options.add_id(parser)
    parser.add_argument("--force", action="store_true", help="remove the copy even if it has new turns, losing them")


def run(args: argparse.Namespace) -> Result:
    """Remove the copy."""
    removed = rollback(args.id, tool=args.tool, force=args.force)
    return Result(removed, [f"Removed the copy {short_id(removed.id)} from {removed.tool}."])
