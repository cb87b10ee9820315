"""Count sessions, tasks, first-time gate passes, failovers and tokens, for each tool in this repository."""

import argparse

from segue.cli.output import Result, table
from segue.work.stats import Tally, stats

HEADING = ("TOOL", "SESSIONS", "TASKS DONE", "FIRST GATE PASSED", "REVIEWS", "FAILOVERS", "TOKENS", "COST")


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> Result:
    if not (it := stats()).tools:
        return Result(it, ["There has been no session or run here."])
    rows = [_row(name, tally) for name, tally in [*it.tools.items(), ("all", it.total)]]
    closing = f"\nSessions closed: {it.sessions_closed}. Tasks carried over: {it.carried_over}."
    return Result(it, [*table([HEADING, *rows]), closing])


def _row(name: str, it: Tally) -> tuple[str, ...]:
    shares = (f"{it.tasks_done} of {it.tasks}", f"{it.passed_first_time} of {it.gated}")
    cost = f"${it.cost:.2f}" if it.cost else "-"
    return name, str(it.sessions), *shares, str(it.reviews), str(it.failovers), f"{it.tokens:,}", cost
