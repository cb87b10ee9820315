"""A run as callers see it, and the calls that follow or stop a run from outside."""

import math
import time
from datetime import datetime
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.workcopy import FOLDER, WORKTREES, WorkCopy, state_file
from segue.session.lease import Folder
from segue.work.checking.gate import Gate
from segue.work.checking.verdicts import Verdict
from segue.work.running import state
from segue.work.running.state import COST_DECIMALS, Pull, RunState, RunStatus, Stage, Step, TaskProgress

STOP_SECONDS = 60
POLL_SECONDS = 0.1


class TaskResult(NamedTuple):
    """Where one task of a run stands. It has a `worktree` and a `branch` until its work is in the run's branch."""

    id: str
    wave: int
    role: str
    stage: Stage
    reason: str
    round: int
    branch: str | None
    worktree: str | None
    commit: str | None
    answer: str
    gate: Gate | None
    verdict: Verdict | None
    steps: list[Step]
    claimed_by: str | None = None
    question: str = ""  # what the builder asked, until `go` is given a note
    problem: str = ""  # why the last round failed
    diffstat: str = ""
    tokens: int = 0
    cost: float = 0
    open_command: str | None = None  # opens the builder's conversation in its worktree
    first_answer: str = ""  # the builder's account of the whole task. A later `answer` is about one round's fixes


class Run(NamedTuple):
    """Where a run stands. `reason` says why it is not done or, if it is done, why it was not merged or sent."""

    id: str
    status: RunStatus
    reason: str
    branch: str
    merged: bool
    resume_at: datetime | None
    tokens: int
    cost: float
    tasks: list[TaskResult]
    warnings: list[str]
    pull_request: Pull | None = None  # set once the run's work is in a pull request

    def is_waiting_for_someone(self) -> bool:
        """Say whether the run paused because a task needs someone to act. If so, `reason` names the next command."""
        if self.status != "paused" or self.resume_at:
            return False
        # Such a run's reason is made of the reasons of its waiting tasks.
        return any(task.reason and task.reason in self.reason for task in self.tasks)


def run_status(*, wait: bool = False, timeout: float | None = None, cwd: Folder = None) -> Run | None:
    """Return the latest run in this working copy, or None if there has been no run.

    With `wait`, first wait until the run has ended or `timeout` seconds have passed.
    """
    workcopy = WorkCopy.at(cwd).owner()
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    was_running = state.is_running(workcopy)
    while wait and was_running and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        was_running = state.is_running(workcopy)

    run = state.latest(workcopy)
    if not run:
        return None
    # The lock is tested both before and after the read, because a run may have begun or ended in between.
    if run.status == "running" and not was_running and not state.is_running(workcopy):
        run.mark_killed()
    return outcome(workcopy, run)


def stop_run(*, cwd: Folder = None) -> Run:
    """Stop the run that is under way, wait for its agents to exit, and return the run. `go` resumes it."""
    workcopy = WorkCopy.at(cwd).owner()
    if state.is_running(workcopy):
        state_file(workcopy.root, state.STOP).touch(mode=0o600)
    run = run_status(wait=True, timeout=STOP_SECONDS, cwd=cwd)
    if not run:
        raise SegueError("not_found", "There is no run in this working copy.", "Start one with segue run or segue go.")
    return run


def outcome(workcopy: WorkCopy, run: RunState) -> Run:
    """Turn a run's saved state into the result that callers see."""
    warnings = list(run.warnings)
    for progress in run.set_aside:
        dropped = task_result(workcopy, run, progress)
        if dropped.branch:
            warnings.append(f"{dropped.id} is no longer in the plan. Its work stays on the branch {dropped.branch}.")
    return Run(
        id=run.id,
        status=run.status,
        reason=run.reason,
        branch=run.branch,
        merged=run.merged,
        resume_at=run.resume_at,
        tokens=run.tokens(),
        cost=round(run.cost(), COST_DECIMALS),
        tasks=[task_result(workcopy, run, progress) for progress in run.tasks],
        warnings=warnings,
        pull_request=run.pull_request if run.published == run.tip else None,
    )


def task_result(workcopy: WorkCopy, run: RunState, progress: TaskProgress) -> TaskResult:
    """Turn one task's saved state into the result that callers see."""
    name = run.name_of(progress)
    has_worktree = bool(progress.head) and progress.stage != "done"
    worktree = workcopy.root / FOLDER / WORKTREES / name
    return TaskResult(
        id=progress.task.id,
        wave=progress.wave,
        role=progress.task.role,
        stage=progress.stage,
        reason=progress.reason,
        round=progress.round,
        branch=f"segue/{name}" if has_worktree else None,
        worktree=str(worktree) if has_worktree else None,
        commit=progress.head if progress.head != progress.base else None,
        answer=progress.answer,
        gate=progress.gate,
        verdict=progress.verdict,
        steps=list(progress.steps),
        claimed_by=progress.claimed_by,
        question=progress.question,
        problem=progress.problem,
        diffstat=progress.diffstat,
        tokens=sum(step.tokens for step in progress.steps),
        cost=round(sum(step.cost for step in progress.steps), COST_DECIMALS),
        open_command=_open_command(run, progress),
        first_answer=progress.first_answer,
    )


def _open_command(run: RunState, progress: TaskProgress) -> str | None:
    if not progress.last_conversation():
        return None
    command = f"segue runs open {run.id}"
    return command if len(run.tasks) == 1 else f"{command} {progress.task.id}"
