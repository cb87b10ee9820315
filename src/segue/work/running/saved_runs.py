"""List a working copy's runs, read a run's feed, and open a builder's conversation."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from segue.core.errors import SegueError, suggestion
from segue.core.workcopy import WorkCopy
from segue.history.resuming import resume_command
from segue.history.stores import find
from segue.session.lease import Folder
from segue.work.agents.supervising import Watch
from segue.work.environment.provide import WorktreeEnvironment
from segue.work.running import state
from segue.work.running.feed import FeedEntry, read_feed
from segue.work.running.leftovers import opened_marker
from segue.work.running.outcome import Run, outcome
from segue.work.running.state import RunState, RunStatus, TaskProgress
from segue.work.running.worktree_setup import WorktreeSetup
from segue.work.worktree import Worktree, require_writable_git

POLL_SECONDS = 0.2


class RunSummary(NamedTuple):
    """One run in a list. `started_at` is None for an old run in which no agent ever started."""

    id: str
    status: RunStatus
    reason: str
    started_at: datetime | None
    branch: str
    merged: bool
    tasks: int
    tasks_done: int
    tokens: int
    cost: float


class OpenedTask(NamedTuple):
    """How to open a builder's conversation: run `command` in `worktree`, with `variables` set."""

    task: str
    tool: str
    conversation: str
    worktree: str
    command: str | None
    variables: dict[str, str]


def list_runs(*, cwd: Folder = None) -> list[RunSummary]:
    """Return this working copy's runs, the most recently active first."""
    workcopy = WorkCopy.at(cwd).owner()
    return [_summary(_as_it_stands(workcopy, run)) for run in state.every_run(workcopy)]


def show_run(id: str | None = None, *, cwd: Folder = None) -> Run:
    """Return the run whose id starts or ends with `id`. By default, return the latest run."""
    workcopy = WorkCopy.at(cwd).owner()
    return outcome(workcopy, _as_it_stands(workcopy, state.find(workcopy, id)))


def run_feed(id: str | None = None, *, after: int = 0, cwd: Folder = None) -> list[FeedEntry]:
    """Return a run's feed so far, oldest entry first. By default, use the latest run.

    To get only what is new, give the `position` of the last entry that you have as `after`.
    """
    if after < 0:
        raise SegueError("usage", "A position in a feed cannot be negative.", "Give 0, or an entry's position.")
    workcopy = WorkCopy.at(cwd).owner()
    return read_feed(workcopy, state.find(workcopy, id).id, after)


def follow_run(id: str | None = None, *, after: int = 0, cwd: Folder = None) -> Iterator[FeedEntry]:
    """Yield the entries of `run_feed`, and then each new entry until the run is no longer under way."""
    workcopy = WorkCopy.at(cwd).owner()
    run_id = state.find(workcopy, id).id
    while True:
        is_under_way = state.is_under_way(workcopy, run_id)  # asked first, so that the last entries are not missed
        for entry in read_feed(workcopy, run_id, after):
            after = entry.position
            yield entry
        if not is_under_way:
            return
        time.sleep(POLL_SECONDS)


def open_task(id: str | None = None, task: str | None = None, *, cwd: Folder = None) -> OpenedTask:
    """Get a task's worktree ready, and return how to open its builder's conversation there. No agent is started.

    A finished task's worktree is made again, at the task's commit, and stays until the run is dropped.
    `task` may be left out if only one task has a conversation.
    """
    workcopy = WorkCopy.at(cwd).owner()
    run = state.find(workcopy, id)
    progress = _task_to_open(run, task)
    if state.is_under_way(workcopy, run.id):
        raise SegueError("busy", "The run is under way.", "Wait for it, or stop it with segue go --stop.")
    step = progress.last_conversation()
    assert step and step.conversation
    found = find(step.conversation, step.tool)

    name = run.name_of(progress)
    worktree = Worktree(workcopy, name, branch=f"segue/{name}")
    if not worktree.exists():
        if progress.stage != "done":
            raise SegueError("not_found", f"The worktree of {progress.task.id} is gone.", "segue go makes it again.")
        require_writable_git(workcopy.root)
        opened_marker(workcopy, name).touch()
        try:
            WorktreeSetup.of(workcopy).prepare(worktree, progress.head, Watch())
        except BaseException:
            worktree.remove()  # or the next call would take it for a prepared one
            raise
    return OpenedTask(
        task=progress.task.id,
        tool=step.tool,
        conversation=step.conversation,
        worktree=str(worktree.path),
        command=resume_command(found),
        variables=WorktreeEnvironment(worktree).variables(),
    )


def _task_to_open(run: RunState, task_id: str | None) -> TaskProgress:
    tasks = {progress.task.id: progress for progress in run.tasks if progress.last_conversation()}
    if not tasks:
        raise SegueError("not_found", f"No builder of {run.id} has a conversation on this machine.")
    if task_id is None and len(tasks) > 1:
        raise SegueError("ambiguous", f"{run.id} has several tasks.", f"Name one of: {', '.join(tasks)}")
    if task_id is None:
        return next(iter(tasks.values()))
    if task_id not in tasks:
        raise SegueError("not_found", f"No task {task_id} has a conversation.", suggestion(task_id, list(tasks)))
    return tasks[task_id]


def _as_it_stands(workcopy: WorkCopy, run: RunState) -> RunState:
    """Return the run, marked as stopped if it was saved as running and no process runs it."""
    if run.status != "running" or state.is_under_way(workcopy, run.id):
        return run
    current = state.find(workcopy, run.id)  # it may have ended since it was read
    if current.status == "running":
        current.mark_killed()
    return current


def _summary(run: RunState) -> RunSummary:
    first_turn = min((step.started_at for step in run.steps()), default=None)
    return RunSummary(
        id=run.id,
        status=run.status,
        reason=run.reason,
        started_at=run.started_at or first_turn,
        branch=run.branch,
        merged=run.merged,
        tasks=len(run.tasks),
        tasks_done=len(run.tasks) - len(run.unfinished_tasks()),
        tokens=run.tokens(),
        cost=round(run.cost(), state.COST_DECIMALS),
    )
