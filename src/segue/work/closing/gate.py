"""Run the gate on a session's work as it will be, before anything is committed."""

from segue.core.errors import SegueError
from segue.core.git import is_ancestor
from segue.core.workcopy import FOLDER, WORKTREES, WorkCopy
from segue.work.agents.supervising import Watch
from segue.work.checking.gate import Gate, gate
from segue.work.closing.result import Closing
from segue.work.running import state
from segue.work.running.state import RunState
from segue.work.running.worktree_setup import WorktreeSetup
from segue.work.worktree import Worktree

NAME = "closing"


def joined(workcopy: WorkCopy, head: str, runs: list[RunState]) -> str:
    """A commit with `head` and the runs' passed work. No branch moves."""
    worktree = Worktree(workcopy, NAME, None)
    try:
        for run in runs:
            if is_ancestor(workcopy.root, head, run.tip):
                head = run.tip
            elif not is_ancestor(workcopy.root, run.tip, head):
                worktree.create(head)
                if conflicts := worktree.merge(run.tip):
                    hint = f"Commit your files and run git merge {run.branch}, or delete that branch to drop it."
                    raise SegueError("blocked", f"{run.branch} conflicts in {', '.join(conflicts)}.", hint)
                head = worktree.commit(worktree.git("write-tree"), [head, run.tip], f"Merge {run.branch}")
    finally:
        worktree.remove()
    return head


def require_green(workcopy: WorkCopy, commit: str | None, has_runs: bool, closing: Closing, outcome: str) -> None:
    """In place, where the user's tools are set up, unless that lacks the runs' work or holds tasks' worktrees."""
    has_worktrees = any((workcopy.root / FOLDER / WORKTREES).glob("*"))
    if commit and (has_runs or has_worktrees) and state.latest(workcopy):
        checked = _in_worktree(workcopy, commit)
    elif (checked := gate(cwd=workcopy.root)).status == "passed" and closing.left_out:
        closing.warnings.append("The gate also saw the uncommitted files that were left out.")
    if checked.status == "failed":
        hint = "Mend that, and close again. The session keeps its lease."
        raise SegueError("gate_failed", f"The gate failed, so {outcome}.\n{checked.failures()}", hint)
    if checked.status == "unchecked" and not closing.gate:
        closing.warnings.append("Nothing was checked, since no commands are set under [gate].")
    closing.gate = checked.status


def _in_worktree(workcopy: WorkCopy, commit: str) -> Gate:
    setup = WorktreeSetup.of(workcopy)
    worktree = Worktree(workcopy, NAME, None)
    try:
        setup.prepare(worktree, commit, Watch())
        return setup.run_gate(worktree, commit, Watch())
    finally:
        worktree.remove()
