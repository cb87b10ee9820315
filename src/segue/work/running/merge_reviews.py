"""Decide whether a run's reviews allow a merge, and get the reviews of the whole run that are still needed."""

from functools import partial
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.git import is_ancestor
from segue.session.independence import is_reviewed
from segue.session.roles import RolePolicy
from segue.work.agents.crew import AllLimited
from segue.work.agents.supervising import Watch
from segue.work.checking.review import Review
from segue.work.checking.verdicts import Verdict
from segue.work.running import prompts
from segue.work.running.agent_turn import TaskTurns
from segue.work.running.run_context import RunContext
from segue.work.running.state import RunState, TaskProgress
from segue.work.settings import RunSettings
from segue.work.worktree import Worktree

NOT_INDEPENDENT = "A review was not independent. For one that is, add a tool: segue go --merge --with TOOL"


def tasks_to_merge(root: Path, run: RunState) -> list[TaskProgress]:
    """Return the tasks whose commits a merge would bring, including tasks that the plan no longer has."""
    dropped = [progress for progress in run.set_aside if not is_ancestor(root, progress.head, run.start)]
    finished = [progress for progress in [*dropped, *run.tasks] if progress.stage == "done"]
    return [progress for progress in finished if not progress.task.is_read_only()]


def review_objection(root: Path, run: RunState, policy: RolePolicy, settings: RunSettings) -> str | None:
    """Say why the run's reviews are not enough for a merge, or return None if they are.

    It is enough if each task's own reviews count, or else if the reviews of the whole run do.
    """
    tasks = tasks_to_merge(root, run)
    objections = [_task_objection(progress, policy, settings) for progress in tasks]
    objection = next(filter(None, objections), None)
    if not objection:
        return None

    verdicts = _verdicts_on_whole_run(run)
    for verdict in verdicts:
        if verdict.verdict == "block":
            return f"The review by {verdict.reviewer} blocks it.\n{verdict.text()}\n{_how_to_fix(run)}"
    return None if is_reviewed(_writers(tasks), _passed_by(verdicts, policy)) else objection


def require_reviews(context: RunContext, worktree: Worktree, watch: Watch) -> None:
    """Have the whole run reviewed until its reviews are enough for a merge. Raises `blocked` if they cannot be."""
    run = context.run
    root = context.workcopy.root
    while objection := review_objection(root, run, context.session.policy, context.settings):
        reviewers = _useful_reviewers(context)
        if not (run.options.review and reviewers):
            raise SegueError("blocked", objection)
        try:
            verdict = _review_whole_run(context, reviewers, worktree, watch)
        except AllLimited as limited:
            run.resume_at = limited.until
            raise SegueError("blocked", _when_unblocked(run, reviewers, limited)) from None
        except SegueError as error:
            raise SegueError("blocked", f"{objection}\n{error.message}") from None
        run.earlier_verdict = run.verdict
        run.verdict = verdict
        context.save()


def _task_objection(progress: TaskProgress, policy: RolePolicy, settings: RunSettings) -> str | None:
    verdicts = progress.verdicts()
    passed_by = _passed_by(verdicts, policy)
    if policy.merge_authority and not passed_by:
        names = ", ".join(sorted(policy.merge_authority))
        return f"{progress.task.id} was not reviewed by a participant with merge authority ({names})."
    if verdicts and not is_reviewed(progress.writers, passed_by) and not settings.merge_after_own_review:
        return NOT_INDEPENDENT
    return None


def _verdicts_on_whole_run(run: RunState) -> list[Verdict]:
    """Return the verdicts on the run as it is now. If it has only one commit, that task's verdicts are among them."""
    of_tasks = [verdict for progress in run.tasks for verdict in progress.verdicts() if verdict.base == run.start]
    verdicts = [run.verdict, run.earlier_verdict, *of_tasks]
    return [verdict for verdict in verdicts if verdict and verdict.commit == run.tip]


def _passed_by(verdicts: list[Verdict], policy: RolePolicy) -> set[str]:
    """Return the reviewers that passed the work, and that may approve a merge."""
    reviewers = {verdict.reviewer for verdict in verdicts if verdict.verdict == "pass"}
    return reviewers & policy.merge_authority if policy.merge_authority else reviewers


def _writers(tasks: list[TaskProgress]) -> set[str]:
    return {name for progress in tasks for name in progress.writers}


def _useful_reviewers(context: RunContext) -> set[str]:
    """Return the products whose pass would bring the merge nearer. There are none once a review has blocked it."""
    policy = context.session.policy
    verdicts = _verdicts_on_whole_run(context.run)
    if any(verdict.verdict == "block" for verdict in verdicts):
        return set()

    writers = _writers(tasks_to_merge(context.workcopy.root, context.run))
    passed_by = _passed_by(verdicts, policy)
    reviewers = {participant.product for participant in context.crew.participants} - passed_by
    if policy.merge_authority:
        reviewers &= policy.merge_authority
    if len(writers) == 1:
        reviewers -= writers  # a sole writer's pass covers nobody else's work
    return reviewers if is_reviewed(writers, reviewers | passed_by) else set()


def _review_whole_run(context: RunContext, reviewers: set[str], worktree: Worktree, watch: Watch) -> Verdict:
    run = context.run
    tasks = tasks_to_merge(context.workcopy.root, run)
    worktree.create(run.tip)
    purpose = "\n\n".join(prompts.purpose(progress.task) for progress in tasks)
    turns = TaskTurns(context, tasks[-1], watch)  # the review is recorded as a step of the last task
    review = Review(
        context.crew,
        worktree,
        turns.run_review_turn,
        _writers(tasks),
        only=reviewers,
        evidence=context.evidence_for_review(*tasks),
    )
    return turns.retry_after_limit(partial(review.of, run.start, run.tip, purpose))


def _how_to_fix(run: RunState) -> str:
    if run.plan:
        return "To have that fixed, add a task to the plan, and run: segue go --merge"
    return f'To have that fixed: segue go {run.id} --note "Fix what the review found"'


def _when_unblocked(run: RunState, reviewers: set[str], limited: AllLimited) -> str:
    names = " or ".join(sorted(reviewers))
    return (
        f"It still needs a review by {names}, which is limited until {limited.until.astimezone():%Y-%m-%d %H:%M %Z}. "
        f"To wait for that review and then merge: segue go {run.id} --merge --wait"
    )
