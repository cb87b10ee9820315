"""Start a run, or resume one."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from segue.conversation.private import withheld
from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.system import refuse_on_windows
from segue.core.workcopy import WorkCopy, state_file
from segue.guard.scope import EVERYTHING, Bounds
from segue.history.usage.limits import forget_limit
from segue.session.lease import Folder
from segue.session.participants import participant_named
from segue.work.plan import Plan, Task, plain_title, scope_of
from segue.work.running import state
from segue.work.running.early_warnings import warn_before_start
from segue.work.running.fix_pull import new_fix_run
from segue.work.running.lease import callers_lease
from segue.work.running.leftovers import clear_leftovers
from segue.work.running.models import choose_models
from segue.work.running.notify import notify, notify_command
from segue.work.running.outcome import Run, outcome, run_status
from segue.work.running.preflight import join_session, require_ready
from segue.work.running.publish import require_can_publish
from segue.work.running.resume import chosen_run, new_run
from segue.work.running.run_context import Call, RunContext
from segue.work.running.state import Options, RunState
from segue.work.running.steering import add_note
from segue.work.running.waves import drive
from segue.work.worktree import require_writable_git

MAX_NAME_SOURCE = 1000  # how much of a prompt is read to name its run
POLL_SECONDS = 0.05

OnProgress = Callable[[Run], object]


def run(
    prompt: str = "",
    *,
    participants: Sequence[str] | None = None,
    scope: Sequence[str] = (),
    review: bool = True,
    merge: bool = False,
    pr: bool = False,
    fix_pr: int | None = None,
    title: str | None = None,
    draft: bool = False,
    base: str | None = None,
    wait: bool = False,
    max_minutes: float | None = None,
    max_cost: float | None = None,
    ignore_limits: bool = False,
    detach: bool = False,
    session_id: str | None = None,
    apply: bool = False,
    model: str | None = None,
    review_model: str | None = None,
    on_progress: OnProgress | None = None,
    cwd: Folder = None,
) -> Run:
    """Have an agent do one task in a worktree, then run the gate and a review. The work ends up on `Run.branch`.

    The first free participant builds the task, and the next takes over if that one cannot finish.
    A run that is blocked, paused or stopped is returned with that `status`, and `go` resumes it.

    Args:
        prompt: What is to be done.
        participants: The builders and reviewers, in order of preference. By default, those in the settings.
        scope: Patterns for the files that may change, relative to `cwd`. By default, all files.
        review: Whether the commit is reviewed.
        merge: Merge the finished work into the current branch.
        pr: Push the finished work, and open a pull request. It is returned as `Run.pull_request`.
        fix_pr: Start at this pull request's head, fix its review comments and CI, and push to its branch.
            `prompt` may then be empty.
        title: The pull request's title and the commit's subject. By default, the prompt's first sentence.
        draft: Open the pull request as a draft.
        base: The branch that the pull request goes into. By default, the current branch if the origin has it.
        wait: If every agent is limited, wait for the first reset instead of pausing.
        max_minutes: Stop after this long.
        max_cost: Stop once the turns have cost this many dollars at API prices.
        ignore_limits: Also try the tools that hit a usage limit earlier.
        detach: Return at once, and continue in the background. `run_status` follows the run.
        session_id: The caller's session, if one holds the lease.
        apply: Let a hosted builder be given work, which costs money.
        model: The first builder's model, or each builder's as `TOOL=MODEL,...`.
        review_model: The first reviewer's model, or each reviewer's as `TOOL=MODEL,...`.
        on_progress: Called with the run's current state several times a second.
        cwd: A folder in the repository. By default, the current folder.
    """
    if fix_pr and (pr or merge or draft or base):
        hint = "Give it without --pr, --merge, --draft and --base."
        raise SegueError("usage", "--fix-pr adds to a pull request that exists.", hint)
    if not (prompt.strip() or fix_pr):
        raise SegueError("usage", "The prompt is empty.", "Say what is to be done.")
    workcopy = runnable(cwd)
    patterns = scope_of(list(scope), workcopy.root, Path(cwd or ".").resolve())
    task = Task(id="task", prompt=withheld(well_formed(prompt)), scope=patterns or EVERYTHING)
    plan = Plan(path=None, waves=[[task]])
    options = Options(
        participants=list(participants) if participants else None,
        review=review,
        merge=merge,
        pr=pr or bool(fix_pr),
        title=plain_title(title),
        draft=draft,
        base=base,
        wait=wait,
        max_minutes=max_minutes,
        max_cost=max_cost,
    )
    name = Redactor(os.environ).text(task.prompt[:MAX_NAME_SOURCE])  # it becomes part of the branch's name
    return start(
        workcopy,
        lambda: new_fix_run(workcopy, fix_pr, task, options) if fix_pr else new_run(workcopy, plan, name, options),
        Call(session_id=session_id, apply=apply, model=model, review_model=review_model),
        ignore_limits=ignore_limits,
        detach=detach,
        on_progress=on_progress,
    )


def go(
    plan: str | os.PathLike[str] | None = None,
    *,
    participants: Sequence[str] | None = None,
    dry_run: bool = False,
    merge: bool | None = None,
    pr: bool | None = None,
    title: str | None = None,
    draft: bool = False,
    base: str | None = None,
    wait: bool = False,
    max_minutes: float | None = None,
    max_cost: float | None = None,
    ignore_limits: bool = False,
    detach: bool = False,
    session_id: str | None = None,
    apply: bool = False,
    model: str | None = None,
    review_model: str | None = None,
    note: str | None = None,
    task: str | None = None,
    on_progress: OnProgress | None = None,
    cwd: Folder = None,
) -> Run:
    """Run a plan, or resume what is left of it.

    `plan` is a plan's file or a run's id. Without it, resume the latest run if that is unfinished, or else run the
    default plan. With `dry_run`, only check that each task has a builder.

    `note` answers a builder's question in the builder's own conversation. If no builder has asked, the note goes to
    every unfinished task. `task` names the one task that gets the note. If the run is done, the note becomes one more
    task, which starts from the run's work.

    The other options are those of `run`. A resumed run keeps its saved value for each option that is left out.
    """
    if task is not None and note is None:
        raise SegueError("usage", "--task only says which task gets a note.", "Add --note TEXT.")
    workcopy = runnable(cwd).owner()

    def choose_run() -> RunState:
        chosen = chosen_run(workcopy, plan, merge=bool(merge or pr), cwd=cwd)
        if participants:
            _change_participants(chosen, list(participants))
        if note is not None:
            add_note(chosen, note, task)
        options = chosen.options
        _change_destination(options, merge, pr)
        options.title = plain_title(title) or options.title
        options.draft = draft or options.draft
        options.base = base or options.base
        options.wait = wait or options.wait
        options.max_minutes = max_minutes or options.max_minutes
        options.max_cost = max_cost or options.max_cost
        return chosen

    if dry_run:
        context = RunContext(workcopy, choose_run())
        require_ready(context)
        choose_models(context, model, review_model)
        warn_before_start(context)
        return outcome(workcopy, context.run)._replace(status="planned", reason="")
    return start(
        workcopy,
        choose_run,
        Call(session_id=session_id, apply=apply, model=model, review_model=review_model),
        ignore_limits=ignore_limits,
        detach=detach,
        on_progress=on_progress,
    )


def runnable(cwd: Folder) -> WorkCopy:
    """Return the working copy at `cwd`. Raises an error on Windows, outside git, or if the caller is a builder."""
    refuse_on_windows("Running tasks")
    if Bounds.current():
        raise SegueError("role_ineligible", "A builder may not lead the work.", "Finish your own task.")
    workcopy = WorkCopy.at(cwd)
    workcopy.require_git()
    return workcopy


def start(
    workcopy: WorkCopy,
    choose_run: Callable[[], RunState],
    call: Call,
    *,
    ignore_limits: bool = False,
    detach: bool = False,
    on_progress: OnProgress | None = None,
) -> Run:
    """Take the run's lock, check the run, and carry it out here or in the background.

    `choose_run` makes or loads the run. It is called under the lock, so no other process can change what it read.
    """
    require_writable_git(workcopy.root)
    with state.run_lock(workcopy):
        context = RunContext(workcopy, choose_run(), call)
        lease = callers_lease(workcopy, call.session_id)
        join_session(context, lease.session_id if lease else None)
        require_ready(context)
        require_can_publish(context)
        choose_models(context, call.model, call.review_model)
        command_to_notify = notify_command()  # read now, so that a wrong setting stops the run before it begins
        for warning in clear_leftovers(workcopy):
            context.warn(warning)
        _warn_of_unfinished_run(context)
        warn_before_start(context)
        if ignore_limits:
            for participant in context.crew.participants:
                if participant.name in context.crew.tools:
                    forget_limit(participant.name)

        def report_progress() -> None:
            if on_progress:
                on_progress(outcome(workcopy, context.run))

        if detach:
            context.run.status = "planned"
            state.make_latest(workcopy, context.run)
        else:
            drive(context, report_progress)

    # The lock is free again, so the background process can take it, and so can the user's notify command.
    if detach:
        return _start_in_background(workcopy, context.run.id, call)
    result = outcome(workcopy, context.run)
    if command_to_notify and not call.only_task:  # a host that does a task itself is waiting for this result
        failure = notify(workcopy, command_to_notify, result)
        if failure:
            result.warnings.append(failure)
    return result


def _change_destination(options: Options, merge: bool | None, pr: bool | None) -> None:
    """Apply `--merge` and `--pr` to a saved run. Asking for either of them cancels the other."""
    if merge is not None:
        options.merge = merge
    elif pr:
        options.merge = False
    if pr is not None:
        options.pr = pr
    elif merge:
        options.pr = False
    if not options.pr:
        options.draft = False
        options.base = None


def _change_participants(run: RunState, names: list[str]) -> None:
    """Give a run new participants. The first of them takes over each task that names no builder."""
    if names == run.options.participants:
        return
    run.options.participants = names
    for progress in run.tasks:
        if not progress.task.builder:
            progress.next_builder = participant_named(names[0]).name


def _warn_of_unfinished_run(context: RunContext) -> None:
    """Name the unfinished run that this run replaces as the latest, because a bare `segue go` will not find it."""
    with suppress(SegueError):  # a damaged earlier run must not stop this one
        last = state.latest(context.workcopy)
        if last and last.id != context.run.id and last.status != "done" and not last.is_shelved():
            context.warn(f"An earlier run is unfinished. To resume it: segue go {last.id}")


def _start_in_background(workcopy: WorkCopy, run_id: str, call: Call) -> Run:
    """Start `segue go` on a saved run in a process of its own, and return once the run has begun."""
    command = [sys.executable, "-P", "-m", "segue", "go", run_id]
    if call.apply:
        command.append("--apply")
    if call.session_id:
        command.append(f"--session-id={call.session_id}")

    log = state_file(workcopy.root, "run.log")
    with log.open("wb") as output:
        child = subprocess.Popen(
            command,
            cwd=workcopy.root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    while True:
        has_exited = child.poll() is not None  # asked first, so that a very quick run is not taken for a failure
        current = run_status(cwd=workcopy.root)
        if current and current.status != "planned":
            return current
        if has_exited:
            printed = log.read_text(encoding="utf-8", errors="replace").strip()
            raise SegueError("run_failed", f"The run did not start. {printed}")
        time.sleep(POLL_SECONDS)
