"""Show the lease, the latest run, the agents, unread mail, the last checkpoint, and how open pull requests stand."""

import argparse
import sys
import time
from collections.abc import Iterator

from segue.cli import options, runs
from segue.cli.output import Result, fitted, show, table
from segue.commands.status import AgentState, Status, status
from segue.conversation.labels import age, short_id
from segue.core.errors import SegueError
from segue.core.terminal import one_line
from segue.work.running.outcome import run_status

EVERY_SECONDS = 2


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--watch", action="store_true", help="keep it up to date until Ctrl-C")
    parser.add_argument("--offline", action="store_true", help="leave out pull requests, as --watch and --wait do")
    parser.add_argument(
        "--wait",
        metavar="SECONDS",
        nargs="?",
        const=float("inf"),
        type=options.seconds,
        help="first wait for the run to end, for at most so long",
    )


def run(args: argparse.Namespace) -> Result:
    if args.watch and (args.json or not sys.stdout.isatty()):
        raise SegueError("usage", "--watch needs a terminal.", "Leave it out.")
    if args.wait is not None:
        run_status(wait=True, timeout=args.wait)
    while args.watch:
        lines = list(_lines(status(offline=True)))
        print("\x1b[H\x1b[2J", end="")
        show(Result(None, lines), as_json=False)
        time.sleep(EVERY_SECONDS)
    now = status(offline=args.offline or args.wait is not None)
    warnings = [f"{each.tool}: {each.message}" for each in now.failures]
    if not (now.run and args.wait is not None):
        return Result(now, _lines(now), warnings)
    ended = runs.result_of(now.run)
    return Result(now, ended.lines, [*warnings, *ended.warnings], ended.status or int(now.run.status != "done"))


def _lines(now: Status) -> Iterator[str]:
    yield f"Lease: {now.lease.summary}"
    if now.run:
        yield from (f"Run: {runs.summary(now.run)}", *runs.rows(now.run))
    yield f"Unread mail: {one_line(', '.join(f'{count} for {name}' for name, count in now.unread.items())) or 'none'}"
    rows = [("", each.tool, _state(each), age(each.updated_at), short_id(each.id), each.title) for each in now.agents]
    yield from ["Agents:", *table(rows)] if rows else ["Agents: none here in the last two weeks"]
    if now.pull_requests is not None:
        pulls = [("", f"#{it.number}", it.state, it.title[:40], it.reason) for it in now.pull_requests]
        yield from ["Pull requests:", *table(pulls)] if pulls else ["Pull requests: none open"]
    if now.checkpoint:
        first, *rest = filter(None, now.checkpoint.text.split("\n"))
        yield from (fitted(one_line(first)), *(fitted(f"  {one_line(line)}") for line in rest[:6]))
    else:
        yield "Checkpoint: none"


def _state(agent: AgentState) -> str:
    return agent.state + (f" until {agent.until.astimezone():%b %d %H:%M}" if agent.until else "")
