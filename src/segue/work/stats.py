"""Figures on sessions and runs. They stay on this machine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

import msgspec
from msgspec.structs import astuple

from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.workcopy import FOLDER, WorkCopy, state_file
from segue.session.journal import Journal
from segue.session.lease import Folder, Lease
from segue.session.participants import participant_named
from segue.session.showing import session_show
from segue.work.running import state
from segue.work.running.lease import ORCHESTRATOR
from segue.work.running.state import RunState, TaskProgress

VERSION = 1


class Tally(msgspec.Struct):
    """The figures for one tool, or for all tools."""

    sessions: int = 0  # sessions that it led
    tasks: int = 0  # tasks of which it was the last builder
    tasks_done: int = 0
    gated: int = 0  # tasks whose first gate ran on its work
    passed_first_time: int = 0
    reviews: int = 0
    failovers: int = 0  # turns that it could not finish, and another tool took over
    tokens: int = 0
    cost: float = 0

    def __add__(self, other: "Tally") -> "Tally":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Tally(*(left + right for left, right in pairs))


class Stats(msgspec.Struct):
    """A repository's figures. `carried_over` counts the tasks that closed sessions left unfinished."""

    total: Tally
    tools: dict[str, Tally]
    sessions_closed: int
    carried_over: int


class Metrics(msgspec.Struct):
    """The stored figures of a closed session. They are kept in the main worktree, to outlive the session's worktree."""

    version: int
    session_id: str
    type: str
    orchestrator: str
    started_at: datetime
    closed_at: datetime
    tasks: list[str]  # how each task ended, such as "done"
    runs: dict[str, dict[str, Tally]]  # by run id, then by tool


def stats(*, cwd: Folder = None) -> Stats:
    """Add up the repository's closed sessions, and this working copy's other sessions and runs, by tool."""
    workcopy = WorkCopy.at(cwd).owner()
    closed = sorted(_recorded_metrics(workcopy), key=lambda metrics: metrics.closed_at)

    # Both are keyed by id, so that nothing counts twice. The newest figures for a run win.
    orchestrators = _orchestrators(workcopy)
    runs: dict[str, dict[str, Tally]] = {}
    for metrics in closed:
        orchestrators[metrics.session_id] = metrics.orchestrator
        runs.update(metrics.runs)
    for run in state.every_run(workcopy):
        runs[run.id] = _run_tallies(run)

    tools = defaultdict[str, Tally](Tally)
    for orchestrator in orchestrators.values():
        tools[orchestrator].sessions += 1
    for tallies in runs.values():
        for name, tally in tallies.items():
            tools[name] += tally

    endings = [ending for metrics in closed for ending in metrics.tasks]
    return Stats(
        total=sum(tools.values(), Tally()),
        tools=dict(sorted(tools.items())),
        sessions_closed=len(closed),
        carried_over=len(endings) - endings.count("done"),
    )


def record_metrics(
    workcopy: WorkCopy, lease: Lease, journal: Journal, runs: list[RunState], tasks: Sequence[str]
) -> None:
    """Store the figures of a session that is closing. `tasks` says how each of its tasks ended."""
    metrics = Metrics(
        version=VERSION,
        session_id=lease.session_id,
        type=journal.type,
        orchestrator=lease.orchestrator,
        started_at=lease.acquired_at,
        closed_at=datetime.now(UTC),
        tasks=list(tasks),
        runs={run.id: _run_tallies(run) for run in runs},
    )
    path = state_file(workcopy.main, f"metrics/{lease.session_id}.json", create=True)
    write_atomically(path, [msgspec.json.encode(metrics)])


def _recorded_metrics(workcopy: WorkCopy) -> Iterator[Metrics]:
    """Yield the figures of each closed session. Damaged files are skipped."""
    for path in (workcopy.main / FOLDER).glob("metrics/*.json"):
        with suppress(OSError, msgspec.DecodeError):
            metrics = msgspec.json.decode(path.read_bytes(), type=Metrics)
            if metrics.version == VERSION:
                yield metrics


def _orchestrators(workcopy: WorkCopy) -> dict[str, str]:
    """Return the tool that led each session here, by session id. Read-only briefs and runs' leases are skipped."""
    orchestrators = {}
    for path in (workcopy.root / FOLDER).glob("sessions/*.json"):
        with suppress(SegueError):
            brief = session_show(path, cwd=workcopy.root)
            orchestrator = brief.get("orchestrator", ORCHESTRATOR)
            if not brief.get("read_only") and orchestrator != ORCHESTRATOR:
                orchestrators[brief["session_id"]] = orchestrator
    return orchestrators


def _run_tallies(run: RunState) -> dict[str, Tally]:
    """Return a run's figures, by product."""
    tools = defaultdict[str, Tally](Tally)
    for progress in run.every_task():
        for name, tally in _task_tallies(progress):
            tools[_product(name)] += tally
    return dict(tools)


def _task_tallies(progress: TaskProgress) -> Iterator[tuple[str, Tally]]:
    """Yield each thing that counts in a task, with the name of the tool that it counts for."""
    for step in progress.steps:
        is_review = step.role == "reviewer" and step.outcome == "finished"
        yield step.tool, Tally(reviews=int(is_review), tokens=step.tokens, cost=step.cost)

    for step, next_step in pairwise(progress.steps):
        was_replaced = step.role == next_step.role and step.tool != next_step.tool
        if was_replaced and step.outcome not in ("finished", "stopped"):
            yield step.tool, Tally(failovers=1)

    last_step = progress.last_builder_step()
    if not last_step:
        return
    yield last_step.tool, Tally(tasks=1, tasks_done=int(progress.stage == "done"))

    if progress.first_gate in ("passed", "failed"):
        finished = [step for step in progress.builder_steps() if step.outcome == "finished"]
        gated_step = finished[0] if finished else last_step
        yield gated_step.tool, Tally(gated=1, passed_first_time=int(progress.first_gate == "passed"))


def _product(name: str) -> str:
    """Return a participant's product, such as `devin` for `devin-api`. Any other name is returned unchanged."""
    try:
        return participant_named(name).product
    except SegueError:
        return name
