"""Merge a finished run into the user's branch. The user's working copy is only ever fast-forwarded."""

import os

from segue.core.errors import SegueError, cause
from segue.core.git import commit_of, current_branch, git, is_ancestor
from segue.core.wording import list_names
from segue.work.agents.supervising import Watch
from segue.work.checking.committer import Committer
from segue.work.checking.git_hooks import GitHooks
from segue.work.running.merge_reviews import require_reviews
from segue.work.running.run_context import RunContext, Stopped
from segue.work.running.task_commit import require_unchanged_hooks
from segue.work.worktree import Worktree


def merge_run(context: RunContext) -> None:
    """Merge the run into the branch that it started on. If that fails, the run's `reason` says why."""
    run = context.run
    worktree = Worktree(context.workcopy, f"{run.id}.merge", branch=None)
    watch = Watch(should_stop=context.is_stopped)
    try:
        require_reviews(context, worktree, watch)
        require_unchanged_hooks(context)
        _require_starting_branch(context)
        merged = _merged_commit(context, worktree, watch)
        context.raise_if_stopped()
        _require_starting_branch(context)  # again, because the user may have switched while the gate ran
        _fast_forward(context, merged)
        run.merged = True
    except Stopped:
        run.reason = context.why_stopped
    except (SegueError, OSError) as error:
        run.reason = cause(error)
    finally:
        worktree.remove()


def _fast_forward(context: RunContext, commit: str) -> None:
    """Move the user's branch and files to `commit`. If that changes a git hook, the merge itself runs no hook."""
    root = context.workcopy.root
    require_unchanged_hooks(context)
    changed_hooks = GitHooks(root).changed_between("HEAD", commit)
    options = ["-c", f"core.hooksPath={os.devnull}"] if changed_hooks else []
    git(root, *options, "merge", "--ff-only", "--no-overwrite-ignore", "--no-autostash", commit)
    if changed_hooks:
        context.warn(f"The run changed git hooks. Read them before your next commit: {list_names(changed_hooks)}")


def _require_starting_branch(context: RunContext) -> None:
    branch = context.run.into
    if not branch or current_branch(context.workcopy.root) != branch:
        raise SegueError("blocked", f"The working copy is not on {branch or 'a branch'}.")


def _merged_commit(context: RunContext, worktree: Worktree, watch: Watch) -> str:
    """Return a commit that holds both the user's work and the run's. A new merge commit must pass the gate."""
    run = context.run
    root = context.workcopy.root
    users_head = commit_of(root, "HEAD") or ""
    if is_ancestor(root, users_head, run.tip):
        return run.tip
    if is_ancestor(root, run.tip, users_head):
        return users_head

    context.worktree_setup.prepare(worktree, users_head, watch)
    conflicts = worktree.merge(run.tip)
    if conflicts:
        raise SegueError("blocked", f"It conflicts with {run.into} in {', '.join(conflicts)}.")
    committer = Committer(worktree, context.settings.gate_minutes, watch)
    merged = committer.commit_merge([users_head, run.tip], f"Merge branch '{run.branch}'")

    gate = context.worktree_setup.run_gate(worktree, merged, watch)
    if gate.status == "failed":
        raise SegueError("blocked", f"The gate fails on its merge with {run.into}.\n{gate.failures()}")
    return merged
