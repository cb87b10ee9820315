"""Check the settings, and each selected participant's program, store, hooks and MCP server. Exits 1 on a failure."""

import argparse
from collections.abc import Iterator

from segue.cli import options
from segue.cli.output import Result
from segue.commands.doctor import doctor
from segue.commands.tool_checks import Check
from segue.core.terminal import one_line


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_participants(parser, "check these in place of the repository's participants")
    parser.add_argument(
        "--online", action="store_true", help="also ask the origin, the forge and the other services in use"
    )
    parser.add_argument("--devin", action="store_true", help="check hosted Devin too, though it is not selected")


def run(args: argparse.Namespace) -> Result:
    diagnosis = doctor(args.participants, online=args.online, devin=args.devin)
    return Result(diagnosis, _lines(diagnosis.checks), status=int(not diagnosis.ok))


def _lines(checks: list[Check]) -> Iterator[str]:
    for number, check in enumerate(checks):
        if not number or check.subject != checks[number - 1].subject:
            yield check.subject
        yield f"  {check.status.upper() if check.fix else check.status:<5}{check.name:<13}{one_line(check.detail)}"
        if check.fix:
            yield f"{'':<20}fix: {one_line(check.fix)}"
