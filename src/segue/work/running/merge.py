"""Merge a finished run into the user's branch. The user's working copy is only ever fast-forwarded."""

from contextlib import suppress
from pathlib import Path

from segue.core.errors import SegueError, cause
from segue.core.git import commit_of, current_branch, git, is_ancestor
from segue.session.roles import RolePolicy
from segue.work.agents.supervising import Watch
from segue.work.checking.review import Review
from segue.work.checking.verdicts import Verdict
from segue.work.running import prompts
from segue.work.running.agent_turn import TaskTurns
from segue.work.running.run_context import RunContext, Stopped
from segue.work.running.state import RunState, TaskProgress
from segue.work.settings import RunSettings
from segue.work.worktree import Worktree


def merge_run(context: RunContext) -> None:
    """Merge the run into the branch that it started on. If that fails, the run's `reason` says why."""
    run = context.run
    root = context.workcopy.root
    worktree = Worktree(context.workcopy, f"{run.id}.merge", branch=None)
    watch = Watch(should_stop=context.is_stopped)
    try:
        _require_review(context, worktree, watch)
        _require_starting_branch(context)
        merged = _merged_commit(context, worktree, watch)
        context.raise_if_stopped()
        _require_starting_branch(context)  # again, because the user may have switched while the gate ran
        git(root, "merge", "--ff-only", "--no-overwrite-ignore", "--no-autostash", merged)
        run.merged = True
    except Stopped:
        run.reason = context.why_stopped
    except (SegueError, OSError) as error:
        run.reason = cause(error)
    finally:
        worktree.remove()


def tasks_to_merge(root: Path, run: RunState) -> list[TaskProgress]:
    """Return the tasks whose commits a merge would bring, including tasks that the plan no longer has."""
    dropped = [progress for progress in run.set_aside if not is_ancestor(root, progress.head, run.start)]
    finished = [progress for progress in [*dropped, *run.tasks] if progress.stage == "done"]
    return [progress for progress in finished if not progress.task.is_read_only()]


def review_objection(tasks: list[TaskProgress], policy: RolePolicy, settings: RunSettings) -> str | None:
    """Say why the reviews of these tasks are not enough for a merge, or return None if they are."""
    authority = policy.merge_authority
    for progress in tasks:
        verdict = progress.verdict
        if verdict and not verdict.independent and not settings.merge_after_own_review:
            return "A review was not independent. For one that is, add a tool: segue go --merge --with TOOL"
        if authority and not (verdict and verdict.reviewer in authority):
            names = ", ".join(sorted(authority))
            return f"{progress.task.id} was not reviewed by a participant with merge authority ({names})."
    return None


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
    tree = worktree.git("write-tree")
    merged = worktree.commit(tree, [users_head, run.tip], f"Merge {run.branch}")

    gate = context.worktree_setup.run_gate(worktree, merged, watch)
    if gate.status == "failed":
        raise SegueError("blocked", f"The gate fails on its merge with {run.into}.\n{gate.failures()}")
    return merged


def _require_review(context: RunContext, worktree: Worktree, watch: Watch) -> None:
    """Raise `blocked` unless each task's own review is enough, or else a review of the whole run passes."""
    run = context.run
    tasks = tasks_to_merge(context.workcopy.root, run)
    objection = review_objection(tasks, context.session.policy, context.settings)
    if not objection:
        return

    if run.options.review and not _verdict_on_tip(run):
        _review_whole_run(context, tasks, worktree, watch)
    verdict = _verdict_on_tip(run)
    if not verdict:
        raise SegueError("blocked", objection)
    if verdict.verdict != "pass":
        raise SegueError("blocked", f"The review by {verdict.reviewer} blocks it.\n{verdict.text()}")


def _verdict_on_tip(run: RunState) -> Verdict | None:
    """Return the review of the whole run, unless the run has moved on since."""
    if run.verdict and run.verdict.commit == run.tip:
        return run.verdict
    return None


def _review_whole_run(context: RunContext, tasks: list[TaskProgress], worktree: Worktree, watch: Watch) -> None:
    """Get the run's verdict from a participant that wrote none of it and may approve a merge, if there is one."""
    run = context.run
    writers = {name for progress in tasks for name in progress.writers}
    reviewers = {participant.product for participant in context.crew.participants} - writers
    authority = context.session.policy.merge_authority
    if authority:
        reviewers &= authority
    if not reviewers:
        return

    worktree.create(run.tip)
    purpose = "\n\n".join(prompts.purpose(progress.task) for progress in tasks)
    turns = TaskTurns(context, tasks[-1], watch)  # the review is recorded as a step of the last task
    review = Review(
        context.crew,
        worktree,
        turns.run_review_turn,
        writers,
        only=reviewers,
        evidence=context.evidence_for_review(*tasks),
    )
    with suppress(SegueError):  # none of the reviewers is available
        run.verdict = review.of(run.start, run.tip, purpose)
