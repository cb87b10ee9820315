"""Find forgotten TODOs, debug leftovers, secrets, oversized files, broken links, stale things and failing CI."""

import argparse
from collections.abc import Iterator

from segue.cli import options
from segue.cli.output import Result, table
from segue.work.discovery.discover import LIMIT, Discovery, discover
from segue.work.discovery.findings import Finding

DECISIONS = {
    "dismiss": "hide these findings from now on",
    "reopen": "undo their dismissal",
    "confirm": "show the issues that these would become",
}


def configure(parser: argparse.ArgumentParser) -> None:
    groups = "paths, or groups: all (the default), code, docs, secrets, agent, git, issues, ci"
    parser.add_argument("scope", metavar="SCOPE", nargs="*", help=groups)
    parser.add_argument("--since", metavar="REF", help="only files changed since then, committed or not")
    parser.add_argument("--add", metavar="FILE", help="remember an agent's findings, a JSON list; - for stdin")
    for name, summary in DECISIONS.items():
        parser.add_argument(f"--{name}", metavar="ID", nargs="+", action="extend", default=[], help=summary)
    parser.add_argument("--apply", action="store_true", help="with --confirm: file the issues")
    parser.add_argument("--all", action="store_true", help="show dismissed findings too")
    parser.add_argument(
        "--limit", metavar="N", type=options.count, default=LIMIT, help=f"at most N ({LIMIT}; 0 for all)"
    )


def run(args: argparse.Namespace) -> Result:
    given = {name: getattr(args, name) for name in ("since", "add", *DECISIONS, "apply", "all", "limit")}
    found = discover(",".join(args.scope), **given)
    return Result(found, _lines(found), [f"skipped {each}" for each in found.skipped])


def _lines(found: Discovery) -> Iterator[str]:
    yield from table([(each.id, each.severity, _words(each)) for each in found.findings])
    if not found.findings:
        yield "Nothing was found."
    if found.left_out:
        yield f"And {found.left_out} more. Narrow the scope, or raise --limit."
    if found.dismissed:
        yield f"{found.dismissed} dismissed. See them with --all."
    for issue in found.issues:
        yield f"{issue.url or 'Would file:'} {issue.title} [{issue.remark()}]"
    if found.issues and not found.applied:
        yield "Nothing was filed. Add --apply."


def _words(finding: Finding) -> str:
    state = {"open": "", "dismissed": "[dismissed] ", "filed": f"[filed as #{finding.issue}] "}[finding.state]
    place, detail = finding.file and f"{finding.place()}: ", finding.detail and f" ({finding.detail[:100]})"
    return f"{state}{place or ''}{finding.title}{detail}"
