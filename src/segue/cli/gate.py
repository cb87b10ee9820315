"""Run the repository's test, lint and type-check commands. Exits 1 if a command fails, or if none is set."""

import argparse

from segue.cli.output import Result
from segue.work.checking.gate import VARIANTS, gate

EXAMPLES = {
    "segue gate": "Run every check",
    "segue gate incremental --since main": "Run only the tests for what changed since main",
}
TREE_LENGTH = 12


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue gate`."""
    variants = (
        f"one of {', '.join(VARIANTS)}. Only full (the default) runs the linter; incremental and files run fewer tests"
    )
    parser.add_argument("variant", metavar="VARIANT", nargs="?", choices=VARIANTS, default="full", help=variants)
    parser.add_argument("files", metavar="FILE", nargs="*", help="with files: the test files to run")
    parser.add_argument(
        "--since", metavar="REF", default="HEAD", help="with incremental: the commit to compare with (default: HEAD)"
    )


def run(args: argparse.Namespace) -> Result:
    """Run the gate, and report each check."""
    result = gate(args.variant, args.files, since=args.since)
    lines = []
    for check in result.checks:
        outcome = "passed" if check.passed else "FAILED"
        lines.append(f"{check.name}: {outcome} in {check.seconds:g} s ({check.command})")
        if check.output:
            lines.append(f"{check.output}\n")
    if result.checks:
        lines.append(f"The gate {result.status} on tree {result.tree[:TREE_LENGTH]}.")
    else:
        lines.append("Unchecked: no commands are set. Add them under [gate] in segue.toml, or run segue init.")
    return Result(result, lines, status=0 if result.status == "passed" else 1)
