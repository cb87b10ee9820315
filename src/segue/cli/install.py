"""Add Segue's hooks, skills and MCP server to your tools. Your own settings and comments are kept."""

import argparse

from segue.cli import options
from segue.cli.output import Result, table
from segue.commands.install import Installation, install

EXAMPLES = {
    "segue install": "Preview the changes for every installed tool",
    "segue install claude --project --apply": "Set up Claude Code in this repository, for the whole team",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue install`, which `segue uninstall` shares."""
    parser.add_argument("tools", metavar="TOOL", nargs="*", help="the tools (default: all that are installed)")
    parser.add_argument("--project", action="store_true", help="change this repository's settings instead of yours")
    options.add_apply(parser)


def run(args: argparse.Namespace) -> Result:
    """Install, or preview installing."""
    return installation_result(install(args.tools, project=args.project, apply=args.apply))


def installation_result(installation: Installation) -> Result:
    """List the files that an install or an uninstall changes."""
    if not installation.changes:
        ending = "Nothing to change."
    elif installation.applied:
        ending = "Done."
    else:
        ending = "Add --apply to do this."
    rows = [(change.tool, change.action, change.path) for change in installation.changes]
    return Result(installation, [*table(rows), ending, *installation.notes])
