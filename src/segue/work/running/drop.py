"""Drop a run: remove its worktrees, branches and records, and keep its work under private refs."""

from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.git import commit_of, git, try_git
from segue.core.locks import locked
from segue.core.workcopy import WorkCopy, state_file
from segue.session.lease import Folder
from segue.work.running import state
from segue.work.running.feed import feed_file
from segue.work.running.leftovers import opened_marker, save_left_out
from segue.work.running.start import runnable
from segue.work.running.state import RunState, TaskProgress
from segue.work.worktree import Worktree, require_writable_git

DROPPED = "refs/segue/dropped"
LOCK_SECONDS = 10  # how long to wait for the agent of a killed run to exit


class DroppedRun(NamedTuple):
    """The result of `drop_run`. `kept` has, for each removed branch, the ref that keeps its work."""

    applied: bool
    id: str
    worktrees: list[str]
    kept: dict[str, str]
    warnings: list[str]


def drop_run(id: str, *, apply: bool = False, cwd: Folder = None) -> DroppedRun:
    """Remove a run's worktrees and branches, and take it off the list. Without `apply`, only return a preview.

    Its commits and its builders' uncommitted files stay under `refs/segue/dropped/`, and its conversations stay in
    their tools. Raises `busy` while a run is under way, or if one of its branches is checked out elsewhere.
    """
    workcopy = runnable(cwd).owner()
    if not apply:
        return _preview(workcopy, state.find(workcopy, id))

    require_writable_git(workcopy.root)
    with state.run_lock(workcopy):
        run = state.find(workcopy, id)
        dropped = _preview(workcopy, run)
        for worktree, progress in _task_worktrees(workcopy, run):
            dropped.warnings.extend(_drop_task(worktree, progress, _kept_ref(worktree.branch or "")))
        _retire_branch(workcopy, run.branch, _kept_ref(run.branch))
        feed_file(workcopy, run.id).unlink(missing_ok=True)
        state.put_away(workcopy, run.id)  # last, so that a drop that was cut off can be repeated
    return dropped._replace(applied=True)


def _preview(workcopy: WorkCopy, run: RunState) -> DroppedRun:
    """Say what would be removed. Raises an error if that would disturb the user or lose work."""
    root = workcopy.root
    worktrees = [worktree for worktree, _ in _task_worktrees(workcopy, run)]
    existing = [worktree for worktree in worktrees if worktree.exists()]
    paths = [str(worktree.path) for worktree in existing]
    for worktree in existing:
        submodules = worktree.changed_submodules()
        if submodules:
            message = f"{worktree.path / submodules[0]} has changes that no commit of this repository can keep."
            raise SegueError("blocked", message, "Save them, and remove them from the worktree.")

    kept = {}
    for branch in [run.branch, *(worktree.branch or "" for worktree in worktrees)]:
        if not commit_of(root, f"refs/heads/{branch}"):
            continue
        folder = try_git(root, "for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
        is_own_worktree = any(folder == str(worktree.path) for worktree in worktrees)
        if folder and not is_own_worktree:
            raise SegueError("busy", f"{branch} is checked out in {folder}.", "Switch away from it.")
        kept[branch] = _kept_ref(branch)

    with_jobs = [progress for progress in run.unfinished_tasks() if progress.job]
    warnings = [progress.job_warning() for progress in with_jobs]
    return DroppedRun(applied=False, id=run.id, worktrees=paths, kept=kept, warnings=warnings)


def _task_worktrees(workcopy: WorkCopy, run: RunState) -> list[tuple[Worktree, TaskProgress]]:
    by_name = {run.name_of(progress): progress for progress in run.every_task()}
    return [
        (Worktree(workcopy, name, branch=f"segue/{name}", prepared=progress.prepared), progress)
        for name, progress in by_name.items()
    ]


def _drop_task(worktree: Worktree, progress: TaskProgress, kept_ref: str) -> list[str]:
    """Commit what is in a task's worktree to its branch, and then remove both. Return warnings."""
    workcopy = worktree.workcopy
    name = worktree.path.name
    branch = worktree.branch or ""
    lock_file = state_file(workcopy.root, f"runs/{name}.lock")
    warning = None
    with locked(lock_file, LOCK_SECONDS, SegueError("busy", f"An agent is still at work in {worktree.path}.")):
        if worktree.exists():
            tip = commit_of(workcopy.root, f"refs/heads/{branch}") or progress.head
            worktree.reclaim(tip)
            tree = worktree.stage()
            parents = [tip, progress.head] if progress.head else [tip]
            if tree != worktree.tree(tip) or progress.head not in ("", tip):
                tip = worktree.commit(tree, parents, f"Keep the unfinished work of {progress.task.id}")
            git(workcopy.root, "update-ref", f"refs/heads/{branch}", tip)
            progress.left_out += worktree.left_out(since=_first_turn_time(progress))
            warning = save_left_out(worktree, progress)
        worktree.remove()
        _retire_branch(workcopy, branch, kept_ref)
    opened_marker(workcopy, name).unlink(missing_ok=True)
    lock_file.unlink(missing_ok=True)
    return [warning] if warning else []


def _first_turn_time(progress: TaskProgress) -> float:
    """Return when a task's first agent started, as a Unix time. Files from before that are the set-up's."""
    return progress.steps[0].started_at.timestamp() if progress.steps else float("inf")


def _retire_branch(workcopy: WorkCopy, branch: str, kept_ref: str) -> None:
    """Replace a branch with a private ref, if the branch exists."""
    tip = commit_of(workcopy.root, f"refs/heads/{branch}")
    if tip:
        git(workcopy.root, "update-ref", kept_ref, tip)
        git(workcopy.root, "update-ref", "-d", f"refs/heads/{branch}", tip)


def _kept_ref(branch: str) -> str:
    return f"{DROPPED}/{branch.removeprefix('segue/')}"
