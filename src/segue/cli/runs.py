"""What `run`, `go` and `status` share: a run's options, and its table."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from segue.cli import options
from segue.cli.output import Result, table
from segue.core.terminal import one_line
from segue.work.running.outcome import Run, TaskResult, run_status

SHARED = ("participants", "merge", "wait", "max_minutes", "max_cost", "ignore_limits", "detach", "session_id", "apply")
HANDOVERS = {
    None: "",
    "copy": ", with the conversation copied",
    "transcript": ", from a transcript (it was not copied)",
}


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_participants(parser, "who builds and reviews, in order (default: the saved ones, else claude,codex)")
    parser.add_argument("--wait", action="store_true", help="if all agents are limited, wait for the first reset")
    parser.add_argument("--max-minutes", metavar="N", type=_amount, help="stop after so long")
    parser.add_argument("--max-cost", metavar="USD", type=_amount, help="stop once the tools report this much")
    parser.add_argument("--ignore-limits", action="store_true", help="try the tools that were limited earlier, too")
    parser.add_argument("--detach", action="store_true", help="go on in the background; see segue status --wait")
    parser.add_argument("--apply", action="store_true", help="let a hosted builder be given work, which costs money")
    options.add_session_id(parser)


def followed(start: Callable[..., Run], args: argparse.Namespace, **given: Any) -> Result:
    try:
        with _live() as on_progress:
            return result_of(start(**{name: getattr(args, name) for name in SHARED}, on_progress=on_progress, **given))
    except KeyboardInterrupt:
        if not (stopped := run_status()):
            raise
        return result_of(stopped)._replace(status=130)


def result_of(run: Run) -> Result:
    is_well = run.status in ("planned", "running") or (run.status == "done" and not run.reason)
    told = [line for task in run.tasks for line in details(task)]
    return Result(run, [*rows(run), *told, "", summary(run)], run.warnings, status=int(not is_well))


def rows(run: Run) -> Iterator[str]:
    return table([("WAVE", "TASK", "STAGE", "AGENTS", "TOKENS", "TIME", ""), *map(_row, run.tasks)])


def summary(run: Run) -> str:
    if run.status == "planned":
        return "Nothing was started."
    if run.status == "running":
        return f"It is running, towards {run.branch}. Follow it with segue status --wait; end it with segue go --stop."
    if run.status != "done":
        passed = f" Passed work is on {run.branch}." * any(task.stage == "done" for task in run.tasks)
        again = "" if run.is_waiting_for_someone() else " To carry on, with the same flags: segue go"
        return f"The run is {run.status}.{passed} {run.reason}{again}"
    if run.merged:
        return f"Done, and merged from {run.branch}."
    return f"Done. The work is on {run.branch}." + (f" It was not merged. {run.reason}" if run.reason else "")


def _row(task: TaskResult) -> tuple[str, ...]:
    names = [step.tool for step in task.steps if step.role == "builder"]
    agents = " > ".join(name for at, name in enumerate(names) if names[at - 1 : at] != [name])
    if reviewer := next((step.tool for step in reversed(task.steps) if step.role == "reviewer"), None):
        agents += f", review {reviewer}"
    stage = task.stage + (f" (round {task.round})" if task.round > 1 else "")
    seconds, tokens = int(sum(step.seconds for step in task.steps)), sum(step.tokens for step in task.steps)
    now = task.reason or "".join(step.detail for step in task.steps if not step.outcome)
    return str(task.wave), task.id, stage, agents, f"{tokens:,}", f"{seconds // 60}:{seconds % 60:02}", now


def details(task: TaskResult) -> Iterator[str]:
    if not (task.steps or task.stage == "blocked"):
        return
    yield f"\n{task.id}"
    for step in task.steps:
        how = f"{step.outcome or 'running'}{HANDOVERS[step.handover]}".replace("_", " ")
        who = " ".join(filter(None, [step.role, step.tool, step.conversation]))
        yield f"  {who}: {how}{f'. {step.detail}' * bool(step.detail)}"
    if task.gate:
        yield f"  gate: {task.gate.status}" + " (no commands are set)" * (task.gate.status == "unchecked")
        yield from (f"    {line}" for line in task.gate.failures().splitlines())
    if verdict := task.verdict:
        yield f"  review of {verdict.commit[:10]}: {verdict.verdict}" + " (not independent)" * (not verdict.independent)
        yield from (f"    {line}" for line in verdict.text().splitlines())
    if task.stage == "done" and task.role == "discovery":
        yield from (f"    {line}" for line in task.answer.splitlines())
    if task.stage == "blocked":
        yield f"  blocked: {task.reason}\n  worktree: {task.worktree or '-'}"


@contextmanager
def _live() -> Iterator[Callable[[Run], None]]:
    """On stderr: a table in a terminal, and elsewhere a line for each change."""
    if not sys.stderr.isatty():
        said: dict[str, str] = {}

        def say(run: Run) -> None:
            for task in run.tasks:
                if said.get(task.id) != (line := one_line(f"{task.id}: {' '.join(_row(task)[2:4])}")):
                    said[task.id] = line
                    print(line, file=sys.stderr, flush=True)

        yield say
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(stderr=True), transient=True, auto_refresh=False) as live:
        yield lambda run: live.update(Text("\n".join(rows(run)), no_wrap=True, overflow="ellipsis"), refresh=True)


def _amount(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and float(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return float(text)
