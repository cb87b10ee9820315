"""Leave a message for another agent on this repository. That agent's hooks deliver it, even after a restart."""

import argparse

from segue.cli import options
from segue.cli.output import Result
from segue.commands.recipients import unknown_recipient_warning
from segue.core.workcopy import WorkCopy
from segue.mail.mailbox import send

EXAMPLES = {'segue send "I am changing the schema" --to codex': "Leave a message for Codex"}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue send`."""
    parser.add_argument("text", metavar="TEXT", help="the message, in quotes")
    parser.add_argument(
        "--to", metavar="AGENT", required=True, help="the recipient: a tool, a task, any other name, or all"
    )
    options.add_sender(parser)


def run(args: argparse.Namespace) -> Result:
    """Send the message, and warn if no hook will deliver it."""
    letter = send(args.text, args.to, sender=args.sender)
    warnings = []
    if not WorkCopy.at().is_set_up():
        warnings.append("Hooks deliver mail only after segue init --apply.")
    unknown = unknown_recipient_warning(WorkCopy.at(), letter.to)
    if unknown:
        warnings.append(unknown)
    return Result(
        {"messages": [letter], "warnings": warnings}, [f"Sent to {letter.to}, from {letter.from_}."], warnings
    )
