"""Which run `go` means, and what an edit to its plan changes."""

import os
import re
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.git import commit_of, current_branch, is_ancestor
from segue.core.workcopy import WorkCopy
from segue.session.lease import Folder
from segue.work.plan import Plan, default_plan, plan_check
from segue.work.running import prompts, state
from segue.work.running.state import Options, RunState, TaskProgress


def new_run(workcopy: WorkCopy, plan: Plan, name: str, options: Options) -> RunState:
    if not (start := commit_of(workcopy.root, "HEAD")):
        raise SegueError("invalid_workspace", "This repository has no commit to start from.", "Make one.")
    id = "-".join([*(word[:12] for word in re.findall("[a-z0-9]+", name.lower())[:4]), os.urandom(3).hex()])
    tasks = [TaskProgress(task, number) for number, wave in enumerate(plan.waves, 1) for task in wave]
    into = current_branch(workcopy.root)
    return RunState(state.VERSION, id, plan.path, into, start, start, options, tasks)


def chosen_run(workcopy: WorkCopy, given: str | os.PathLike[str] | None, merge: bool, cwd: Folder) -> RunState:
    """`given` is a plan's file or a run's id."""
    earlier = _named(workcopy, os.fspath(given), cwd) if given else state.latest(workcopy)
    is_over = earlier and (earlier.is_shelved() or (earlier.status == "done" and (earlier.merged or not merge)))
    if is_over and not given and default_plan(workcopy.root):
        earlier = None
    if earlier and not (earlier.plan and os.path.isfile(earlier.plan)):
        return earlier
    plan = plan_check(earlier.plan if earlier else given, cwd=cwd)
    fresh = new_run(workcopy, plan, Path(plan.path or "").stem, Options())
    earlier = earlier or next((run for run in state.every_run(workcopy) if run.plan == plan.path), None)
    return _amended(workcopy, earlier, fresh) if earlier else fresh


def _named(workcopy: WorkCopy, name: str, cwd: Folder) -> RunState | None:
    if Path(cwd or ".", os.path.expanduser(name)).exists():
        return None
    name = name.removeprefix("segue/")
    runs = [run for run in state.every_run(workcopy) if run.id.startswith(name) or run.id.endswith(name)]
    if len(runs) > 1:
        raise SegueError("ambiguous", f"{name} could be {', '.join(run.id for run in runs)}.", "Give more of the id.")
    return runs[0] if runs else None


def _amended(workcopy: WorkCopy, run: RunState, fresh: RunState) -> RunState:
    """A plan that keeps none of a finished run's tasks is a new one."""
    known = [*(each for each in run.set_aside if each.stage != "done"), *run.tasks]
    if run.status == "done" and {it.task.prompt for it in known}.isdisjoint(it.task.prompt for it in fresh.tasks):
        return fresh
    builders = {each.task.id: each.task.builder for each in fresh.tasks}
    for each in run.tasks:
        if each.job and each.stage != "done" and builders.get(each.task.id) != each.task.builder:
            run.warnings.append(each.job_warning())
    earlier, begun = [*run.set_aside, *run.tasks], {each.task.id: each for each in known}
    run.tasks = [_edited(begun.get(each.task.id, each), each) for each in fresh.tasks]
    run.set_aside = [each for each in earlier if each.steps and each not in run.tasks]
    if run.status == "done" and any(each.stage != "done" for each in run.tasks):
        run.options.merge = run.merged = False
        if is_ancestor(workcopy.root, run.tip, fresh.start):  # the new tasks start from what the user has now
            run.start, run.tip, run.into = fresh.start, fresh.start, fresh.into
    return run


def _edited(progress: TaskProgress, planned: TaskProgress) -> TaskProgress:
    """A task that is done, and now asks for something else, is done again."""
    old, new = progress.task, planned.task
    progress.wave = planned.wave
    if progress.stage == "done":
        return progress if prompts.purpose(old) == prompts.purpose(new) else planned
    progress.task = new
    if old.builder != new.builder:
        progress.next_builder = new.builder
    if progress.steps and (prompts.purpose(old), old.scope) != (prompts.purpose(new), new.scope):
        scope = ", ".join(new.scope) or "no files"
        progress.send_back(f"The task has changed. Its scope is now {scope}.\n\n{prompts.purpose(new)}")
        progress.round, progress.verdict = 1, None
    return progress
