"""What `run`, `go`, `runs`, `task` and `status` share: a run's options, and its report."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from segue.cli import options
from segue.cli.output import COMMIT_LENGTH, EXIT_INTERRUPTED, Result, indented, table
from segue.core.terminal import one_line
from segue.core.wording import counted
from segue.work.running.outcome import Run, TaskResult, run_status
from segue.work.running.steering import is_question

HANDOVERS = {
    None: "",
    "copy": ", with the conversation copied",
    "transcript": ", from a transcript (it was not copied)",
}
QUOTE_MARGIN = "    "
LIVE_REFUSALS = 3


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `run` and `go` share."""
    options.add_participants(parser, "who builds and reviews, in order (default: the saved ones, or claude,codex)")
    parser.add_argument("--model", metavar="MODEL", help="the first builder's model, or TOOL=MODEL,... for several")
    parser.add_argument("--review-model", metavar="MODEL", help="the first reviewer's model, or TOOL=MODEL,...")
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
    shown_warnings: set[str] = set()
    try:
        with _progress_display(shown_warnings) as on_progress:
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
                model=args.model,
                review_model=args.review_model,
                on_progress=on_progress,
                **arguments,
            )
        unseen = [warning for warning in run.warnings if warning not in shown_warnings]
        return result_of(run)._replace(warnings=unseen)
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
    lines.append("")
    if run.tokens or run.cost:
        lines.append(f"Used {spent(run.tokens, run.cost)}.")
    lines.append(summary(run))

    # A finished run has a reason only if its merge was refused.
    has_succeeded = run.status == "done" and not run.reason
    is_ok = has_succeeded or run.status in ("planned", "running")
    return Result(run, lines, run.warnings, status=0 if is_ok else 1)


def rows(run: Run) -> Iterator[str]:
    """Return the lines of a table with one row for each task."""
    heading = ("WAVE", "TASK", "STAGE", "AGENTS", "TOKENS", "COST", "TIME", "")
    return table([heading, *map(_row, run.tasks)])


def summary(run: Run) -> str:
    """Say how a run stands, and what to do next."""
    if run.status == "planned":
        return "Nothing was started."
    if run.status == "running":
        return f"It is running, towards {run.branch}. Follow it with segue status --wait; end it with segue go --stop."
    if run.status != "done":
        return _unfinished_summary(run)
    if run.pull_request:
        return f"Done. The work is in {run.pull_request.url}\nNext: segue review --pr {run.pull_request.number} --apply"
    if run.merged:
        return f"Done, and merged from {run.branch}."
    if run.reason:
        return f"Done. The work is on {run.branch}. It was not merged or sent. {run.reason}"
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
    minutes, seconds = divmod(int(sum(step.seconds for step in task.steps)), 60)
    usage = (f"{task.tokens:,}", dollars(task.cost), f"{minutes}:{seconds:02}")
    note = task.reason.partition("\n")[0] or _activity(task)
    return str(task.wave), task.id, _stage(task), _agents(task), *usage, note


def _activity(task: TaskResult) -> str:
    """Return the file or the command that a task's agent is working on."""
    return "".join(step.detail for step in task.steps if not step.outcome)


def dollars(cost: float) -> str:
    """Write a cost, or a dash if none was reported."""
    if not cost:
        return "-"
    return f"${cost:,.2f}" if cost >= 0.01 else "<$0.01"


def spent(tokens: int, cost: float) -> str:
    """Write tokens and their cost, as in "1,200 tokens and $0.04"."""
    used = counted(tokens, "token")
    return f"{used} and {dollars(cost)}" if cost else used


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
        yield from (f"{QUOTE_MARGIN}refused: {call}" for call in step.refused)
    if task.gate:
        remark = " (no commands are set)" if task.gate.status == "unchecked" else ""
        yield f"  gate: {task.gate.status}{remark}"
        yield from indented(task.gate.failures(), QUOTE_MARGIN)
    if task.verdict:
        remark = "" if task.verdict.independent else " (not independent)"
        yield f"  review of {task.verdict.commit[:COMMIT_LENGTH]}: {task.verdict.verdict}{remark}"
        yield from indented(task.verdict.text(), QUOTE_MARGIN)
    yield from _result_lines(task)


def _result_lines(task: TaskResult) -> Iterator[str]:
    """Yield what a task's builder said and changed, and how to take the task up."""
    if task.first_answer.strip() and task.first_answer != task.answer:
        yield "  the builder said at first:"
        yield from indented(task.first_answer, QUOTE_MARGIN)
    if task.answer.strip():
        yield "  the builder asks:" if is_question(task.question) else "  the builder says:"
        yield from indented(task.answer, QUOTE_MARGIN)
    if task.diffstat:
        yield "  changes:"
        yield from (QUOTE_MARGIN + line.strip() for line in task.diffstat.splitlines())
    if task.stage == "blocked":
        first_line, _, rest = task.reason.partition("\n")
        yield f"  blocked: {first_line}"
        yield from indented(rest, QUOTE_MARGIN)
        yield f"  worktree: {task.worktree or '-'}"
    if task.open_command:
        yield f"  to open its conversation: {task.open_command}"


@contextmanager
def _progress_display(shown_warnings: set[str]) -> Iterator[Callable[[Run], None]]:
    """Yield a function that shows progress on stderr: a live table in a terminal, or else a line for each change.

    Each warning is shown as soon as it is known, and is added to `shown_warnings`.
    """

    def new_warnings(run: Run) -> list[str]:
        warnings = [warning for warning in run.warnings if warning not in shown_warnings]
        shown_warnings.update(warnings)
        return [f"warning: {one_line(warning)}" for warning in warnings]

    if not sys.stderr.isatty():
        last_lines: dict[str, list[str]] = {}

        def print_changes(run: Run) -> None:
            changes = new_warnings(run)
            for task in run.tasks:
                lines = [one_line(f"{task.id}: {_stage(task)} {_agents(task)}"), *_live_notes(task)]
                if _activity(task):
                    lines.append(f"{task.id}: {_activity(task)}")
                changes += [line for line in lines if line not in last_lines.get(task.id, [])]
                last_lines[task.id] = lines
            for line in changes:
                print(line, file=sys.stderr, flush=True)

        yield print_changes
        return

    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(stderr=True), transient=True, auto_refresh=False) as live:

        def redraw(run: Run) -> None:
            for warning in new_warnings(run):
                live.console.print(Text(warning))
            notes = [note for task in run.tasks for note in _live_notes(task)]
            live.update(Text("\n".join([*rows(run), *notes]), no_wrap=True, overflow="ellipsis"), refresh=True)

        yield redraw


def _live_notes(task: TaskResult) -> list[str]:
    """Return the lines that say why an unfinished task's last round failed, and what its agents were refused."""
    if task.stage == "done":
        return []
    refused = [call for step in task.steps for call in step.refused]
    notes = [f"last round: {task.problem}"] if task.problem else []
    notes += [f"refused: {call}" for call in refused[-LIVE_REFUSALS:]]
    return [one_line(f"{task.id}: {note}") for note in notes]
