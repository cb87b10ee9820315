"""Show the state of the search index. The index keeps itself up to date, and is always safe to delete."""

import argparse

from segue.cli.output import Result, progress
from segue.conversation.labels import size
from segue.history.index.state import index_state

EXAMPLES = {
    "segue index": "See the index's size, and any conversations that could not be read",
    "segue index --rebuild": "Build the index again from the start",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue index`."""
    parser.add_argument("--rebuild", action="store_true", help="delete the index, and read every conversation again")


def run(args: argparse.Namespace) -> Result:
    """Report on the index, after rebuilding it if asked."""
    with progress("Indexing") as advance:
        state = index_state(rebuild=args.rebuild, progress=advance)
    lines = [f"{state.indexed} of {state.conversations} conversations are indexed: {size(state.size)} in {state.path}"]
    if state.pending:
        lines.append(f"The next search reads the other {state.pending}.")
    return Result(state, lines, [f"{failure.tool}: {failure.message}" for failure in state.failures])
