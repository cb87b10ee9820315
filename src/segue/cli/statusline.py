"""Save Claude Code's quota for `segue quota`, as its status line.

Claude Code stores no quota, but tells its status line. After --install, Claude Code calls this command, which saves
the figures and then runs your own status line. If you have none, it prints the figures.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress

from segue.cli import options
from segue.cli.output import Result
from segue.commands.status_line import StatusLineChange, install_status_line, save_status, uninstall_status_line
from segue.core.errors import SegueError
from segue.core.system import find_program, is_windows
from segue.tools.quota import QuotaReading

EXAMPLES = {
    "segue statusline --install --apply": "Save the quota from now on, and keep your own status line",
    "segue statusline --uninstall --apply": "Put your own status line back",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue statusline`."""
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--install", action="store_true", help="make this command the status line")
    action.add_argument("--uninstall", action="store_true", help="undo --install")
    action.add_argument("--then", metavar="COMMAND", help="your own status line: a shell command that gets the input")
    parser.add_argument("--tool", metavar="TOOL", help="a profile, such as claude:work")
    options.add_apply(parser)


def run(args: argparse.Namespace) -> Result:
    """Change the tool's settings, or act as its status line."""
    if args.install or args.uninstall:
        edit = install_status_line if args.install else uninstall_status_line
        change = edit(args.tool, apply=args.apply)
        return Result(change, _change_lines(change))
    if args.apply or sys.stdin.isatty():
        raise SegueError(
            "usage", "This command is for Claude Code to call.", "To set it up: segue statusline --install"
        )

    payload = sys.stdin.buffer.read()
    readings: list[QuotaReading] = []
    with suppress(SegueError, OSError):  # the user's status line must appear even if nothing can be saved
        readings = save_status(payload, args.tool)
    if args.then and not args.json:
        return Result(readings, [], status=_run_own_status_line(args.then, payload))
    summary = " · ".join(f"{reading.name} {reading.used_percent:.0f}%" for reading in readings)
    return Result(readings, [summary])


def _run_own_status_line(command: str, payload: bytes) -> int:
    """Run the user's own command, and return its exit status. It prints directly, so that its colours are kept."""
    bash = find_program("bash") if is_windows() else None  # there, Claude Code uses Git Bash
    if bash:
        return subprocess.run([bash, "-c", command], input=payload, check=False).returncode
    return subprocess.run(command, shell=True, input=payload, check=False).returncode


def _change_lines(change: StatusLineChange) -> Iterator[str]:
    if change.before == change.after:
        yield f"Nothing to change in {change.path}."
        return
    yield f"{'Changed' if change.applied else 'Would change'} the status line in {change.path}"
    yield f"  from: {change.before or '(none)'}"
    yield f"  to:   {change.after or '(none)'}"
    if not change.applied:
        yield "Add --apply to make the change."
