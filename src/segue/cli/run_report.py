"""What `run`, `go`, `task` and `status` share: a run's options, and its report."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from segue.cli import options
from segue.cli.output import COMMIT_LENGTH, EXIT_INTERRUPTED, Result, indented, table
from segue.core.terminal import one_line
from segue.work.running.outcome import Run, TaskResult, run_status

HANDOVERS = {
    None: "",
    "copy": ", with the conversation copied",
    "transcript": ", from a transcript (it was not copied)",
}
QUOTE_MARGIN = "    "


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `run` and `go` share."""
    options.add_participants(parser, "who builds and reviews, in order (default: the saved ones, or claude,codex)")
    parser.add_argument("--wait", action="store_true", help="if every agent is at its limit, wait for the first reset")
    parser.add_argument("--max-minutes", metavar="MINUTES", type=options.positive_number, help="stop after this long")
    parser.add_argument(
        "--max-cost", metavar="USD", type=options.positive_number, help="stop once the tools report this cost"
    )
    parser.add_argument("--ignore-limits", action="store_true", help="also try tools that reached a limit earlier")
    parser.add_argument("--detach", action="store_true", help="run in the background; follow with segue status --wait")
    parser.add_argument("--apply", action="store_true", help="allow work to go to a hosted builder, which costs money")
    options.add_session_id(parser)


def followed(start: Callable[..., Run], args: argparse.Namespace, **arguments: Any) -> Result:
    """Call `start` with the shared flags and `arguments`, show the run's progress, and report how it ended."""
    try:
        with _progress_display() as on_progress:
            run = start(
                participants=args.participants,
                merge=args.merge,
                wait=args.wait,
                max_minutes=args.max_minutes,
                max_cost=args.max_cost,
                ignore_limits=args.ignore_limits,
                detach=args.detach,
                session_id=args.session_id,
                apply=args.apply,
                on_progress=on_progress,
                **arguments,
            )
            return result_of(run)
    except KeyboardInterrupt:
        stopped = run_status()
        if not stopped:
            raise
        return result_of(stopped)._replace(status=EXIT_INTERRUPTED)


def result_of(run: Run) -> Result:
    """Report a run: its table, each task's details and a summary."""
    lines = list(rows(run))
    for task in run.tasks:
        task_details = list(details(task))
        if task_details:
            lines += [f"\n{task.id}", *task_details]
    lines += ["", summary(run)]

    # A finished run has a reason only if its merge was refused.
    has_succeeded = run.status == "done" and not run.reason
    is_ok = has_succeeded or run.status in ("planned", "running")
    return Result(run, lines, run.warnings, status=0 if is_ok else 1)


def rows(run: Run) -> Iterator[str]:
    """Return the lines of a table with one row for each task."""
    heading = ("WAVE", "TASK", "STAGE", "AGENTS", "TOKENS", "TIME", "")
    return table([heading, *map(_row, run.tasks)])


def summary(run: Run) -> str:
    """Say how a run stands, and what to do next."""
    if run.status == "planned":
        return "Nothing was started."
    if run.status == "running":
        return f"It is running, towards {run.branch}. Follow it with segue status --wait; end it with segue go --stop."
    if run.status != "done":
        return _unfinished_summary(run)
    if run.merged:
        return f"Done, and merged from {run.branch}."
    if run.reason:
        return f"Done. The work is on {run.branch}. It was not merged. {run.reason}"
    return f"Done. The work is on {run.branch}."


def _unfinished_summary(run: Run) -> str:
    sentences = [f"The run is {run.status}."]
    if any(task.stage == "done" for task in run.tasks):
        sentences.append(f"Passed work is on {run.branch}.")
    sentences.append(run.reason)
    if not run.is_waiting_for_someone():
        sentences.append("To carry on, with the same flags: segue go")
    return " ".join(sentences)


def _row(task: TaskResult) -> tuple[str, ...]:
    tokens = sum(step.tokens for step in task.steps)
    minutes, seconds = divmod(int(sum(step.seconds for step in task.steps)), 60)
    activity = "".join(step.detail for step in task.steps if not step.outcome)
    note = task.reason or activity
    return str(task.wave), task.id, _stage(task), _agents(task), f"{tokens:,}", f"{minutes}:{seconds:02}", note


def _stage(task: TaskResult) -> str:
    return f"{task.stage} (round {task.round})" if task.round > 1 else task.stage


def _agents(task: TaskResult) -> str:
    """Name the builders in order, and the last reviewer, as in "claude > codex, review gemini"."""
    builders = [step.tool for step in task.steps if step.role == "builder"]
    reviewers = [step.tool for step in task.steps if step.role == "reviewer"]
    agents = " > ".join(builder for builder, _ in groupby(builders))
    if reviewers and reviewers[-1]:
        agents += f", review {reviewers[-1]}"
    return agents


def details(task: TaskResult) -> Iterator[str]:
    """Yield a task's steps, gate and review. A task that has not begun has no details."""
    if not task.steps and task.stage != "blocked":
        return
    for step in task.steps:
        who = " ".join(filter(None, [step.role, step.tool, step.conversation]))
        outcome = (step.outcome or "running").replace("_", " ")
        detail = f". {step.detail}" if step.detail else ""
        yield f"  {who}: {outcome}{HANDOVERS[step.handover]}{detail}"
    if task.gate:
        remark = " (no commands are set)" if task.gate.status == "unchecked" else ""
        yield f"  gate: {task.gate.status}{remark}"
        yield from indented(task.gate.failures(), QUOTE_MARGIN)
    if task.verdict:
        remark = "" if task.verdict.independent else " (not independent)"
        yield f"  review of {task.verdict.commit[:COMMIT_LENGTH]}: {task.verdict.verdict}{remark}"
        yield from indented(task.verdict.text(), QUOTE_MARGIN)
    if task.stage == "done" and task.role == "discovery":
        yield from indented(task.answer, QUOTE_MARGIN)
    if task.stage == "blocked":
        yield f"  blocked: {task.reason}"
        yield f"  worktree: {task.worktree or '-'}"


@contextmanager
def _progress_display() -> Iterator[Callable[[Run], None]]:
    """Yield a function that shows progress on stderr: a live table in a terminal, or else a line for each change."""
    if not sys.stderr.isatty():
        last_lines: dict[str, str] = {}

        def print_changes(run: Run) -> None:
            for task in run.tasks:
                line = one_line(f"{task.id}: {_stage(task)} {_agents(task)}")
                if last_lines.get(task.id) != line:
                    last_lines[task.id] = line
                    print(line, file=sys.stderr, flush=True)

        yield print_changes
        return

    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(stderr=True), transient=True, auto_refresh=False) as live:

        def redraw(run: Run) -> None:
            live.update(Text("\n".join(rows(run)), no_wrap=True, overflow="ellipsis"), refresh=True)

        yield redraw
