"""Report on the branch and its commits, issues, pull requests, CI, the gate, plans, mail and learnings.

A source that is missing is noted and skipped.
"""

import argparse
import sys
from collections.abc import Iterator

from segue.cli.output import Result
from segue.commands.survey import Listed, Survey, survey
from segue.core.fence import fenced

HEADINGS = {
    "uncommitted": "Uncommitted",
    "commits": "Recent commits",
    "stale_branches": "Stale branches",
    "issues": "Open issues",
    "pull_requests": "Open pull requests",
    "plans": "Unfinished plans",
    "mail": "Unread mail",
    "learnings": "Learnings",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-gate", action="store_true", help="do not run the tests and the type check")
    parser.add_argument("--agent", metavar="A", help="whose mail to show (default: SEGUE_AGENT or the calling tool)")


def run(args: argparse.Namespace) -> Result:
    report = "\n".join(_lines(it := survey(run_gate=not args.no_gate, agent=args.agent)))
    return Result(it, [report if sys.stdout.isatty() else fenced(report, "a survey of the repository")])


def _lines(it: Survey) -> Iterator[str]:
    yield f"Branch: {it.branch or 'none (detached)'}" + (f", following {it.upstream}" if it.upstream else "")
    if it.gate:
        yield f"Gate: {it.gate.status}" + " (no commands are set)" * (it.gate.status == "unchecked")
        yield from (f"  {line}" for line in it.gate.failures().splitlines())
    if it.ci:
        yield f"CI: {it.ci.state} {', '.join(it.ci.failing)}".rstrip()
    for name, heading in HEADINGS.items():
        listed: Listed | None = getattr(it, name)
        if listed:
            yield f"{heading}:" + " none" * (not listed.items)
            yield from (f"  {item}" for item in [*listed.items, *["and more"] * listed.is_cut])
    for reason in dict.fromkeys(it.skipped.values()):
        names = ", ".join(name.replace("_", " ") for name, why in it.skipped.items() if why == reason)
        yield f"Skipped {names}: {reason}"
