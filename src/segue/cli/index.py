"""Show the state of the search index. The index keeps itself up to date, and is always safe to delete."""

import argparse

from segue.cli.output import Result, progress
from segue.conversation.labels import size
from segue.history.index import background
from segue.history.index.state import index_state

EXAMPLES = {
    "segue index": "See the index's size, and any conversations that could not be read",
    "segue index --wait": "Wait until every conversation is indexed",
    "segue index --rebuild": "Build the index again from the start",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue index`."""
    parser.add_argument("--wait", action="store_true", help="wait until every conversation is indexed")
    parser.add_argument("--rebuild", action="store_true", help="delete the index, and read every conversation again")


def run(args: argparse.Namespace) -> Result:
    """Report on the index, after finishing or rebuilding it if asked."""
    with progress("Indexing") as advance:
        state = index_state(rebuild=args.rebuild, wait=args.wait, progress=advance)
    lines = [f"{state.indexed} of {state.conversations} conversations are indexed: {size(state.size)} in {state.path}"]
    if state.pending and background.is_running():
        lines.append(f"The other {state.pending} are being indexed. Run segue index --wait to wait for them.")
    elif state.pending:
        lines.append(f"The next search reads the other {state.pending}.")
    return Result(state, lines, [f"{failure.tool}: {failure.message}" for failure in state.failures])
