"""Run the gate on a session's work as it will be, before anything is committed."""

from segue.core.errors import SegueError
from segue.core.git import is_ancestor
from segue.core.wording import list_names
from segue.core.workcopy import FOLDER, WORKTREES, WorkCopy
from segue.work.agents.supervising import Watch
from segue.work.checking.committer import MERGE_HOOKS, Committer
from segue.work.checking.gate import Gate, gate
from segue.work.closing.result import Closing
from segue.work.running import state
from segue.work.running.state import RunState
from segue.work.running.worktree_setup import WorktreeSetup
from segue.work.worktree import Worktree

WORKTREE_NAME = "closing"


def merge_with_runs(workcopy: WorkCopy, head: str, runs: list[RunState], *, is_trial: bool) -> str:
    """Return a commit that has `head` and the passed work of `runs`. No branch moves.

    A merge commit passes the user's hooks and is signed, unless it `is_trial`, and so is only for the checks.
    """
    worktree = Worktree(workcopy, WORKTREE_NAME, None)
    try:
        for run in runs:
            if is_ancestor(workcopy.root, head, run.tip):
                head = run.tip  # A fast-forward.
            elif not is_ancestor(workcopy.root, run.tip, head):
                head = _merge_commit(worktree, head, run, is_trial)
    finally:
        worktree.remove()
    return head


def require_passing_gate(
    workcopy: WorkCopy, commit: str | None, closing: Closing, *, has_runs: bool, next_step: str
) -> None:
    """Run the full gate, and note its status in `closing`. If it fails, say that nothing was `next_step`.

    The gate runs in the working copy, where the user's tools are set up. It runs on `commit` in a fresh worktree
    instead if the working copy lacks the runs' work, or holds tasks' worktrees that the checks would wander into.
    """
    task_worktrees = workcopy.root / FOLDER / WORKTREES
    needs_worktree = has_runs or any(task_worktrees.glob("*"))
    if commit and needs_worktree and state.latest(workcopy):
        outcome = _gate_in_worktree(workcopy, commit)
    else:
        outcome = gate(cwd=workcopy.root)
        if outcome.status == "passed" and closing.left_out:
            closing.warnings.append("The gate also saw the uncommitted files that were left out.")

    if outcome.status == "failed":
        message = f"The gate failed, so nothing was {next_step}.\n{outcome.failures()}"
        raise SegueError("gate_failed", message, "Fix the failure, and close again. The session keeps its lease.")
    if outcome.status == "unchecked" and not closing.gate:
        closing.warnings.append("Nothing was checked, since no commands are set under [gate].")
    closing.gate = outcome.status


def _merge_commit(worktree: Worktree, head: str, run: RunState, is_trial: bool) -> str:
    """Merge the run into `head` in `worktree`, and return the merge commit."""
    setup = WorktreeSetup.of(worktree.workcopy)
    committer = Committer(worktree, setup.settings.gate_minutes, Watch())
    has_merge_hook = any(name in MERGE_HOOKS for name in committer.hooks.installed())
    if has_merge_hook and not is_trial:
        setup.prepare(worktree, head, Watch())  # a hook may need the project's dependencies
    else:
        worktree.create(head)

    if conflicts := worktree.merge(run.tip):
        hint = f"Commit your files and run git merge {run.branch}, or delete that branch to drop its work."
        raise SegueError("blocked", f"{run.branch} conflicts in {list_names(conflicts)}.", hint)
    parents = [head, run.tip]
    message = f"Merge branch '{run.branch}'"
    if is_trial:
        return worktree.commit(worktree.git("write-tree"), parents, message)
    return committer.commit_merge(parents, message)


def _gate_in_worktree(workcopy: WorkCopy, commit: str) -> Gate:
    """Check `commit` out in a temporary worktree, run the `[run] setup` command there, and then run the gate."""
    setup = WorktreeSetup.of(workcopy)
    worktree = Worktree(workcopy, WORKTREE_NAME, None)
    try:
        setup.prepare(worktree, commit, Watch())
        return setup.run_gate(worktree, commit, Watch())
    finally:
        worktree.remove()
