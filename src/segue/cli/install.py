"""Add Segue's hooks, skills and MCP server to your tools. Your own settings and comments are kept."""

import argparse
import sys

from segue.cli import options
from segue.cli.archive_auto import state_lines
from segue.cli.output import Result, can_prompt, show, table
from segue.commands.install import Installation, install
from segue.history.archive.auto.control import archive_auto_on
from segue.history.archive.auto.trigger import is_on

EXAMPLES = {
    "segue install": "Preview the changes for every installed tool",
    "segue install claude --project --apply": "Set up Claude Code in this repository, for the whole team",
}
WHY_ARCHIVE = "Some tools delete conversations after 30 days."


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue install`, which `segue uninstall` shares."""
    parser.add_argument("tools", metavar="TOOL", nargs="*", help="the tools (default: all that are installed)")
    parser.add_argument("--project", action="store_true", help="change this repository's settings instead of yours")
    options.add_apply(parser)


def run(args: argparse.Namespace) -> Result:
    """Install, or preview installing. Then offer automatic archiving, if it is off."""
    result = installation_result(install(args.tools, project=args.project, apply=args.apply))
    if is_on():
        return result
    if not (args.apply and can_prompt(args) and sys.stdout.isatty()):
        return result._replace(lines=[*result.lines, f"{WHY_ARCHIVE} To keep them, run: segue archive auto on"])
    show(result, as_json=False)
    return Result(result.data, _offer_archiving())


def _offer_archiving() -> list[str]:
    """Ask whether to turn automatic archiving on, and return the lines that say what happened."""
    print(f"{WHY_ARCHIVE} Archive them automatically? [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        return ["To do so later, run: segue archive auto on"]
    return list(state_lines(archive_auto_on()))  # a remote still needs its own yes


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
