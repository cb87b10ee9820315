"""What `to`, `resume` and `repair` share: their last arguments, their questions, and opening the tool."""

import argparse
import sys

from segue.cli.copy_report import copy_result, describe
from segue.cli.output import Result, can_prompt, show, table
from segue.conversation.labels import age, flags, short_id
from segue.conversation.overview import Overview
from segue.core.errors import SegueError
from segue.core.terminal import wait_for_enter
from segue.history.choosing import Choose, Question
from segue.history.copying import Copy
from segue.history.resuming import resume
from segue.history.stores import find


def add_launch_options(parser: argparse.ArgumentParser) -> None:
    """Add --prompt, and let the tool's own flags follow `--`."""
    parser.add_argument("--prompt", metavar="TEXT", help="send this as the first prompt")
    parser.set_defaults(tool_flags=[])


def has_screen(args: argparse.Namespace) -> bool:
    """Say whether a tool can take over the terminal."""
    return can_prompt(args) and sys.stdout.isatty()


def asker(args: argparse.Namespace) -> Choose | None:
    """Return the function that asks the person to choose, or None if nobody is there to answer."""
    return _ask if has_screen(args) else None


def open_copy(copy: Copy, args: argparse.Namespace) -> Result:
    """In a terminal, replace this process with the copy's tool. Otherwise return the report, with the command."""
    if has_screen(args) and copy.resume_command:
        show(Result(copy, describe(copy), copy.warnings), as_json=False)
        if copy.needs_attention:
            wait_for_enter()
        found = find(copy.id, copy.tool)
        resume(found, copy.workspace, prompt=args.prompt, plan_mode=copy.plan_mode, flags=args.tool_flags)
    return copy_result(copy)


def _ask(question: Question) -> Overview:
    """List the options, and read the number of one. Enter alone takes the first. A single option needs only a yes."""
    options = {str(number): about for number, about in enumerate(question.options, start=1)}
    rows = [
        (f"  {number}", about.tool, short_id(about.id), age(about.updated_at), flags(about) + about.title)
        for number, about in options.items()
    ]
    show(Result(None, [question.text, *table(rows)]), as_json=False)
    if len(options) == 1:
        if _answer("Carry on with it? [Y/n] ").lower() not in ("", "y", "yes", "1"):
            raise _cancelled()
        return question.options[0]
    while True:
        answer = _answer("Carry on with which? [1] ") or "1"
        if answer in options:
            return options[answer]


def _answer(prompt: str) -> str:
    try:
        return input(prompt).strip()
    except EOFError:
        raise _cancelled() from None


def _cancelled() -> SegueError:
    return SegueError("cancelled", "No conversation was chosen.", "Give a conversation's id.")
