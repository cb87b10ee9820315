"""Merge a finished run into the user's branch. All that happens in the user's working copy is a fast-forward."""

from contextlib import suppress
from functools import partial

from segue.core.errors import SegueError, cause
from segue.core.git import commit_of, current_branch, git, is_ancestor
from segue.work.agents.supervising import Watch
from segue.work.checking.review import Review
from segue.work.running import prompts
from segue.work.running.run_context import RunContext, Stopped
from segue.work.running.state import TaskProgress
from segue.work.running.worktree_setup import gate_in, prepare
from segue.work.worktree import Worktree


def merge_run(site: RunContext) -> None:
    """If it is not merged, the run's `reason` says why."""
    run, worktree = site.run, Worktree(site.workcopy, f"{site.run.id}.merge", None)
    watch = Watch(lambda: site.why_stopped)
    try:
        _require_review(site, worktree, watch)
        head = _users_head(site)
        merged = run.tip if is_ancestor(site.workcopy.root, head, run.tip) else _joined(site, worktree, head, watch)
        site.raise_if_stopped()
        _users_head(site)
        git(site.workcopy.root, "merge", "--ff-only", "--no-overwrite-ignore", "--no-autostash", merged)
        run.merged = True
    except Stopped:
        run.reason = site.why_stopped
    except (SegueError, OSError) as error:
        run.reason = cause(error)
    finally:
        worktree.remove()


def _users_head(site: RunContext) -> str:
    if not site.run.into or current_branch(site.workcopy.root) != site.run.into:
        raise SegueError("blocked", f"The working copy is not on {site.run.into or 'a branch'}.")
    return commit_of(site.workcopy.root, "HEAD") or ""


def _joined(site: RunContext, worktree: Worktree, head: str, watch: Watch) -> str:
    run = site.run
    if is_ancestor(site.workcopy.root, run.tip, head):
        return head
    prepare(site, worktree, head, watch)
    if conflicts := worktree.merge(run.tip):
        raise SegueError("blocked", f"It conflicts with {run.into} in {', '.join(conflicts)}.")
    merged = worktree.commit(worktree.git("write-tree"), [head, run.tip], f"Merge {run.branch}")
    if (gate := gate_in(site, worktree, merged, watch)).status == "failed":
        raise SegueError("blocked", f"The gate fails on its merge with {run.into}.\n{gate.failures()}")
    return merged


def _require_review(site: RunContext, worktree: Worktree, watch: Watch) -> None:
    """If a task's own review is not enough, one who wrote none of the run may still pass the whole of it."""
    run, authority = site.run, site.session.policy.merge_authority
    built = built_in(site)
    if not (why := objection(site, built)):
        return
    writers, last = {name for each in built for name in each.writers}, built[-1]
    able = {who.product for who in site.crew.participants if not authority or who.product in authority} - writers
    take = partial(site.take_review, last, watch)
    if run.options.review and able and not (run.verdict and run.verdict.commit == run.tip):
        worktree.create(run.tip)
        purpose = "\n\n".join(prompts.purpose(each.task) for each in built)
        with suppress(SegueError):  # none of them can be had
            evidence = site.evidence_for_review(*built)
            run.verdict = Review(site.crew, worktree, take, writers, only=able, evidence=evidence).of(
                run.start, run.tip, purpose
            )
    if not (run.verdict and run.verdict.commit == run.tip):
        raise SegueError("blocked", why)
    if run.verdict.verdict != "pass":
        raise SegueError("blocked", f"The review by {run.verdict.reviewer} blocks it.\n{run.verdict.text()}")


def built_in(site: RunContext) -> list[TaskProgress]:
    """The tasks whose commits a merge would bring, even if the plan no longer has them."""
    run = site.run
    dropped = (each for each in run.set_aside if not is_ancestor(site.workcopy.root, each.head, run.start))
    return [each for each in (*dropped, *run.tasks) if each.stage == "done" and each.task.scope]


def objection(site: RunContext, built: list[TaskProgress]) -> str | None:
    """To the first whose review is not enough for a trunk."""
    authority = site.session.policy.merge_authority
    for each in built:
        if (verdict := each.verdict) and not (verdict.independent or site.settings.merge_after_own_review):
            return "A review was not independent. For one that is, add a tool: segue go --merge --with TOOL"
        if authority and not (verdict and verdict.reviewer in authority):
            return f"{each.task.id} was not reviewed by one with merge authority ({', '.join(sorted(authority))})."
    return None
