"""Show an agent's unread messages."""

import argparse

from segue.cli import options
from segue.cli.output import Result
from segue.core.fence import fenced
from segue.history.caller import callers
from segue.mail.mailbox import as_text, open_inbox
from segue.mail.names import agent_name

EXAMPLES = {
    "segue inbox --agent codex": "See what Codex has not read yet",
    "segue inbox --wait 60 --clear": "Wait up to a minute for a message, and mark it as read",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue inbox`."""
    parser.add_argument("--agent", metavar="AGENT", help="whose mail (default: SEGUE_AGENT, the calling tool, or user)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--clear", action="store_true", help="mark the messages shown as read")
    mode.add_argument("--all", action="store_true", help="also show messages that were read")
    parser.add_argument("--wait", metavar="SECONDS", type=options.seconds, default=0, help="wait this long for mail")


def run(args: argparse.Namespace) -> Result:
    """Read the mail. If an agent is the reader, the mail is fenced as untrusted."""
    name = agent_name(args.agent)
    delivery = open_inbox(name, clear=args.clear, all=args.all, wait=args.wait)
    letters = delivery.letters
    text = as_text(letters) or f"No unread mail for {name}."
    if letters and callers():
        text = fenced(text, "mail")
    return Result({"agent": name, "messages": letters}, [text], delivery=delivery)
