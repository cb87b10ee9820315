"""Test that Segue can read and write the installed version of each tool. Exits 1 if a tool fails.

Each tool runs in a sandbox, with a throwaway home and a scripted model. The test spends no tokens, and never touches
your conversations, settings or sign-in.
"""

import argparse
from collections.abc import Iterator

from segue.cli.output import Result, indented, progress, table
from segue.commands.self_test.run import SelfTest, selftest

EXAMPLES = {
    "segue selftest": "Test every installed tool",
    "segue selftest codex": "Test Codex, for example after it has updated",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue selftest`."""
    parser.add_argument("tools", nargs="*", metavar="TOOL", help="the tools to test (default: every installed tool)")


def run(args: argparse.Namespace) -> Result:
    """Test the tools, and show a table and a report."""
    with progress("Testing tools") as advance:
        result = selftest(args.tools, progress=advance)
    return Result(result, _lines(result), status=0 if result.ok else 1)


def _lines(result: SelfTest) -> Iterator[str]:
    if not result.tools:
        yield "No tool is installed, so nothing was tested. Run segue tools to see the supported tools."
        return
    rows = [["TOOL", "VERSION", "TESTED WITH", "RESULT"]]
    for test in result.tools:
        status = test.status.upper() if test.status == "failed" else test.status
        rows.append([test.tool, test.version or "-", ", ".join(test.tested) or "-", status])
    yield from table(rows)
    yield ""
    yield "Report, with no private data, to paste into a bug report:"
    yield from indented(result.report, "  ")
