"""Make a new run, or find the run that `go` should resume and bring it up to date with its plan."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.git import commit_of, current_branch, is_ancestor
from segue.core.ids import matches_id
from segue.core.wording import list_names
from segue.core.workcopy import WorkCopy
from segue.session.lease import Folder
from segue.work.plan import Plan, default_plan, plan_check
from segue.work.running import prompts, state
from segue.work.running.state import Options, RunState, TaskProgress

ID_WORDS = 4
ID_WORD_LENGTH = 12


def new_run(workcopy: WorkCopy, plan: Plan, name: str, options: Options) -> RunState:
    """Make a run of `plan` that starts at the user's last commit. Its id is made from `name`. Nothing is saved."""
    head = commit_of(workcopy.root, "HEAD")
    if not head:
        raise SegueError("invalid_workspace", "This repository has no commit to start from.", "Make a commit first.")
    tasks = []
    for number, wave in enumerate(plan.waves, start=1):
        tasks += [TaskProgress(task=task, wave=number) for task in wave]
    return RunState(
        version=state.VERSION,
        id=_new_id(name),
        plan=plan.path,
        into=current_branch(workcopy.root),
        start=head,
        tip=head,
        options=options,
        tasks=tasks,
        started_at=datetime.now(UTC),
    )


def chosen_run(workcopy: WorkCopy, given: str | os.PathLike[str] | None, merge: bool, cwd: Folder) -> RunState:
    """Return the run that `go` should work on, updated for any edits to its plan. Nothing is saved.

    `given` is a plan's file or a run's id. Without it, this is the latest run, or the default plan if that run is over.
    `merge` says that the user asked for `--merge` or `--pr`. A finished run that is not merged is then not over.
    """
    earlier = _run_with_id(workcopy, os.fspath(given), cwd) if given else _latest_to_resume(workcopy, merge)

    # A run that has no plan file, such as one from `segue run`, resumes as it was saved.
    if earlier and not (earlier.plan and os.path.isfile(earlier.plan)):
        return earlier

    plan = plan_check(earlier.plan if earlier else given, cwd=cwd)
    fresh = new_run(workcopy, plan, Path(plan.path or "").stem, Options())
    if not earlier:
        earlier = next(state.runs_of_plan(workcopy, plan.path), None)
    if not earlier or _is_new_plan(earlier, fresh):
        return fresh
    _apply_plan_edits(workcopy, earlier, fresh)
    return earlier


def _new_id(name: str) -> str:
    """Return an id such as `add-csv-export-3f9a1c`."""
    words = re.findall("[a-z0-9]+", name.lower())
    short_words = [word[:ID_WORD_LENGTH] for word in words[:ID_WORDS]]
    return "-".join([*short_words, os.urandom(3).hex()])


def _run_with_id(workcopy: WorkCopy, typed: str, cwd: Folder) -> RunState | None:
    """Find a run by the start or end of its id or branch. Return None if no run matches, or `typed` is a file."""
    if Path(cwd or ".", os.path.expanduser(typed)).exists():
        return None
    part = typed.lower().removeprefix("segue/")
    runs = [run for run in state.every_run(workcopy) if matches_id(part, run.id)]
    if len(runs) > 1:
        candidates = list_names(run.id for run in runs)
        raise SegueError("ambiguous", f"{part} could be {candidates}.", "Give more of the id.")
    return runs[0] if runs else None


def _latest_to_resume(workcopy: WorkCopy, merge: bool) -> RunState | None:
    """Return the latest run, unless it is over and there is a default plan to run instead."""
    run = state.latest(workcopy)
    if not run:
        return None
    is_still_to_merge = (merge and not run.merged) or run.is_to_publish()
    is_over = run.is_shelved() or (run.status == "done" and not is_still_to_merge)
    if is_over and default_plan(workcopy.root):
        return None
    return run


def _is_new_plan(run: RunState, fresh: RunState) -> bool:
    """Say whether a finished run's plan file now holds another plan: one that keeps none of the run's prompts."""
    old_prompts = {progress.task.prompt for progress in _resumable_tasks(run)}
    new_prompts = {progress.task.prompt for progress in fresh.tasks}
    return run.status == "done" and old_prompts.isdisjoint(new_prompts)


def _resumable_tasks(run: RunState) -> list[TaskProgress]:
    """Return the run's tasks, after any unfinished tasks that an earlier edit took out of the plan."""
    dropped = [progress for progress in run.set_aside if progress.stage != "done"]
    return [*dropped, *run.tasks]


def _apply_plan_edits(workcopy: WorkCopy, run: RunState, fresh: RunState) -> None:
    """Give `run` the tasks of `fresh`, which was made from the plan as it is now, keeping the progress so far."""
    _warn_of_abandoned_jobs(run, fresh)

    tasks_before = run.every_task()
    saved = {progress.task.id: progress for progress in _resumable_tasks(run)}
    run.tasks = []
    for planned in fresh.tasks:
        progress = saved.get(planned.task.id)
        run.tasks.append(_updated_task(progress, planned) if progress else planned)
    run.set_aside = [progress for progress in tasks_before if progress.steps and progress not in run.tasks]

    has_new_work = run.status == "done" and bool(run.unfinished_tasks())
    if has_new_work:
        # The earlier `--merge` or `--pr` was for the earlier tasks, so the user must ask again.
        run.options.merge = False
        run.options.pr = False
        run.merged = False
        # If the user has the run's work already, the new tasks start from the user's current commit.
        if is_ancestor(workcopy.root, run.tip, fresh.start):
            run.start = fresh.start
            run.tip = fresh.start
            run.into = fresh.into


def _warn_of_abandoned_jobs(run: RunState, fresh: RunState) -> None:
    """Warn of each hosted job whose task was dropped or given another builder, because the job still costs money."""
    new_builders = {planned.task.id: planned.task.builder for planned in fresh.tasks}
    for progress in run.unfinished_tasks():
        if progress.job and new_builders.get(progress.task.id) != progress.task.builder:
            run.warnings.append(progress.job_warning())


def _updated_task(progress: TaskProgress, planned: TaskProgress) -> TaskProgress:
    """Apply a plan's edit to one task. A finished task that now asks for something else starts again."""
    old = progress.task
    new = planned.task
    purpose_changed = prompts.purpose(old) != prompts.purpose(new)
    progress.wave = planned.wave
    if progress.stage == "done":
        return planned if purpose_changed else progress

    progress.task = new
    if old.builder != new.builder:
        progress.next_builder = new.builder
    if progress.steps and (purpose_changed or old.scope != new.scope):
        scope = ", ".join(new.scope) or "no files"
        progress.send_back(f"The task has changed. Its scope is now {scope}.\n\n{prompts.purpose(new)}")
        progress.round = 1
        progress.first_answer = ""
        progress.verdict = None
    return progress
