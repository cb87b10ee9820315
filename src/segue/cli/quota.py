"""Show how much of each tool's allowance is used, when it resets, and how old each reading is.

Only local files are read. Codex stores its quota. For Claude Code's, run `segue statusline --install`.
"""

import argparse
from collections.abc import Iterator
from datetime import datetime

from segue.cli.output import Result, bar, table
from segue.conversation.labels import age
from segue.history.usage.quota import QuotaWindow, ToolQuota, quota
from segue.tools.registry import tool_named

EXAMPLES = {
    "segue quota": "See which agent has room left",
    "segue quota --tool claude:work": "Show only one profile",
}
BAR_WIDTH = 10


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue quota`."""
    parser.add_argument("--tool", metavar="TOOL", help="only this tool")


def run(args: argparse.Namespace) -> Result:
    """Report the quota of each tool."""
    report = quota(args.tool)
    return Result(report, _lines(report.tools))


def _lines(tools: list[ToolQuota]) -> Iterator[str]:
    if not tools:
        yield "No tool is installed. Run segue tools to see where Segue looks."
        return
    rows = [["TOOL", "WINDOW", "USED", "RESETS", "READ"]]
    for tool in tools:
        rows += [[tool.tool, *_cells(window)] for window in tool.windows]
        if not tool.windows:
            rows.append([tool.tool, "-", "unknown", "-", "-"])
    yield from table(rows)

    for tool in tools:
        if tool.limited_until:
            caveat = " (a guess: it gave no time)" if tool.is_guess else ""
            yield f"{tool.tool} is limited until {_local(tool.limited_until)}{caveat}."
        if not tool.windows and tool_named(tool.tool).meter.status_line_file():
            command = f"segue statusline --install --tool {tool.tool}"
            yield f"{tool.tool} tells its quota only to its status line. To save the readings, run: {command}"


def _cells(window: QuotaWindow) -> list[str]:
    reading_age = age(window.read_at)
    read = reading_age if reading_age == "now" else f"{reading_age} ago"
    if window.used_percent is None:
        return [window.name, "unknown", "has reset", read]
    used = f"{bar(window.used_percent / 100, BAR_WIDTH).ljust(BAR_WIDTH, '░')} {window.used_percent:3.0f}%"
    resets = _local(window.resets_at) if window.resets_at else "unknown"
    return [window.name, used, resets, read]


def _local(time: datetime) -> str:
    return f"{time.astimezone():%b %d %H:%M}"
