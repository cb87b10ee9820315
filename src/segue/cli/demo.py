"""Show a switch at a usage limit, with stand-in agents in a temporary home. Your own data is not touched."""

import argparse

from segue.cli.output import Result
from segue.commands.demo import demo

EXAMPLES = {"segue demo": "See a switch between agents, with no agent installed"}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add nothing: `segue demo` has no arguments."""


def run(args: argparse.Namespace) -> Result:
    """Run the demo, and show each command with its output."""
    steps = demo()
    lines = ["In a throwaway home, two scripts stand in for the agents. The rest is Segue itself.\n"]
    for step in steps:
        lines += [f"$ {step.command}", step.output]
    lines.append("That home is now deleted. For real, run this in a project: segue open TOOL")
    return Result({"steps": steps}, lines)
