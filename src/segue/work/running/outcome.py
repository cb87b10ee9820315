"""A run as callers see it."""

import time
from datetime import datetime
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.workcopy import FOLDER, WORKTREES, WorkCopy, state_file
from segue.session.lease import Folder
from segue.work.checking.gate import Gate
from segue.work.checking.verdicts import Verdict
from segue.work.running import state
from segue.work.running.state import RunState, RunStatus, Stage, Step, TaskProgress

STOP_SECONDS = 60
DROPPED = "{} is no longer in the plan. Its work stays on the branch {}."


class TaskResult(NamedTuple):
    """`worktree` and `branch` are there until its work is in the run's branch."""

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


class Run(NamedTuple):
    """`reason` says why it is not done or, if it is, why it was not merged as asked."""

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


def run_status(*, wait: bool = False, timeout: float | None = None, cwd: Folder = None) -> Run | None:
    """The latest run in this working copy. With `wait`, once it has ended or `timeout` seconds have passed."""
    workcopy, start = WorkCopy.at(cwd).owner(), time.monotonic()
    while (
        (is_running := state.is_running(workcopy)) and wait and (timeout is None or time.monotonic() - start < timeout)
    ):
        time.sleep(0.1)
    if not (run := state.latest(workcopy)):
        return None
    if run.status == "running" and not is_running and not state.is_running(workcopy):
        run.status, run.reason = "stopped", "It was killed."
    return outcome(workcopy, run)


def stop_run(*, cwd: Folder = None) -> Run:
    """Returns once its agents have gone. `go` takes it up again."""
    workcopy = WorkCopy.at(cwd).owner()
    if state.is_running(workcopy):
        state_file(workcopy.root, state.STOP).touch(mode=0o600)
    if not (run := run_status(wait=True, timeout=STOP_SECONDS, cwd=cwd)):
        raise SegueError("not_found", "There is no run in this working copy.", "Start one with segue run or segue go.")
    return run


def outcome(workcopy: WorkCopy, run: RunState) -> Run:
    tokens, cost = sum(step.tokens for step in run.steps()), round(sum(step.cost for step in run.steps()), 4)
    tasks = [_task(workcopy, run, each) for each in run.tasks]
    dropped = (_task(workcopy, run, each) for each in run.set_aside)
    warnings = run.warnings + [DROPPED.format(each.id, each.branch) for each in dropped if each.branch]
    return Run(run.id, run.status, run.reason, run.branch, run.merged, run.resume_at, tokens, cost, tasks, warnings)


def _task(workcopy: WorkCopy, run: RunState, it: TaskProgress) -> TaskResult:
    name, is_open = run.name_of(it), it.head and it.stage != "done"
    return TaskResult(
        id=it.task.id,
        wave=it.wave,
        role=it.task.role,
        stage=it.stage,
        reason=it.reason,
        round=it.round,
        branch=f"segue/{name}" if is_open else None,
        worktree=str(workcopy.root / FOLDER / WORKTREES / name) if is_open else None,
        commit=it.head if it.head != it.base else None,
        answer=it.answer,
        gate=it.gate,
        verdict=it.verdict,
        steps=list(it.steps),
        claimed_by=it.claimed_by,
    )
