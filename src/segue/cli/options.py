"""Arguments that several commands share."""

import argparse
import os
from collections.abc import Callable
from typing import Any

from segue.cli.output import Result, add_json_flag

Handler = Callable[[argparse.Namespace], Result]

ID_HELP = "a conversation's id, or a unique start or end of the id"
ID_OR_FILE_HELP = "a conversation's id, a unique start or end of the id, or the path of its file"
MAX_DIGITS = 9
FILTERS = ("tool", "cwd", "since", "until", "branch", "file", "model", "without")


def count(text: str) -> int:
    """Parse a whole number of 0 or more."""
    if not (text.isascii() and text.isdigit() and len(text) <= MAX_DIGITS):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number of 0 or more")
    return int(text)


def pull_number(text: str) -> int:
    """Parse a pull request's number, which may be written as GitHub's #12 or GitLab's !12."""
    number = count(text.strip().lstrip("#!"))
    if number == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a pull request's number")
    return number


def seconds(text: str) -> float:
    """Parse a number of seconds, such as 90 or 0.5."""
    if not _is_decimal(text):
        raise argparse.ArgumentTypeError(f"{text} is not a number of seconds")
    return float(text)


def positive_number(text: str) -> float:
    """Parse a number above 0, such as 30 or 2.50."""
    if not _is_decimal(text) or float(text) == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return float(text)


def full_path(typed: str | None) -> str | None:
    """Make a folder that was typed on the command line absolute. Empty text is left for the command to refuse."""
    return os.path.abspath(os.path.expanduser(typed)) if typed else typed


def _folder(text: str) -> str:
    """Refuse empty text, as from a shell variable that is not set, which would otherwise mean the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("the folder's name is empty")
    return text


def _is_decimal(text: str) -> bool:
    return text.replace(".", "", 1).isdecimal()


def _comma_separated(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def add_id(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that name one conversation."""
    parser.add_argument("id", metavar="ID", help=ID_HELP)
    parser.add_argument("--tool", metavar="TOOL", help="look for the id only in this tool")


def add_optional_id(parser: argparse.ArgumentParser, summary: str = ID_HELP) -> None:
    """Add the arguments that name one conversation, for a command that can also choose the conversation itself."""
    parser.add_argument("id", metavar="ID", nargs="?", help=f"{summary} (default: this workspace's newest)")
    parser.add_argument("--tool", metavar="TOOL", help="look for the conversation only in this tool")


def add_id_or_all(parser: argparse.ArgumentParser, all_help: str, id_help: str = ID_HELP) -> None:
    """Add a required choice between one conversation and --all."""
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("id", metavar="ID", nargs="?", help=id_help)
    which.add_argument("--all", action="store_true", help=all_help)


def add_filters(parser: argparse.ArgumentParser) -> None:
    """Add the flags that narrow a list of conversations."""
    parser.add_argument("--tool", metavar="TOOL", help="only this tool's conversations")
    add_place(parser)
    since_help = "only those updated since an age (12h, 2d, 1mo) or a date (2026-04, yesterday)"
    parser.add_argument("--since", metavar="WHEN", help=since_help)
    parser.add_argument("--until", metavar="WHEN", help="only those last updated by this age or date")
    parser.add_argument("--branch", metavar="BRANCH", help="only those that were on this git branch")
    parser.add_argument("--file", metavar="PATH", help="only those that read or edited this file, or in this folder")
    parser.add_argument("--model", metavar="MODEL", help="only those that used a model with this in its name")
    not_help = "leave out those that contain this word (may be repeated)"
    parser.add_argument("--not", dest="without", metavar="WORD", action="append", default=[], help=not_help)


def filters_in(args: argparse.Namespace) -> dict[str, Any]:
    """Return the values of the flags that `add_filters` adds, as arguments for a list or a search."""
    return {name: getattr(args, name) for name in FILTERS}


def add_dates(parser: argparse.ArgumentParser) -> None:
    """Add --dates, for a command that otherwise prints ages."""
    parser.add_argument("--dates", action="store_true", help="print dates, such as 2026-04-15, in place of ages")


