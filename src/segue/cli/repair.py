"""Make a working copy of a conversation that its tool refuses to resume, and open the copy in that tool.

The copy pairs every call with a result, drops unsigned reasoning and invalid images, and fits the model's window. The
conversation itself is not changed. Anything after -- is passed to the tool.
"""

import argparse

from segue.cli import launching, options
from segue.cli.output import Result
from segue.history.carry import repair

EXAMPLES = {
    "segue repair": "Repair this workspace's newest conversation",
    "segue repair 3f2a91c0": "Repair a given conversation",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue repair`."""
    options.add_optional_id(parser)
    launching.add_launch_options(parser)


def run(args: argparse.Namespace) -> Result:
    """Make the copy. In a terminal, then replace this process with the tool."""
    copy = repair(args.id, tool=args.tool, prompt=args.prompt, flags=args.tool_flags)
    return launching.open_copy(copy, args)
