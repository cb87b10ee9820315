"""Sort a session's tasks by what git and the run's state show, never by what an agent says."""

from collections.abc import Collection, Sequence
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.git import commit_of, entries, is_ancestor, try_git
from segue.core.workcopy import FOLDER, WORKTREES, WorkCopy
from segue.guard.scope import is_in_scope
from segue.session.journal import Journal, uncommitted
from segue.work.closing.result import SortedTask, TaskState
from segue.work.plan import default_plan
from segue.work.running import state
from segue.work.running.resume import chosen_run
from segue.work.running.state import RunState, TaskProgress


def session_plan(workcopy: WorkCopy, journal: Journal) -> Path | None:
    """A `plan.toml` that the repository has always had is not the session's until the session writes or runs it."""
    if not (path := default_plan(workcopy.root)) or path.parent.name == FOLDER:
        return path
    is_written = path.name in uncommitted(workcopy.root) and journal.is_its_work(workcopy.root, path.name)
    is_run = any(run.plan == str(path) and journal.is_among(run.sessions) for run in state.every_run(workcopy))
    return path if is_written or is_run else None


def session_runs(workcopy: WorkCopy, journal: Journal) -> tuple[list[RunState], SegueError | None]:
    """Oldest first, with its plan as a run even if that never began. The error is why the plan cannot be read."""
    runs = {run.id: run for run in reversed(list(state.every_run(workcopy))) if journal.is_among(run.sessions)}
    try:
        if plan := session_plan(workcopy, journal):
            run = chosen_run(workcopy, plan, False, workcopy.root)
            was_over = journal.start and is_finished(run) and is_ancestor(workcopy.root, run.tip, journal.start)
            if run.id in runs or not was_over:
                runs[run.id] = run
    except SegueError as error:
        return list(runs.values()), error
    return list(runs.values()), None


def is_finished(run: RunState) -> bool:
    return all(each.stage == "done" for each in run.tasks)


def unmerged(root: Path, runs: list[RunState], heads: Sequence[str] = ("HEAD",)) -> list[RunState]:
    """Those with passed work that all `heads` lack. Deleting a run's branch is how the user drops its work."""
    waiting = (run for run in runs if run.tip != run.start and not _is_in(root, heads, run.tip, run.start))
    return [run for run in waiting if commit_of(root, f"refs/heads/{run.branch}")]


def sort_tasks(
    root: Path,
    journal: Journal,
    runs: list[RunState],
    files: Collection[str],
    heads: Sequence[str],
    coming: list[RunState],
) -> list[SortedTask]:
    """The session's work is in `heads`, its uncommitted `files`, and the runs that are `coming` in."""
    by_hand = {*files, *_committed_by_hand(root, journal, runs, heads)}
    tasks = []
    for run, each in [(it, task) for it in runs for task in it.tasks]:
        if each.stage == "done":
            kind, evidence = _passed(run, each, run in coming or _is_in(root, heads, each.head, run.start))
        else:
            kind, evidence = _unfinished(root, run, each, by_hand)
        tasks.append(SortedTask(each.task.id, each.task.title(), kind, evidence, each.task.issue))
    return tasks


def _passed(run: RunState, it: TaskProgress, is_kept: bool) -> tuple[TaskState, str]:
    if not it.task.scope:
        return "done", "It gave its answer."
    if not is_kept:
        return "partly_done", f"It passed as {it.head[:10]}, but {run.branch} was deleted before a merge."
    review = f"passed by {it.verdict.reviewer}" if it.verdict else "not reviewed"
    return "done", f"Commit {it.head[:10]}: gate {it.gate.status if it.gate else 'unchecked'}, {review}."


def _unfinished(root: Path, run: RunState, it: TaskProgress, by_hand: set[str]) -> tuple[TaskState, str]:
    name = run.name_of(it)
    worktree = root / FOLDER / WORKTREES / name
    if it.head != it.base:
        return "partly_done", f"The local branch segue/{name} has work that has not passed."
    if (worktree / ".git").exists() and set(uncommitted(worktree)) - set(it.prepared):
        return "partly_done", f"{worktree.relative_to(root)} has uncommitted work."
    if touched := sorted(path for path in by_hand if is_in_scope(path, it.task.scope)):
        return "partly_done", f"Its files were changed outside the task, unreviewed: {', '.join(touched[:5])}."
    return "not_started", "None of its files has changed."


def _committed_by_hand(root: Path, journal: Journal, runs: list[RunState], heads: Sequence[str]) -> set[str]:
    if not (journal.start and commit_of(root, journal.start)):
        return set()
    others = [f"^{journal.start}", *(f"^{run.tip}" for run in runs if run.tip != run.start)]
    return entries(root, "log", "--format=", "--name-only", "--no-merges", *heads, *others, "--")


def _is_in(root: Path, heads: Sequence[str], commit: str, start: str) -> bool:
    """Or what it adds to `start` is there after a rebase, which keeps each commit's author, date and subject."""

    def commits(*span: str) -> set[str]:
        return set((try_git(root, "log", "--no-merges", "--format=%at %ae %s", *span, "--") or "").splitlines())

    if any(is_ancestor(root, commit, head) for head in heads):
        return True
    lacking = commits(commit, "--not", start, *heads)
    return bool(heads and lacking) and lacking <= commits(*heads, "--not", commit)
