"""Find forgotten TODOs, debug code, secrets, oversized files, broken links, stale work and failing CI."""

import argparse
from collections.abc import Iterator

from segue.cli import options
from segue.cli.output import Result, table
from segue.work.discovery.discover import LIMIT, Discovery, discover
from segue.work.discovery.findings import Finding

EXAMPLES = {
    "segue discover": "Check the whole repository",
    "segue discover secrets --since main": "Look for secrets in the files changed since main",
    "segue discover --confirm 9b1e44d2 --apply": "File a finding as an issue",
}
DECISIONS = {
    "--dismiss": "hide these findings from now on",
    "--reopen": "show these dismissed findings again",
    "--confirm": "preview the issues that these findings would become",
}
DETAIL_WIDTH = 100


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue discover`."""
    scopes = "paths, or groups of checks: all (the default), code, docs, secrets, agent, git, issues, ci"
    parser.add_argument("scope", metavar="SCOPE", nargs="*", help=scopes)
    parser.add_argument("--since", metavar="REF", help="only files changed since this commit, committed or not")
    parser.add_argument("--add", metavar="FILE", help="record an agent's findings from a JSON list (- for stdin)")
    for flag, summary in DECISIONS.items():
        parser.add_argument(flag, metavar="FINDING", nargs="+", action="extend", default=[], help=summary)
    parser.add_argument("--apply", action="store_true", help="with --confirm: file the issues")
    parser.add_argument("--all", action="store_true", help="also show dismissed findings")
    options.add_limit(parser, LIMIT)


def run(args: argparse.Namespace) -> Result:
    """Run the checks, and record any decisions about findings."""
    discovery = discover(
        ",".join(args.scope),
        since=args.since,
        add=args.add,
        dismiss=args.dismiss,
        reopen=args.reopen,
        confirm=args.confirm,
        apply=args.apply,
        all=args.all,
        limit=args.limit,
    )
    return Result(discovery, _lines(discovery), [f"skipped {reason}" for reason in discovery.skipped])


def _lines(discovery: Discovery) -> Iterator[str]:
    yield from table([(finding.id, finding.severity, _describe(finding)) for finding in discovery.findings])
    if not discovery.findings:
        yield "Nothing was found."
    if discovery.left_out:
        yield f"And {discovery.left_out} more. Narrow the scope, or raise --limit."
    if discovery.dismissed:
        yield f"{discovery.dismissed} dismissed. See them with --all."
    for issue in discovery.issues:
        yield f"{issue.url or 'Would file:'} {issue.title} [{issue.remark()}]"
    if discovery.issues and not discovery.applied:
        yield "Nothing was filed. Add --apply."


def _describe(finding: Finding) -> str:
    parts = []
    if finding.state == "dismissed":
        parts.append("[dismissed]")
    elif finding.state == "filed":
        parts.append(f"[filed as #{finding.issue}]")
    if finding.file:
        parts.append(f"{finding.place()}:")
    parts.append(finding.title)
    if finding.detail:
        parts.append(f"({finding.detail[:DETAIL_WIDTH]})")
    return " ".join(parts)
