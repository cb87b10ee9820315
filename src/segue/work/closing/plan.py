"""Decide what closing a session would do.

Nothing here runs a check, changes a file or contacts a server. Whatever can be refused without those is refused here,
so a preview shows the same errors as the real thing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from segue.context.policy import policy_of
from segue.context.sessions import session_status
from segue.core.errors import SegueError
from segue.core.git import commit_of, current_branch, repository_of, split_entries, trunk_names, try_git
from segue.core.wording import list_names
from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from segue.forge.protocol import Forge
from segue.session.journal import Journal, journal_of
from segue.session.lease import Lease
from segue.session.settings import session_settings
from segue.tracker.settings import TrackerSettings, tracker_settings
from segue.work.checking.git_hooks import GitHooks
from segue.work.closing.commit import planned_commits, require_no_merge_in_progress
from segue.work.closing.files import is_nested_repository, own_files, require_no_older_edits_committed
from segue.work.closing.issues import require_valid_issues, solved_issues
from segue.work.closing.publish import (
    choose_branch,
    has_session_commits,
    is_from_earlier_session,
    older_unpushed_subjects,
    require_clear_upstream,
    require_session_branch,
)
from segue.work.closing.result import Closing, PullOptions
from segue.work.closing.tasks import session_runs, sort_tasks, unmerged
from segue.work.plan import Task
from segue.work.running import state
from segue.work.running.merge_reviews import review_objection
from segue.work.running.publish import solved_by
from segue.work.running.state import RunState
from segue.work.settings import run_settings
from segue.work.skeleton import is_untouched
from segue.work.worktree import identity

MAX_SUBJECTS = 10


@dataclass(frozen=True)
class ClosePlan:
    """What `apply_close` is to do. Not to be confused with the session's plan of tasks, `plan.toml`."""

    workcopy: WorkCopy
    lease: Lease
    journal: Journal  # What the session began with, and how far an earlier attempt to close got.
    include: Sequence[str]  # The scope of older edits that the user wants committed too.
    solves: list[str]  # The issues that the user named as solved, now or in an earlier attempt.
    runs: list[RunState]  # All of the session's runs.
    runs_to_merge: list[RunState]  # The runs with passed work that the branch lacks.
    tasks: list[Task]  # The tasks of all runs, in the order of `preview.tasks`.
    files: list[str]  # The uncommitted files to commit.
    trunks: list[str]  # The names that a trunk may have, as far as is known without asking the origin.
    # An earlier attempt opened a pull request, the user has deleted its branch (as after a merge), and no run has
    # passed since. Only the issues are left to update.
    is_published: bool
    forge: Forge | None
    jira: TrackerSettings | None
    wanted: PullOptions  # What the user asked of the pull request, now or in an earlier attempt.
    preview: Closing

    @property
    def root(self) -> Path:
        return self.workcopy.root

    def issues_of_sent_runs(self) -> set[str]:
        """Return the issues that a run's own pull request closes when it is merged."""
        return {issue for run in self.runs if run.published == run.tip for issue in solved_by(run)}


