"""Show the lease, the latest run, the agents, unread mail, open pull requests and the last checkpoint."""

import argparse
import sys
import time
from collections.abc import Iterator
from typing import NoReturn

from segue.cli import options, run_report
from segue.cli.columns import fitted
from segue.cli.output import Result, show, table
from segue.commands.status import AgentState, LastCheckpoint, Status, status
from segue.conversation.labels import age, short_id
from segue.core.errors import SegueError
from segue.core.terminal import one_line
from segue.history.archive.auto.wording import describe
from segue.work.pulls.merge_check import MergeCheck
from segue.work.running.outcome import run_status

EXAMPLES = {
    "segue status": "See what is happening in this working copy",
    "segue status --wait 90": "Wait up to 90 seconds for the run to end, then report it",
}
REFRESH_SECONDS = 2
CLEAR_SCREEN = "\x1b[H\x1b[2J"
TITLE_WIDTH = 40
CHECKPOINT_LINES = 6


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue status`."""
    parser.add_argument("--watch", action="store_true", help="keep the report up to date until Ctrl-C")
    parser.add_argument("--offline", action="store_true", help="skip pull requests, as --watch and --wait do")
    parser.add_argument(
        "--wait",
        metavar="SECONDS",
        nargs="?",
        const=float("inf"),
        type=options.seconds,
        help="first wait for the run to end, for at most this long",
    )


def run(args: argparse.Namespace) -> Result:
    """Report the status. With --wait, report the run instead, and exit 1 unless it succeeded."""
    if args.watch and (args.json or not sys.stdout.isatty()):
        raise SegueError("usage", "--watch needs a terminal.", "Leave out --watch.")
    waits = args.wait is not None
    if waits:
        run_status(wait=True, timeout=args.wait)
    if args.watch:
        _watch()

    current = status(offline=args.offline or waits)
    warnings = [f"{failure.tool}: {failure.message}" for failure in current.failures]
    if not (waits and current.run):
        return Result(current, _lines(current), warnings)
    report = run_report.result_of(current.run)
    exit_status = report.status if current.run.status == "done" else 1
    return Result(current, report.lines, [*warnings, *report.warnings], exit_status)


def _watch() -> NoReturn:
    """Redraw the status until the person interrupts."""
    while True:
        lines = list(_lines(status(offline=True)))  # before clearing, so that the screen does not flicker
        print(CLEAR_SCREEN, end="")
        show(Result(None, lines), as_json=False)
        time.sleep(REFRESH_SECONDS)


def _lines(current: Status) -> Iterator[str]:
    yield f"Lease: {current.lease.summary}"
    if current.run:
        yield f"Run: {run_report.summary(current.run)}"
        yield from run_report.rows(current.run)
    unread = ", ".join(f"{count} for {name}" for name, count in current.unread.items())
    yield f"Unread mail: {one_line(unread) or 'none'}"
    yield from _agent_lines(current.agents)
    if current.pull_requests is not None:
        yield from _pull_lines(current.pull_requests)
    yield f"Automatic archiving: {describe(current.auto_archive)}"
    if current.auto_archive.error:
        yield f"  last error: {one_line(current.auto_archive.error)}"
    yield from _checkpoint_lines(current.checkpoint)


def _agent_lines(agents: list[AgentState]) -> list[str]:
    if not agents:
        return ["Agents: none here in the last two weeks"]
    rows = []
    for agent in agents:
        until = f" until {agent.until.astimezone():%b %d %H:%M}" if agent.until else ""
        rows.append(("", agent.tool, agent.state + until, age(agent.updated_at), short_id(agent.id), agent.title))
    return ["Agents:", *table(rows)]


def _pull_lines(pulls: list[MergeCheck]) -> list[str]:
    if not pulls:
        return ["Pull requests: none open"]
    rows = [("", f"#{pull.number}", pull.state, pull.title[:TITLE_WIDTH], pull.reason) for pull in pulls]
    return ["Pull requests:", *table(rows)]


def _checkpoint_lines(checkpoint: LastCheckpoint | None) -> Iterator[str]:
    if not checkpoint:
        yield "Checkpoint: none"
        return
    heading, *body = [line for line in checkpoint.text.split("\n") if line]
    yield fitted(one_line(heading))
    for line in body[:CHECKPOINT_LINES]:
        yield fitted(f"  {one_line(line)}")
