"""The action `segue archive auto`."""

import argparse
import sys
from collections.abc import Callable, Iterator

from segue.cli import options
from segue.cli.output import Result, can_prompt
from segue.cli.push_report import preview_lines, push_result
from segue.core.errors import SegueError
from segue.core.terminal import inert, one_line
from segue.history.archive.auto.control import (
    AutoArchive,
    archive_auto,
    archive_auto_off,
    archive_auto_on,
    archive_auto_run,
)
from segue.history.archive.auto.wording import NEEDS_A_YES, describe
from segue.history.archive.pushing import Push


def add_action(actions: options.Actions) -> None:
    """Add `auto` to the actions of `segue archive`."""
    auto = actions.add("auto", _auto, "archive each conversation when it ends, in the background")
    summary = "on, off, run (push now, and wait), or status (the default)"
    choices = ["on", "off", "run", "status"]
    auto.add_argument("switch", metavar="SWITCH", nargs="?", choices=choices, default="status", help=summary)
    auto.add_argument("--yes", action="store_true", help="with on: approve this project for the remote without asking")
    auto.add_argument("--here", action="store_true", help="with off: only withdraw this project's approval")


def _auto(args: argparse.Namespace) -> Result:
    if args.yes and args.switch != "on":
        raise SegueError("usage", "--yes goes with on.", "Run: segue archive auto on --yes")
    if args.here and args.switch != "off":
        raise SegueError("usage", "--here goes with off.", "Leave out --here.")

    if args.switch == "run":
        return push_result(archive_auto_run())
    if args.switch == "on":
        auto = archive_auto_on(confirm=_confirmation(args))
        hooks = "Your tools' hooks start each push. If Segue is not in your tools yet, run: segue install --apply"
        return Result(auto, [*state_lines(auto), hooks])
    auto = archive_auto_off(here=args.here) if args.switch == "off" else archive_auto()
    return Result(auto, state_lines(auto))


def state_lines(auto: AutoArchive) -> Iterator[str]:
    """Describe the state of automatic archiving, and the next step if this project needs a yes."""
    yield f"Automatic archiving is {describe(auto)}."
    if auto.error:
        yield f"Last error: {one_line(auto.error)}"
    if auto.url:
        yield f"Remote: {auto.url}"
        yield from (f"  approved: {one_line(folder)}" for folder in auto.projects)
        if not auto.covers_here:
            yield NEEDS_A_YES
    elif auto.covers_here:
        yield "Every project goes to your private archive, on this machine."


def _confirmation(args: argparse.Namespace) -> Callable[[Push], bool] | bool:
    if args.yes:
        return True
    return _ask if can_prompt(args) else False


def _ask(preview: Push) -> bool:
    question = f"Push these, and all of this project's later conversations, to {preview.url} without asking? [y/N] "
    print(inert("\n".join([*preview_lines(preview), question])), end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
