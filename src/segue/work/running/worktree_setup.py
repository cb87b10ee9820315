"""Make a worktree ready, and run the gate in one."""

from segue.core.errors import SegueError
from segue.work.agents.supervising import Watch
from segue.work.checking.gate import Gate, run_check, run_gate
from segue.work.running.run_context import RunContext
from segue.work.worktree import Worktree


def prepare(site: RunContext, worktree: Worktree, commit: str, watch: Watch) -> None:
    """Only for a worktree that has no agent's work in it."""
    with site.git_lock:
        worktree.create(commit)
    if not (command := site.settings.setup):
        return
    done = run_check("setup", command, worktree.path, site.settings.gate_minutes, watch)
    site.raise_if_stopped()
    if not done.passed:
        raise SegueError("setup_failed", f"The set-up command failed.\n{done.output}")
    if edited := worktree.mark_prepared():
        site.warn(f"The set-up command changed tracked files, which were put back: {', '.join(edited[:20])}")


def restore_and_warn(site: RunContext, worktree: Worktree, commit: str) -> None:
    if kept := worktree.restore(commit):
        site.warn(f"Changes that no builder made were found in {worktree.path.name}. They are in {kept}.")


def gate_in(site: RunContext, worktree: Worktree, commit: str, watch: Watch) -> Gate:
    restore_and_warn(site, worktree, commit)
    gate = run_gate(site.session.gate, worktree.path, worktree.tree(commit), site.settings.gate_minutes, watch)
    worktree.restore(commit)  # what the checks wrote is not the builder's
    site.raise_if_stopped()
    return gate
