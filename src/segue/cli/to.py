"""Continue a conversation in another tool.

By default, this uses the calling agent's conversation, or else this workspace's newest in another tool. Segue copies
the conversation and opens the tool. Without a terminal, it prints the command that opens the tool. Anything after --
is passed to the tool.
"""

import argparse

from segue.cli import launching, options
from segue.cli.output import Result
from segue.history.carry import carry

EXAMPLES = {
    "segue to codex": "Continue this workspace's newest conversation in Codex",
    "segue to claude 3f2a91c0 --scrub": "Continue a given conversation in Claude Code, without its secrets",
    'segue to claude --prompt "Carry on" -- --model opus': "Send a first prompt, and give Claude Code a flag",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue to`."""
    parser.add_argument("to", metavar="TOOL", help="the tool to continue in (segue tools lists them)")
    parser.add_argument("id", metavar="ID", nargs="?", help=options.ID_HELP)
    options.add_copy_options(parser)
    launching.add_launch_options(parser)


def run(args: argparse.Namespace) -> Result:
    """Copy the conversation. In a terminal, then replace this process with the tool."""
    copy = carry(
        args.to,
        args.id,
        tool=args.tool,
        cwd=options.full_path(args.cwd),
        scrub=args.scrub,
        rules=args.rules,
        max_tokens=args.max_tokens,
        prompt=args.prompt,
        flags=args.tool_flags,
        choose=launching.asker(args),
    )
    return launching.open_copy(copy, args)