def plan_close(
    workcopy: WorkCopy,
    lease: Lease,
    *,
    message: str | None,
    solves: list[str],
    include: Sequence[str],
    wanted: PullOptions,
) -> ClosePlan:
    """Work out what closing the session would do, or raise the reason why it cannot be closed."""
    root = workcopy.root
    journal = journal_of(workcopy, lease)
    require_no_merge_in_progress(root)

    # Where did an earlier attempt stop? The journal has a branch once that attempt began to commit.
    require_session_branch(root, journal)
    is_branch_gone = bool(journal.branch) and journal.branch != current_branch(root)
    was_work_dropped = is_branch_gone and not journal.pull
    if not solves and not was_work_dropped:
        solves = journal.solves

    # Which tasks and issues does the session have?
    runs = _readable_runs(workcopy, journal)
    tasks = [progress.task for run in runs for progress in run.tasks]
    jira = tracker_settings(workcopy)
    task_issues = [task.issue for task in tasks if task.issue]
    require_valid_issues([*solves, *task_issues], jira)

    # Which work is not on the branch yet? What went into a pull request counts as there, even with its branch gone.
    published_head = _head_of_deleted_branch(root, journal)
    heads = _existing_commits(root, ["HEAD", published_head])
    runs_to_merge = unmerged(root, runs, heads)
    is_published = published_head is not None and not runs_to_merge
    files, left_out = _choose_files(root, journal, include, is_published)

    sorted_tasks = sort_tasks(root, journal, runs, files=files, heads=heads, runs_to_merge=runs_to_merge)
    unfinished = [task for task, outcome in zip(tasks, sorted_tasks, strict=True) if outcome.state != "done"]
    commits = planned_commits(files, unfinished, journal.type, message)

    # Where does the work go?
    trunks = trunk_names(root)
    is_resuming = bool(journal.branch) and not is_branch_gone
    branch = None
    will_push = False
    if not is_published and (commits or runs_to_merge or is_resuming or has_session_commits(root, journal)):
        branch = choose_branch(root, journal, trunks)
        will_push = bool(repository_of(root))
        if will_push:
            require_clear_upstream(root, branch, trunks)

    preview = Closing(
        applied=False,
        session_id=lease.session_id,
        tasks=sorted_tasks,
        commits=commits,
        merges=[run.branch for run in runs_to_merge],
        left_out=left_out,
        solved=solved_issues(sorted_tasks, tasks, solves),
        branch=branch,
        pushed=will_push,
    )
    if is_published:
        preview.warnings.append(f"The branch {journal.branch} is gone, so nothing more is committed or pushed.")
    forge = _forge_or_warning(workcopy, preview.warnings)
    for run in runs_to_merge:
        _require_no_overlap(root, run, left_out)
        _require_same_hooks(root, run)
        preview.warnings += _check_reviews(workcopy, run, branch, trunks)
    preview.warnings += _file_warnings(root, journal, files, preview)
    preview.warnings += _push_warnings(workcopy, journal, preview)
    preview.warnings += _other_run_warnings(workcopy, runs)

    return ClosePlan(
        workcopy=workcopy,
        lease=lease,
        journal=journal,
        include=include,
        solves=solves,
        runs=runs,
        runs_to_merge=runs_to_merge,
        tasks=tasks,
        files=files,
        trunks=trunks,
        is_published=is_published,
        forge=forge,
        jira=jira,
        wanted=PullOptions(wanted.title or journal.title, wanted.draft or journal.draft, wanted.base or journal.base),
        preview=preview,
    )


def _readable_runs(workcopy: WorkCopy, journal: Journal) -> list[RunState]:
    """Return the session's runs. Refuse an edited plan that is invalid, since it may hold tasks to carry over."""
    runs, error = session_runs(workcopy, journal)
    if error and error.code == "invalid_plan" and not is_untouched(workcopy):
        raise SegueError(error.code, error.message, f"{error.hint} Or set the plan aside: segue plan new --replace")
    return runs


def _head_of_deleted_branch(root: Path, journal: Journal) -> str | None:
    """Return the head of an earlier attempt's pull request, unless the working copy is still on that branch."""
    is_on_branch = bool(journal.branch) and journal.branch == current_branch(root)
    if not journal.pull or is_on_branch:
        return None
    _, head = journal.pull
    return head


def _existing_commits(root: Path, names: list[str | None]) -> list[str]:
    commits = [commit_of(root, name) for name in names if name]
    return [commit for commit in commits if commit]


def _choose_files(
    root: Path, journal: Journal, include: Sequence[str], is_published: bool
) -> tuple[list[str], list[str]]:
    """Return the uncommitted files to commit, and those to leave out."""
    session_files, other_files = own_files(root, journal, include)
    if is_published:
        return [], sorted(session_files + other_files)
    require_no_older_edits_committed(root, journal, include)
    return session_files, other_files


