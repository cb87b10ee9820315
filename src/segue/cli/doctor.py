"""Check the settings, and each participant's program, store, hooks and MCP server. Exits 1 if a check fails."""

import argparse
from collections.abc import Iterator
from itertools import groupby

from segue.cli import options
from segue.cli.output import Result
from segue.commands.doctor import doctor
from segue.commands.tool_checks import Check
from segue.core.terminal import one_line

EXAMPLES = {
    "segue doctor": "Check this repository's setup",
    "segue doctor --with claude,gemini --online": "Check two tools, and the services that the repository uses",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue doctor`."""
    options.add_participants(parser, "check these tools instead of the repository's participants")
    parser.add_argument("--online", action="store_true", help="also contact the origin, the forge and other services")
    parser.add_argument("--devin", action="store_true", help="also check hosted Devin, even if it is not selected")


def run(args: argparse.Namespace) -> Result:
    """Run the checks, and list them under their subjects."""
    diagnosis = doctor(args.participants, online=args.online, devin=args.devin)
    return Result(diagnosis, _lines(diagnosis.checks), status=0 if diagnosis.ok else 1)


def _lines(checks: list[Check]) -> Iterator[str]:
    for subject, subject_checks in groupby(checks, key=lambda check: check.subject):
        yield subject
        for check in subject_checks:
            status = check.status.upper() if check.fix else check.status
            yield f"  {status:<5}{check.name:<13}{one_line(check.detail)}"
            if check.fix:
                yield f"{'':<20}fix: {one_line(check.fix)}"
