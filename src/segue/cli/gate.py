"""Run the repository's test, lint and type-check commands. Exits 1 unless there are some and all pass."""

import argparse

from segue.cli.output import Result
from segue.work.checking.gate import VARIANTS, gate


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = "full (the default) runs all; the others do not lint, and incremental and files narrow the tests"
    parser.add_argument("variant", nargs="?", choices=VARIANTS, default="full", help=kinds)
    parser.add_argument("files", metavar="FILE", nargs="*", help="for files: the test files")
    parser.add_argument("--since", metavar="REF", default="HEAD", help="for incremental: changed since this (HEAD)")


def run(args: argparse.Namespace) -> Result:
    result = gate(args.variant, args.files, since=args.since)
    lines = [
        f"{check.name}: {'passed' if check.passed else 'FAILED'} in {check.seconds:g} s ({check.command})"
        + (f"\n{check.output}\n" if check.output else "")
        for check in result.checks
    ]
    unchecked = "Unchecked: no commands are set. Add them under [gate] in segue.toml, or run segue init."
    lines.append(f"The gate {result.status} on tree {result.tree[:12]}." if result.checks else unchecked)
    return Result(result, lines, status=int(result.status != "passed"))
