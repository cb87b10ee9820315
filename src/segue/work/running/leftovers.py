"""Remove the worktrees of finished tasks, including those that a killed run left behind."""

import os
from contextlib import suppress
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.git import commit_of, try_git
from segue.core.workcopy import WorkCopy, state_file
from segue.work.running import state
from segue.work.running.state import RunState, TaskProgress
from segue.work.worktree import Worktree, clear_abandoned_worktrees

LEFT_OUT_FOLDER = "left-out"


def save_left_out(worktree: Worktree, progress: TaskProgress) -> str | None:
    """Move the ignored files that a builder wrote out of the worktree. If there were any, return a warning."""
    if not progress.left_out:
        return None
    folder = state_file(worktree.workcopy.root, f"{LEFT_OUT_FOLDER}/{worktree.path.name}")
    names = set(progress.left_out).intersection(worktree.left_out(since=0))
    for name in names:
        os.renames(worktree.path / name, folder / name)
    if not names:
        return None
    return f"Ignored or set-up files that a builder wrote are not committed. They are in {folder}."


def opened_marker(workcopy: WorkCopy, name: str) -> Path:
    """Return the file that marks a finished task's worktree as one that the user opened again."""
    return state_file(workcopy.root, f"runs/{name}.opened")


def clear_leftovers(workcopy: WorkCopy) -> list[str]:
    """Remove the worktrees and branches that a kill left, and return warnings. The caller holds the run's lock."""
    clear_abandoned_worktrees(workcopy)
    listed = try_git(workcopy.root, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/segue/") or ""
    names_with_branches = set(listed.splitlines())  # a task's branch is removed last, so any leftover has one
    warnings = []
    for run in state.every_run(workcopy):
        for progress in run.every_task():
            name = run.name_of(progress)
            if name in names_with_branches and _is_finished_with(workcopy, run, name):
                with suppress(SegueError, OSError):  # what cannot be removed now must not stop this run
                    warnings += _finish_cleaning(workcopy, name, progress)
    return warnings


def _is_finished_with(workcopy: WorkCopy, run: RunState, name: str) -> bool:
    """Say whether nobody needs a worktree. A task that a plan's edit restarted shares its name with its old self."""
    users = [progress for progress in run.every_task() if run.name_of(progress) == name]
    return all(progress.stage == "done" for progress in users) and not opened_marker(workcopy, name).exists()


def _finish_cleaning(workcopy: WorkCopy, name: str, progress: TaskProgress) -> list[str]:
    """Remove a finished task's worktree and branch. The user may have worked there since, so any change is kept."""
    worktree = Worktree(workcopy, name, branch=f"segue/{name}", prepared=progress.prepared)
    branch = f"refs/heads/{worktree.branch}"
    warnings = []
    if worktree.exists():
        tip = commit_of(workcopy.root, branch) or progress.head
        worktree.reclaim(progress.head)
        tree = worktree.stage()
        if tree != worktree.tree(progress.head):
            kept_ref = worktree.set_aside(tree, tip)
            warnings.append(f"The worktree of the finished task {name} was removed. Its files are in {kept_ref}.")
        warning = save_left_out(worktree, progress)
        if warning:
            warnings.append(warning)
    worktree.remove()
    try_git(workcopy.root, "update-ref", "-d", branch, progress.head)
    return warnings
