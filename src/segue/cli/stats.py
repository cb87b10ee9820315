"""Count sessions, tasks, first-time gate passes, failovers and tokens, for each tool in this repository."""

import argparse

from segue.cli.output import Result, table
from segue.work.stats import Tally, stats

EXAMPLES = {"segue stats": "Compare how the tools have done here"}
HEADING = ("TOOL", "SESSIONS", "TASKS DONE", "FIRST GATE PASSED", "REVIEWS", "FAILOVERS", "TOKENS", "COST")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add nothing: `segue stats` has no arguments."""


def run(args: argparse.Namespace) -> Result:
    """Report one row for each tool, and their total."""
    figures = stats()
    if not figures.tools:
        return Result(figures, ["There has been no session or run here."])
    rows = [_row(tool, tally) for tool, tally in figures.tools.items()]
    rows.append(_row("all", figures.total))
    footer = f"\nSessions closed: {figures.sessions_closed}. Tasks carried over: {figures.carried_over}."
    return Result(figures, [*table([HEADING, *rows]), footer])


def _row(name: str, tally: Tally) -> tuple[str, ...]:
    return (
        name,
        str(tally.sessions),
        f"{tally.tasks_done} of {tally.tasks}",
        f"{tally.passed_first_time} of {tally.gated}",
        str(tally.reviews),
        str(tally.failovers),
        f"{tally.tokens:,}",
        f"${tally.cost:.2f}" if tally.cost else "-",
    )