def _forge_or_warning(workcopy: WorkCopy, warnings: list[str]) -> Forge | None:
    """Return the origin's forge. If there is no forge or no token, add a warning and return None."""
    try:
        return forge_of(workcopy)
    except SegueError as error:
        if error.code not in ("no_forge", "no_credentials"):
            raise
        warnings.append(f"No pull request or issue is made. {error.message} {error.hint or ''}")
        return None


def _require_no_overlap(root: Path, run: RunState, left_out: list[str]) -> None:
    """Refuse to merge a run that changes a file in which the user has older, uncommitted edits."""
    changed = try_git(root, "diff", "--name-only", "-z", "--no-renames", f"HEAD...{run.tip}") or ""
    overlap = sorted(set(split_entries(changed)).intersection(left_out))
    if overlap:
        message = f"{run.branch} changes files in which you have older edits: {list_names(overlap)}."
        raise SegueError("blocked", message, "Commit or stash those edits, or add the files with --include.")


def _require_same_hooks(root: Path, run: RunState) -> None:
    """Refuse to merge a run that changes the git hooks in use, because the push would then run a builder's hook."""
    hooks = GitHooks(root)
    changed = hooks.changed_between(run.start, run.tip) if hooks.installed() else []
    if changed:
        hint = f"Read those changes, run git merge {run.branch} yourself, and close again."
        raise SegueError("blocked", f"{run.branch} changes your git hooks: {list_names(changed)}.", hint)


def _check_reviews(workcopy: WorkCopy, run: RunState, branch: str | None, trunks: list[str]) -> list[str]:
    """Refuse to merge a run into a trunk without the reviews that `go --merge` needs.

    On any other branch, return a warning instead, since the pull request's review is still to come.
    """
    problem = review_objection(workcopy.root, run, session_settings(workcopy).policy, run_settings(workcopy))
    if not problem:
        return []
    if branch in trunks:
        raise SegueError("blocked", f"{run.branch} may not be merged into {branch}.", problem)
    return [problem]


def _other_run_warnings(workcopy: WorkCopy, runs: list[RunState]) -> Iterator[str]:
    """Name the latest run if it is finished and unmerged, but is not the session's, and so is not delivered."""
    latest = next(state.every_run(workcopy), None)
    if not latest or latest.status != "done" or any(run.id == latest.id for run in runs):
        return
    if not latest.sessions and unmerged(workcopy.root, [latest]):
        yield f"The finished run {latest.id} is not part of this session. To send it: segue go {latest.id} --pr"


def _file_warnings(root: Path, journal: Journal, files: list[str], preview: Closing) -> Iterator[str]:
    """Yield what may surprise the user about the commits."""
    mixed = [path for path in files if journal.was_dirty(path)]
    if mixed:
        yield f"These files also hold edits from before the session: {list_names(mixed)}"

    nested = [path for path in preview.left_out if is_nested_repository(root, path)]
    if nested:
        yield f"Segue commits no submodule or nested repository. Commit these yourself: {list_names(nested)}"

    uses_fallback_identity = preview.commits and identity(root)
    if uses_fallback_identity:
        yield "Git does not know your name, so Segue is named as the author. Set user.name and user.email first."


def _push_warnings(workcopy: WorkCopy, journal: Journal, preview: Closing) -> Iterator[str]:
    """Yield what may surprise the user about the push and the pull request."""
    if older := older_unpushed_subjects(workcopy.root, journal):
        fate = "They go with it" if preview.pushed else "The session has no work, so they are not pushed"
        subjects = list_names(older, MAX_SUBJECTS, separator="; ")
        yield f"Commits from before the session are not on the origin. {fate}: {subjects}"
    if not preview.pushed:
        return

    if is_from_earlier_session(preview.branch or "", journal):
        yield f"{preview.branch} belongs to an earlier session. If it was merged, start from the trunk instead."

    policy = policy_of(workcopy)
    if policy and policy.required and not session_status(workcopy, preview.session_id).selected:
        yield "Context is required, and the session has no work item. The pull request's review will wait for one."
