"""Leave a message for another agent on this repository. Its hooks deliver it, even after a restart."""

import argparse

from segue.cli import options
from segue.cli.output import Result
from segue.core.workcopy import WorkCopy
from segue.mail.mailbox import send


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="the message, in quotes")
    parser.add_argument("--to", metavar="A", required=True, help="a tool, any other name, or all")
    options.add_sender(parser)


def run(args: argparse.Namespace) -> Result:
    letter = send(args.text, args.to, sender=args.sender)
    warnings = [] if WorkCopy.at().is_set_up() else ["Hooks deliver mail only after segue init --apply."]
    return Result({"messages": [letter]}, [f"Sent to {letter.to}, from {letter.from_}."], warnings)
