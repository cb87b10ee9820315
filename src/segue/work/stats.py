"""Figures on sessions and runs. They stay on this machine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import msgspec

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
    """A task counts for the builder that had it last, its first gate for the one that was first gated."""

    sessions: int = 0
    tasks: int = 0
    tasks_done: int = 0
    gated: int = 0
    passed_first_time: int = 0
    reviews: int = 0
    failovers: int = 0
    tokens: int = 0
    cost: float = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(a + b for a, b in zip(*map(msgspec.structs.astuple, (self, other)), strict=True)))


class Stats(msgspec.Struct):
    total: Tally
    tools: dict[str, Tally]
    sessions_closed: int
    carried_over: int


class Metrics(msgspec.Struct):
    """A closed session's. They are kept in the main worktree, and so outlive the one that it ran in."""

    version: int
    session_id: str
    type: str
    orchestrator: str
    started_at: datetime
    closed_at: datetime
    tasks: list[str]
    runs: dict[str, dict[str, Tally]]


def stats(*, cwd: Folder = None) -> Stats:
    """Of every closed session of the repository, and all else in this working copy. A run counts once, by its id."""
    workcopy = WorkCopy.at(cwd).owner()
    closed = sorted(_recorded(workcopy), key=lambda each: each.closed_at)
    runs = {id: tallies for each in closed for id, tallies in each.runs.items()}
    runs |= {run.id: _tallies(run) for run in state.every_run(workcopy)}
    tools = defaultdict[str, Tally](Tally)
    for leader in (dict(_leaders(workcopy)) | {each.session_id: each.orchestrator for each in closed}).values():
        tools[leader].sessions += 1
    for name, tally in (item for tallies in runs.values() for item in tallies.items()):
        tools[name] += tally
    carried = sum(kind != "done" for each in closed for kind in each.tasks)
    return Stats(sum(tools.values(), Tally()), dict(sorted(tools.items())), len(closed), carried)


def record_metrics(
    workcopy: WorkCopy, lease: Lease, journal: Journal, runs: list[RunState], tasks: Sequence[str]
) -> None:
    times, tallies = (lease.acquired_at, datetime.now(UTC)), {run.id: _tallies(run) for run in runs}
    metrics = Metrics(VERSION, lease.session_id, journal.type, lease.orchestrator, *times, list(tasks), tallies)
    path = state_file(workcopy.main, f"metrics/{lease.session_id}.json", create=True)
    write_atomically(path, [msgspec.json.encode(metrics)])


def _recorded(workcopy: WorkCopy) -> Iterator[Metrics]:
    for path in (workcopy.main / FOLDER).glob("metrics/*.json"):
        with suppress(OSError, msgspec.DecodeError):
            if (metrics := msgspec.json.decode(Path(path).read_bytes(), type=Metrics)).version == VERSION:
                yield metrics


def _leaders(workcopy: WorkCopy) -> Iterator[tuple[str, str]]:
    """A lease that a run took for itself is no session of a tool's."""
    for path in (workcopy.root / FOLDER).glob("sessions/*.json"):
        with suppress(SegueError):
            brief = session_show(path, cwd=workcopy.root)
            if not brief.get("read_only") and brief.get("orchestrator", ORCHESTRATOR) != ORCHESTRATOR:
                yield brief["session_id"], brief["orchestrator"]


def _tallies(run: RunState) -> dict[str, Tally]:
    tools = defaultdict[str, Tally](Tally)
    for progress in (*run.set_aside, *run.tasks):
        for name, tally in _of_task(progress):
            tools[_product(name)] += tally
    return dict(tools)


def _of_task(it: TaskProgress) -> Iterator[tuple[str, Tally]]:
    """A failover counts for the tool that could not go on."""
    for step in it.steps:
        is_review = step.role == "reviewer" and step.outcome == "finished"
        yield step.tool, Tally(reviews=int(is_review), tokens=step.tokens, cost=step.cost)
    for one, other in pairwise(it.steps):
        if one.role == other.role and one.tool != other.tool and one.outcome not in ("finished", "stopped"):
            yield one.tool, Tally(failovers=1)
    if not (turns := [step for step in it.steps if step.role == "builder"]):
        return
    yield turns[-1].tool, Tally(tasks=1, tasks_done=int(it.stage == "done"))
    if it.first_gate in ("passed", "failed"):
        first = next((step for step in turns if step.outcome == "finished"), turns[-1])
        yield first.tool, Tally(gated=1, passed_first_time=int(it.first_gate == "passed"))


def _product(name: str) -> str:
    with suppress(SegueError):
        return participant_named(name).product
    return name
