"""Report on the branch and its commits, issues, pull requests, CI, the gate, plans, mail and learnings.

A source that is unavailable is noted and skipped.
"""

import argparse
import sys
from collections.abc import Iterator

from segue.cli.output import Result, indented
from segue.commands.survey import Listed, Survey, survey
from segue.core.fence import fenced

EXAMPLES = {"segue survey --no-gate": "Get the report without running the tests"}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue survey`."""
    parser.add_argument("--no-gate", action="store_true", help="do not run the tests and the type check")
    parser.add_argument("--agent", metavar="AGENT", help="whose mail to show (default: SEGUE_AGENT or the caller)")


def run(args: argparse.Namespace) -> Result:
    """Report the survey. Outside a terminal an agent may be the reader, so the report is fenced as untrusted."""
    report = survey(run_gate=not args.no_gate, agent=args.agent)
    text = "\n".join(_lines(report))
    if not sys.stdout.isatty():
        text = fenced(text, "a survey of the repository")
    return Result(report, [text])


def _lines(report: Survey) -> Iterator[str]:
    upstream = f", following {report.upstream}" if report.upstream else ""
    yield f"Branch: {report.branch or 'none (detached)'}{upstream}"
    if report.gate:
        remark = " (no commands are set)" if report.gate.status == "unchecked" else ""
        yield f"Gate: {report.gate.status}{remark}"
        yield from indented(report.gate.failures(), "  ")
    if report.ci:
        yield f"CI: {report.ci.state} {', '.join(report.ci.failing)}".rstrip()
    yield from _section("Uncommitted", report.uncommitted)
    yield from _section("Recent commits", report.commits)
    yield from _section("Stale branches", report.stale_branches)
    yield from _section("Open issues", report.issues)
    yield from _section("Open pull requests", report.pull_requests)
    yield from _section("Unfinished plans", report.plans)
    yield from _section("Unread mail", report.mail)
    yield from _section("Learnings", report.learnings)

    sources_by_reason: dict[str, list[str]] = {}
    for source, reason in report.skipped.items():
        sources_by_reason.setdefault(reason, []).append(source.replace("_", " "))
    for reason, sources in sources_by_reason.items():
        yield f"Skipped {', '.join(sources)}: {reason}"


def _section(heading: str, listed: Listed | None) -> Iterator[str]:
    if listed is None:
        return
    yield f"{heading}:" if listed.items else f"{heading}: none"
    for item in listed.items:
        yield f"  {item}"
    if listed.is_cut:
        yield "  and more"
