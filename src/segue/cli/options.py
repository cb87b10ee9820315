"""Arguments that several commands share."""

import argparse
from collections.abc import Callable

from segue.cli.output import Result, add_json_flag

Action = Callable[[argparse.Namespace], Result]
ID = "a conversation's id, or a unique start or end of it"


def count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number of 0 or more")
    return int(text)


def pull_number(text: str) -> int:
    if not (number := count(text.strip().lstrip("#!"))):
        raise argparse.ArgumentTypeError(f"{text} is not a pull request's number")
    return number


def add_id(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help=ID)
    parser.add_argument("--tool", metavar="T", help="look only in this tool")


def add_filters(parser: argparse.ArgumentParser, limit: int) -> None:
    parser.add_argument("--tool", metavar="T", help="only this tool")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--here", dest="cwd", action="store_const", const=".", help="only this workspace")
    place.add_argument("--cwd", metavar="DIR", help="only that workspace")
    parser.add_argument("--since", metavar="AGE", help="only those updated since an age (12h, 2d, 3w) or a date")
    parser.add_argument("--limit", metavar="N", type=count, default=limit, help=f"at most N ({limit}; 0 for all)")


def add_copy_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--from", dest="tool", metavar="T", help="take the source only from this tool")
    parser.add_argument("--cwd", metavar="DIR", help="the copy's workspace, as a full path (default: the source's)")
    parser.add_argument("--scrub", action="store_true", help="redact secrets in the copy")


def add_id_or_all(parser: argparse.ArgumentParser, everything: str) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("id", metavar="ID", nargs="?", help=ID)
    which.add_argument("--all", action="store_true", help=everything)


def add_repeat_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="say what would be written, and write nothing")
    parser.add_argument("--refresh", action="store_true", help="if the source has changed, write a further copy")


def seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"{text} is not a number of seconds")
    return float(text)


def add_apply(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--apply", action="store_true", help="do it; without this, it is only shown")


def add_session_id(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument("--session-id", metavar="SESSION", help="default: SEGUE_SESSION, or the calling conversation's")


def add_sender(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from", dest="sender", metavar="A", help="your name (default: SEGUE_AGENT or the calling tool)"
    )


def add_participants(parser: argparse.ArgumentParser, summary: str) -> None:
    def names(text: str) -> list[str]:
        return [name.strip() for name in text.split(",") if name.strip()]

    parser.add_argument("--with", dest="participants", metavar="A,B", type=names, help=summary)


def actions_of(parser: argparse.ArgumentParser) -> Callable[[str, Action | None, str], argparse.ArgumentParser]:
    """For a command with commands under it. The one that is chosen becomes `args.action`."""
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def action(name: str, run: Action | None, summary: str) -> argparse.ArgumentParser:
        style = parser.formatter_class
        inner = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False, formatter_class=style)
        inner.set_defaults(action=run)
        add_json_flag(inner, default=argparse.SUPPRESS)
        return inner

    return action
