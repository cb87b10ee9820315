"""Remove superseded copies from your tools, so that their own pickers stay short.

Segue first saves each copy in its data folder, where search and show --thread still find it. An original, a copy that
is open, and a copy with turns that no later copy has are never removed.
"""

import argparse
from collections.abc import Iterator

from segue.cli import options
from segue.cli.output import Result, table
from segue.conversation.labels import short_id
from segue.core.wording import counted
from segue.history.threads.prune import Pruning, prune

EXAMPLES = {
    "segue prune": "Preview which copies would be removed",
    "segue prune --here --apply": "Remove this workspace's superseded copies",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue prune`."""
    parser.add_argument("id", metavar="ID", nargs="?", help="only the thread of this conversation")
    parser.add_argument("--tool", metavar="TOOL", help="only the copies in this tool")
    parser.add_argument("--here", dest="cwd", action="store_const", const=".", help="only the current workspace")
    options.add_apply(parser)


def run(args: argparse.Namespace) -> Result:
    """Preview or remove the copies, and say why any must stay."""
    pruning = prune(args.id, tool=args.tool, cwd=args.cwd, apply=args.apply)
    warnings = [f"Kept {copy.tool} {short_id(copy.id)}: {copy.reason}" for copy in pruning.kept]
    return Result(pruning, _lines(pruning), warnings)


def _lines(pruning: Pruning) -> Iterator[str]:
    if not pruning.removed:
        yield "Nothing to prune."
        return
    yield from table([(short_id(copy.id), copy.tool, copy.title) for copy in pruning.removed])
    copies = counted(len(pruning.removed), "superseded copy", "superseded copies")
    if pruning.applied:
        yield f"Removed {copies}. Every turn is saved in {pruning.saved_in}"
    else:
        yield f"Would save and remove {copies}. Add --apply to do so."
