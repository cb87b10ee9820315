"""List the supported tools: whether each is installed, where it stores conversations, and what Segue can do with it."""

import argparse

from segue.cli.output import Result, table
from segue.history.inventory import ToolInfo, list_tools

EXAMPLES = {"segue tools": "See the tools' names, and where Segue looks for conversations"}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add nothing: `segue tools` has no arguments."""


def run(args: argparse.Namespace) -> Result:
    """Report one row for each tool."""
    tools = list_tools()
    rows = [("TOOL", "INSTALLED", "SEGUE CAN", "STORE")]
    for tool in tools:
        installed = "yes" if tool.installed else "no"
        rows.append((tool.name, installed, _abilities(tool), tool.store))
    return Result({"tools": tools}, table(rows))


def _abilities(tool: ToolInfo) -> str:
    if not tool.write:
        return "read"
    return "read, write" if tool.verified else "read, write (unverified)"
