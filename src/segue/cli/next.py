"""Print the session's next step. It comes from the saved state, so any agent can resume the session with it."""

import argparse

from segue.cli.output import Result
from segue.commands.next_step import next_step

EXAMPLES = {"segue next": "See which command to run next, and why"}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add nothing: `segue next` has no arguments."""


def run(args: argparse.Namespace) -> Result:
    """Report the next step and its reason."""
    step = next_step()
    return Result(step, [step.reason, f"Next: {step.command}"])
