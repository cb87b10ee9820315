"""Show the tokens and cost of every tool, from the conversations on this machine.

Costs are at API prices, which a subscription does not pay. Each request is counted once, and days are local days.
"""

import argparse
import csv
import io
import os
from collections.abc import Iterator
from pathlib import Path

from segue.cli import options
from segue.cli.output import Result, bar, progress, table
from segue.conversation.labels import dollars, short_id, token_count
from segue.core.errors import SegueError
from segue.core.terminal import one_line
from segue.core.wording import counted, list_names
from segue.history.usage.report import GROUPINGS, UsageReport, UsageRow, usage

EXAMPLES = {
    "segue usage --since 7d": "Show each of the last seven days",
    "segue usage --by model --here": "Show what each model cost in this workspace",
    "segue usage --by month --csv > usage.csv": "Export the months for a spreadsheet",
}
BAR_WIDTH = 12
TITLE_LENGTH = 32
TOKEN_FIELDS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
FORMULA_OPENINGS = ("=", "+", "-", "@")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue usage`."""
    groups = "day (the default), month, project, model, tool or thread"
    parser.add_argument("--by", metavar="GROUP", choices=GROUPINGS, default="day", help=groups)
    parser.add_argument("--since", metavar="AGE", help="only requests since an age (12h, 2d, 3w) or a date")
    parser.add_argument("--until", metavar="AGE", help="only requests up to an age or a date, including that day")
    parser.add_argument("--tool", metavar="TOOL", help="only this tool's requests")
    options.add_place(parser)
    parser.add_argument("--csv", action="store_true", help="print the rows as CSV, with exact figures")


def run(args: argparse.Namespace) -> Result:
    """Add up the usage, and show it as a table or as CSV."""
    if args.csv and args.json:
        raise SegueError("usage", "--csv and --json cannot be used together.", "Leave out one of them.")
    with progress("Reading conversations") as advance:
        report = usage(args.by, tool=args.tool, cwd=args.cwd, since=args.since, until=args.until, progress=advance)
    warnings = [f"{failure.tool} could not be read in full: {failure.message}" for failure in report.failures]
    if args.csv:
        return Result(report, _csv_lines(report), warnings)
    if report.rows:
        return Result(report, _table_lines(report), warnings)
    if args.since or args.until or args.cwd:
        return Result(report, ["No usage matches these filters. Run segue usage to see all of it."], warnings)
    return Result(report, ["No usage was found. Run segue tools to see where Segue looks."], warnings)


def _table_lines(report: UsageReport) -> Iterator[str]:
    """Yield a table with a bar for each row, and the notes under the table. The report must have a row."""
    # The bars show cost, unless no model has a price.
    sizes = [(row.cost or 0) if report.totals.cost else row.tokens() for row in report.rows]
    largest = max(sizes) or 1

    rows = [[report.by.upper(), "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST", ""]]
    for row, size in zip(report.rows, sizes, strict=True):
        rows.append([_label(row), *_figures(row), bar(size / largest, BAR_WIDTH)])
    rows.append(["Total", *_figures(report.totals), ""])
    yield from table(rows, right_aligned=range(1, 6))

    yield ""
    yield "Costs are at API prices."
    if report.totals.unpriced_models:
        yield f"* The cost leaves out models with no known price: {list_names(report.totals.unpriced_models)}."
    if report.limits:
        yield f"{counted(len(report.limits), 'usage limit was', 'usage limits were')} hit."


def _label(row: UsageRow) -> str:
    if row.title is not None:
        return f"{short_id(row.key)} {row.title[:TITLE_LENGTH]}"
    home = f"{Path.home()}{os.sep}"
    return f"~{os.sep}{row.key.removeprefix(home)}" if row.key.startswith(home) else row.key


def _figures(row: UsageRow) -> list[str]:
    cost = "unpriced" if row.cost is None else dollars(row.cost)
    if row.unpriced_models:
        cost = f"*{cost}"
    return [*(token_count(getattr(row, field)) for field in TOKEN_FIELDS), cost]


def _csv_lines(report: UsageReport) -> list[str]:
    """Return a header and a line for each row. There is no line of totals, which a spreadsheet would add in again."""
    has_titles = report.by == "thread"
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    header = [report.by, "requests", *TOKEN_FIELDS, "cost", "unpriced_models"]
    writer.writerow([*header, "title"] if has_titles else header)
    for row in report.rows:
        tokens = [getattr(row, field) for field in TOKEN_FIELDS]
        cost = "" if row.cost is None else f"{row.cost:.6f}"
        cells = [_text_cell(row.key), row.requests, *tokens, cost, _text_cell(" ".join(row.unpriced_models))]
        writer.writerow([*cells, _text_cell(row.title or "")] if has_titles else cells)
    return text.getvalue().splitlines()


def _text_cell(text: str) -> str:
    """Return text that a spreadsheet will not run as a formula."""
    cell = one_line(text).strip()
    return f"'{cell}" if cell.startswith(FORMULA_OPENINGS) else cell
