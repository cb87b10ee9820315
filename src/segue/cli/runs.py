"""List this working copy's runs. An action shows a run, prints its feed, opens its conversation, or removes it."""

import argparse
import os
import shlex
import sys

from segue.cli import options, run_report
from segue.cli.output import Result, can_prompt, show, table
from segue.conversation.labels import age
from segue.core.errors import SegueError
from segue.history.resuming import resume
from segue.history.stores import find
from segue.work.running.drop import drop_run
from segue.work.running.feed import FeedEntry
from segue.work.running.saved_runs import RunSummary, follow_run, list_runs, open_task, run_feed, show_run

EXAMPLES = {
    "segue runs": "List the runs",
    "segue runs list --json": "List the runs, for a script",
    "segue runs show 0a264e": "Print a run's report again",
    "segue runs log --follow": "Watch what the latest run's agents do",
    "segue runs open 0a264e": "Talk to a run's builder, in its worktree",
    "segue runs drop 0a264e --apply": "Remove a run's worktrees and branches, and keep its work",
}
ID_HELP = "a run's id, or a unique start or end of the id"

run = options.run_action


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the actions of `segue runs`."""
    parser.set_defaults(action=_list)
    actions = options.Actions(parser, required=False)
    actions.add("list", _list, "list the runs, the most recently active first")
    report = actions.add("show", _show, "print a run's report")
    log = actions.add("log", _log, "print what a run's agents have done")
    log.add_argument("--follow", action="store_true", help="keep printing until the run ends")
    opening = actions.add("open", _open, "open a builder's conversation in its worktree")
    for action in (report, log, opening):
        action.add_argument("id", metavar="RUN", nargs="?", help=f"{ID_HELP} (default: the latest run)")
    opening.add_argument("task", metavar="TASK", nargs="?", help="the task's id, if the run has several")

    drop = actions.add("drop", _drop, "remove a run's worktrees and branches, and keep its work under private refs")
    drop.add_argument("id", metavar="RUN", help=ID_HELP)
    options.add_apply(drop)


def _list(args: argparse.Namespace) -> Result:
    runs = list_runs()
    heading = ("RUN", "STATUS", "TASKS", "TOKENS", "COST", "STARTED")
    lines = table([heading, *map(_row, runs)]) if runs else ["There are no runs."]
    return Result({"runs": runs}, lines)


def _row(run: RunSummary) -> tuple[str, ...]:
    status = "merged" if run.merged else run.status
    started = age(run.started_at) if run.started_at else "-"
    return run.id, status, f"{run.tasks_done}/{run.tasks}", f"{run.tokens:,}", run_report.dollars(run.cost), started


def _show(args: argparse.Namespace) -> Result:
    return run_report.result_of(show_run(args.id))._replace(status=0)


def _log(args: argparse.Namespace) -> Result:
    if not args.follow or args.json:  # JSON is one line, so it is printed once the run has ended
        entries = list(follow_run(args.id)) if args.follow else run_feed(args.id)
        return Result({"entries": entries}, [line for entry in entries for line in _lines(entry)])
    for entry in follow_run(args.id):
        show(Result(None, _lines(entry)), as_json=False)
    return Result(None, [])


def _lines(entry: FeedEntry) -> list[str]:
    """Return an entry's first line with its time and task, and then its other lines, indented."""
    first, *rest = entry.text.splitlines() or [""]
    if entry.kind in ("turn", "run") and entry.tokens:
        first += f" ({run_report.spent(entry.tokens, entry.cost)} so far)"
    heading = f"{entry.at.astimezone():%H:%M:%S}  {entry.task or '-'}  {entry.kind}: {first}"
    return [heading, *(run_report.QUOTE_MARGIN + line for line in rest)]


def _open(args: argparse.Namespace) -> Result:
    """In a terminal, replace this process with the builder's tool. Otherwise print the command that opens it."""
    opened = open_task(args.id, args.task)
    if not opened.command:
        message = f"{opened.tool} has no command that opens a conversation."
        raise SegueError("tool_unavailable", message, f"Open {opened.worktree} in it, and pick the conversation.")
    if can_prompt(args) and sys.stdout.isatty():
        os.environ.update(opened.variables)
        resume(find(opened.conversation, opened.tool), opened.worktree)
    settings = [f"{name}={shlex.quote(value)}" for name, value in opened.variables.items()]
    command = " ".join([*settings, opened.command])
    return Result(opened, [f"cd {shlex.quote(opened.worktree)} && {command}"])


def _drop(args: argparse.Namespace) -> Result:
    dropped = drop_run(args.id, apply=args.apply)
    lines = [f"Dropped {dropped.id}." if dropped.applied else f"This would drop {dropped.id}."]
    lines += [f"  worktree: {path}" for path in dropped.worktrees]
    lines += [f"  branch: {branch}, kept as {ref}" for branch, ref in dropped.kept.items()]
    if not dropped.applied:
        lines.append(f"To do that: segue runs drop {dropped.id} --apply")
    elif dropped.kept:
        lines.append("To get work back: git branch NAME REF")
    return Result(dropped, lines, dropped.warnings)
