"""Print the session's one next step, from its saved state. Any agent can pick the session up with it."""

import argparse

from segue.cli.output import Result
from segue.commands.next_step import next_step


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> Result:
    return Result(it := next_step(), [it.reason, f"Next: {it.command}"])
