"""Find a session's runs, and sort their tasks into done, partly done and not started.

Only git and the runs' saved state decide that, never what an agent says.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.git import commit_of, entries, is_ancestor, try_git
from segue.core.wording import list_names
from segue.core.workcopy import FOLDER, WORKTREES, WorkCopy
from segue.guard.scope import is_in_scope
from segue.session.journal import Journal, uncommitted
from segue.work.closing.result import SortedTask, TaskState
from segue.work.plan import default_plan
from segue.work.running import state
from segue.work.running.resume import chosen_run
from segue.work.running.state import RunState, TaskProgress

SHORT_COMMIT_LENGTH = 10
MAX_FILES_IN_EVIDENCE = 5


def session_plan(workcopy: WorkCopy, journal: Journal) -> Path | None:
    """Return the session's plan file, if it has one.

    A `plan.toml` outside `.segue/` may always have been in the repository. It counts only once the session has edited
    it or run it.
    """
    root = workcopy.root
    path = default_plan(root)
    if not path or path.parent.name == FOLDER:
        return path
    was_edited = path.name in uncommitted(root) and journal.is_its_work(root, path.name)
    was_run = any(run.plan == str(path) and journal.is_among(run.sessions) for run in state.every_run(workcopy))
    return path if was_edited or was_run else None


def session_runs(workcopy: WorkCopy, journal: Journal) -> tuple[list[RunState], SegueError | None]:
    """Return the session's runs, oldest first, and the error from reading its plan, if there was one.

    The session's plan counts as a run even if it was never started, so that its tasks are carried over.
    """
    oldest_first = reversed(list(state.every_run(workcopy)))
    runs = {run.id: run for run in oldest_first if journal.is_among(run.sessions) and not run.fixes_branch}
    try:
        if plan := session_plan(workcopy, journal):
            run = chosen_run(workcopy, plan, merge=False, cwd=workcopy.root)
            was_merged_before_session = (
                journal.start and is_finished(run) and is_ancestor(workcopy.root, run.tip, journal.start)
            )
            if run.id in runs or not was_merged_before_session:
                runs[run.id] = run
    except SegueError as error:
        return list(runs.values()), error
    return list(runs.values()), None


def is_finished(run: RunState) -> bool:
    """Say whether every task of the run is done."""
    return all(progress.stage == "done" for progress in run.tasks)


def unmerged(root: Path, runs: list[RunState], heads: Sequence[str] = ("HEAD",)) -> list[RunState]:
    """Return the runs with passed work that none of `heads` has.

    A run whose branch is gone is left out: deleting the branch is how the user drops a run's work. So is a run
    whose work is in a pull request of its own, or is meant for another pull request.
    """
    waiting = []
    for run in runs:
        has_passed_work = run.tip != run.start
        if run.fixes_branch or run.published == run.tip:
            continue
        if not has_passed_work or has_work(root, heads, run.tip, run.start):
            continue
        if commit_of(root, f"refs/heads/{run.branch}"):
            waiting.append(run)
    return waiting


def sort_tasks(
    root: Path,
    journal: Journal | None,
    runs: list[RunState],
    *,
    files: Collection[str],
    heads: Sequence[str],
    runs_to_merge: list[RunState],
) -> list[SortedTask]:
    """Say how far each task of `runs` got.

    The session's work is in three places: the commits `heads`, the uncommitted `files`, and `runs_to_merge`.
    """
    changed_outside_runs = {*files, *_committed_outside_runs(root, journal, runs, heads)}
    sorted_tasks = []
    for run in runs:
        for progress in run.tasks:
            if progress.stage == "done":
                places = [*heads, run.published] if run.published else heads
                is_kept = run in runs_to_merge or has_work(root, places, progress.head, run.start)
                task_state, evidence = _judge_passed_task(run, progress, is_kept)
            else:
                task_state, evidence = _judge_unfinished_task(root, run, progress, changed_outside_runs)
            task = progress.task
            sorted_tasks.append(
                SortedTask(id=task.id, title=task.title(), state=task_state, evidence=evidence, issue=task.issue)
            )
    return sorted_tasks


def _judge_passed_task(run: RunState, progress: TaskProgress, is_kept: bool) -> tuple[TaskState, str]:
    """Return the state and evidence of a task that passed its run. It is done unless the user dropped its work."""
    is_read_only = not progress.task.scope
    if is_read_only:
        return "done", "It gave its answer."
    commit = progress.head[:SHORT_COMMIT_LENGTH]
    if not is_kept:
        return "partly_done", f"It passed as {commit}, but {run.branch} was deleted before a merge."
    gate = progress.gate.status if progress.gate else "unchecked"
    review = f"passed by {progress.verdict.reviewer}" if progress.verdict else "not reviewed"
    return "done", f"Commit {commit}: gate {gate}, {review}."


def _judge_unfinished_task(
    root: Path, run: RunState, progress: TaskProgress, changed_outside_runs: set[str]
) -> tuple[TaskState, str]:
    """Return the state and evidence of a task that has not passed. It is partly done if any work on it exists."""
    name = run.name_of(progress)
    if progress.head != progress.base:
        return "partly_done", f"The local branch segue/{name} has work that has not passed."

    worktree = root / FOLDER / WORKTREES / name
    if (worktree / ".git").exists():
        edited = set(uncommitted(worktree)) - set(progress.prepared)  # What the set-up command made is not work.
        if edited:
            return "partly_done", f"{worktree.relative_to(root)} has uncommitted work."

    touched = sorted(path for path in changed_outside_runs if is_in_scope(path, progress.task.scope))
    if touched:
        names = list_names(touched, MAX_FILES_IN_EVIDENCE)
        return "partly_done", f"Its files were changed outside the task, unreviewed: {names}."
    return "not_started", "None of its files has changed."


def _committed_outside_runs(
    root: Path, journal: Journal | None, runs: list[RunState], heads: Sequence[str]
) -> set[str]:
    """Return the files changed by those of the session's commits that no run made."""
    if not (journal and journal.start and commit_of(root, journal.start)):
        return set()
    excluded = [f"^{journal.start}"]
    excluded += [f"^{run.tip}" for run in runs if run.tip != run.start]
    return entries(root, "log", "--format=", "--name-only", "--no-merges", *heads, *excluded, "--")


def has_work(root: Path, heads: Sequence[str], commit: str, start: str) -> bool:
    """Say whether `heads` have the commits from `start` to `commit`, as they are or rebased."""
    if any(is_ancestor(root, commit, head) for head in heads):
        return True

    def fingerprints(*revisions: str) -> set[str]:
        """Identify commits by what a rebase keeps: the author's date, the author and the subject."""
        log = try_git(root, "log", "--no-merges", "--format=%at %ae %s", *revisions, "--") or ""
        return set(log.splitlines())

    missing = fingerprints(commit, "--not", start, *heads)
    if not heads or not missing:
        return False
    return missing <= fingerprints(*heads, "--not", commit)