def add_place(parser: argparse.ArgumentParser) -> None:
    """Add --here and --cwd, which narrow a command to one workspace."""
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--here", dest="cwd", action="store_const", const=".", help="only the current workspace")
    place.add_argument("--cwd", metavar="DIR", type=_folder, help="only the workspace DIR")


def add_limit(parser: argparse.ArgumentParser, default: int) -> None:
    """Add --limit, where 0 means no limit."""
    summary = f"show at most this many (default: {default}; 0 for all)"
    parser.add_argument("--limit", metavar="COUNT", type=count, default=default, help=summary)


def add_copy_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `copy` and `to` share."""
    parser.add_argument("--from", dest="tool", metavar="TOOL", help="look for the source only in this tool")
    parser.add_argument("--cwd", metavar="DIR", help="the copy's workspace (default: the source's)")
    parser.add_argument("--scrub", action="store_true", help="redact secrets in the copy")
    add_no_rules(parser)
    parser.add_argument(
        "--max-tokens", metavar="COUNT", type=count, help="keep the copy within about this many tokens, to save quota"
    )


def add_no_rules(parser: argparse.ArgumentParser) -> None:
    """Add --no-rules, which sets `rules` to False."""
    summary = "leave instruction files, such as CLAUDE.md, out of the handover note"
    parser.add_argument("--no-rules", dest="rules", action="store_false", help=summary)


def add_repeat_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that preview a copy, or repeat an earlier copy."""
    parser.add_argument("--dry-run", action="store_true", help="show what would be written, and write nothing")
    parser.add_argument("--refresh", action="store_true", help="write a new copy if the source has changed")


def add_apply(parser: "argparse._ActionsContainer") -> None:
    """Add --apply, for a command that only previews by default."""
    parser.add_argument("--apply", action="store_true", help="make the changes (default: only preview them)")


def add_session_id(parser: "argparse._ActionsContainer") -> None:
    """Add --session-id, for a command that acts for a session."""
    summary = "the session to act for (default: SEGUE_SESSION, or the calling conversation's)"
    parser.add_argument("--session-id", metavar="SESSION", help=summary)


def add_sender(parser: argparse.ArgumentParser) -> None:
    """Add --from, for a command that sends mail."""
    summary = "your name (default: SEGUE_AGENT or the calling tool)"
    parser.add_argument("--from", dest="sender", metavar="AGENT", help=summary)


def add_participants(parser: argparse.ArgumentParser, summary: str) -> None:
    """Add --with, a list of participants separated by commas."""
    parser.add_argument("--with", dest="participants", metavar="TOOL,...", type=_comma_separated, help=summary)


class Actions:
    """The actions of a command, such as `new` and `check` under `plan`. Such a command sets `run = run_action`."""

    def __init__(self, parser: argparse.ArgumentParser, required: bool = True) -> None:
        self._subparsers = parser.add_subparsers(prog=parser.prog, metavar="ACTION", required=required)

    def add(self, name: str, handler: Handler | None, summary: str) -> argparse.ArgumentParser:
        """Add an action, and return its parser. `handler` is None for an action with further actions under it.

        `summary` is listed in the command's help, and becomes the sentence that opens the action's own help.
        """
        sentence = f"{summary[0].upper()}{summary[1:]}."
        parser = self._subparsers.add_parser(name, help=summary, description=sentence)
        parser.set_defaults(action=handler)
        # With a default of its own, the action would undo a --json that was given before the action's name.
        add_json_flag(parser, default=argparse.SUPPRESS)
        return parser


def run_action(args: argparse.Namespace) -> Result:
    """Run the action that the command line chose."""
    handler: Handler = args.action
    return handler(args)


def add_pull_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that shape a new pull request."""
    parser.add_argument("--title", metavar="TEXT", help="the pull request's title (default: the task's first sentence)")
    parser.add_argument("--draft", action="store_true", help="open the pull request as a draft")
    parser.add_argument("--base", metavar="BRANCH", help="the branch that the pull request goes into")
