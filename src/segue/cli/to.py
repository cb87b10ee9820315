"""Continue a conversation in another tool.

By default, this uses the calling agent's conversation, or else this workspace's newest in another tool. Segue copies
the conversation and opens the tool. Without a terminal, it prints the command that opens the tool.
"""

import argparse
import sys

from segue.cli import options
from segue.cli.copy_report import copy_result, describe
from segue.cli.output import Result, can_prompt, show
from segue.history.carry import carry
from segue.history.resuming import resume
from segue.history.stores import find

EXAMPLES = {
    "segue to codex": "Continue this workspace's newest conversation in Codex",
    "segue to claude 3f2a91c0 --scrub": "Continue a given conversation in Claude Code, without its secrets",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue to`."""
    parser.add_argument("to", metavar="TOOL", help="the tool to continue in (segue tools lists them)")
    parser.add_argument("id", metavar="ID", nargs="?", help=options.ID_HELP)
    options.add_copy_options(parser)


def run(args: argparse.Namespace) -> Result:
    """Copy the conversation. In a terminal, then replace this process with the tool."""
    copy = carry(
        args.to, args.id, tool=args.tool, cwd=args.cwd, scrub=args.scrub, rules=args.rules, max_tokens=args.max_tokens
    )
    if can_prompt(args) and sys.stdout.isatty() and copy.resume_command:
        show(Result(copy, describe(copy), copy.warnings), as_json=False)
        resume(find(copy.id, copy.tool), copy.workspace, plan_mode=copy.plan_mode)
    return copy_result(copy)
