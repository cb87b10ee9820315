"""Bring a project's conversations along after you have renamed or moved its folder.

Run this in the new folder. The conversations then belong to this workspace in Segue, and segue resume opens them here.
The tools' own files are not changed.
"""

import argparse
from collections.abc import Iterator

from segue.cli import options
from segue.cli.output import Result, table
from segue.conversation.labels import age, flags, short_id
from segue.core.wording import counted
from segue.history.moves.moved import ProjectMove, moved

EXAMPLES = {
    "segue moved ~/code/old-name": "Preview which conversations would come to this folder",
    "segue moved ~/code/old-name --apply": "Make those conversations this workspace's",
}
MAX_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue moved`."""
    parser.add_argument("old_path", metavar="OLD_PATH", help="the folder that this project was in")
    options.add_apply(parser)


def run(args: argparse.Namespace) -> Result:
    """Preview or record the move."""
    move = moved(args.old_path, apply=args.apply)
    unlisted = [f"{failure.tool} could not be listed in full: {failure.message}" for failure in move.failures]
    return Result(move, _lines(move), move.warnings + unlisted)


def _lines(move: ProjectMove) -> Iterator[str]:
    if not move.conversations:
        yield f"No conversation belongs to {move.old}. Run segue list --json to see each conversation's workspace."
        return
    shown = move.conversations[:MAX_SHOWN]
    yield from table([(short_id(row.id), row.tool, age(row.updated_at), flags(row) + row.title) for row in shown])
    if hidden := len(move.conversations) - len(shown):
        yield f"and {hidden} more"

    change = f"{counted(len(move.conversations), 'conversation')} from {move.old} to {move.new}"
    if move.applied:
        yield f"Moved {change}. To carry on: segue resume"
    else:
        yield f"Would move {change}. Add --apply to do so."
