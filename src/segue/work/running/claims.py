"""Let a host do a task itself. It replaces only the builder: the scope check, gate, review and merge stay the run's."""

import shlex
from collections.abc import Callable
from typing import NamedTuple

from segue.conversation.private import withheld
from segue.core.coerce import well_formed
from segue.core.errors import SegueError, suggestion
from segue.core.workcopy import WorkCopy
from segue.mail.names import PERSON, agent_name
from segue.session.journal import journal_of
from segue.session.lease import Folder, lease_show, read_lease
from segue.session.participants import find_participant
from segue.work.environment.provide import WorktreeEnvironment
from segue.work.running import prompts, state
from segue.work.running.builder_input import opening_prompt
from segue.work.running.host_turn import CLAIMED
from segue.work.running.lease import callers_lease
from segue.work.running.outcome import TaskResult, task_result
from segue.work.running.resume import chosen_run
from segue.work.running.run_context import Call, RunContext
from segue.work.running.start import runnable, start
from segue.work.running.state import RunState, TaskProgress
from segue.work.worktree import Worktree

READ_CONTEXT = "There is private context for this work. Read it with: segue context deliver"

ChangeTask = Callable[[WorkCopy, RunState, TaskProgress], None]


class Claim(NamedTuple):
    """A claimed task, and what its host must now do in the task's `worktree`. A finished task has no instructions."""

    task: TaskResult
    instructions: str
    warnings: list[str]


def task_claim(id: str, *, agent: str | None = None, session_id: str | None = None, cwd: Folder = None) -> Claim:
    """Claim a task of the plan: make its worktree, and keep Segue's builders away from it.

    `agent` is who claims the task, by default the calling tool.
    """

    def claim(workcopy: WorkCopy, run: RunState, progress: TaskProgress) -> None:
        host = _identify_host(workcopy, agent, progress)
        _require_claimable(run, progress)
        if progress.claimed_by not in (None, host):
            hint = f"If it has stopped, run: segue task release {id}"
            raise SegueError("task_claimed", f"{progress.claimed_by} has claimed {id}.", hint)
        progress.claimed_by = host

    return _change_and_run(id, claim, session_id, cwd)


def task_done(
    id: str, note: str = "", *, agent: str | None = None, session_id: str | None = None, cwd: Folder = None
) -> Claim:
    """Report a claimed task as finished, and put its files through the scope check, the gate, a review and the merge.

    Later tasks are given `note`. If a step refuses the work, the result's `instructions` say what to fix.
    """

    def report(workcopy: WorkCopy, run: RunState, progress: TaskProgress) -> None:
        if progress.stage == "done":
            return
        if not progress.claimed_by:
            raise SegueError("task_unclaimed", f"Nobody has claimed {id}.", f"Run: segue task claim {id}")
        if progress.task.is_read_only() and not note.strip():
            raise SegueError("usage", f"{id} changes no files, so its result is your note.", "Give --note.")
        next_stage = progress.blocked_at if progress.stage == "blocked" else progress.stage
        if next_stage == "building":  # at a later stage the report is in, and the task only resumes
            progress.report = withheld(well_formed(note))
            _credit_reporter(workcopy, agent, progress)

    return _change_and_run(id, report, session_id, cwd)


def task_release(id: str, *, session_id: str | None = None, cwd: Folder = None) -> Claim:
    """Give a claimed task back. Its files stay as they are, for the builder that `go` starts next."""
    workcopy = runnable(cwd).owner()
    with state.run_lock(workcopy):
        callers_lease(workcopy, session_id)  # refuses if another session has the lease
        run = _current_run(workcopy)
        progress = _find_task(run, id)
        if progress.claimed_by and progress.stage != "done":
            progress.claimed_by = None
            progress.report = None
            progress.reason = ""
            for step in progress.steps:
                if step.outcome == CLAIMED:
                    step.outcome = "stopped"
            run.reason = "Tasks are still to do."
            state.save(workcopy, run)
    return Claim(task=task_result(workcopy, run, progress), instructions="", warnings=[])


def _change_and_run(id: str, change: ChangeTask, session_id: str | None, cwd: Folder) -> Claim:
    """Apply `change` to a task under the run's lock, and then run that task alone as far as it can go."""
    workcopy = runnable(cwd).owner()  # the host may be calling from the task's worktree
    run: RunState | None = None

    def choose_run() -> RunState:
        nonlocal run
        run = _current_run(workcopy)
        change(workcopy, run, _find_task(run, id))
        return run

    result = start(workcopy, choose_run, Call(session_id=session_id, only_task=id))
    assert run
    progress = _find_task(run, id)
    return Claim(
        task=task_result(workcopy, run, progress),
        instructions=_instructions(workcopy, run, progress),
        warnings=result.warnings,
    )


def _instructions(workcopy: WorkCopy, run: RunState, progress: TaskProgress) -> str:
    """Return what a builder would be told now. The text is empty if there is nothing to build."""
    if progress.stage != "building":
        return ""
    opening = opening_prompt(RunContext(workcopy, run), progress.task)
    context_notice = READ_CONTEXT if progress.packet else ""
    return prompts.paragraphs(opening, _how_to_activate(workcopy, run, progress), progress.feedback, context_notice)


def _how_to_activate(workcopy: WorkCopy, run: RunState, progress: TaskProgress) -> str:
    """Tell the host how to use the worktree's environment, if it must, because its own shell has the user's."""
    worktree = Worktree(workcopy, run.name_of(progress), branch=None)
    script = WorktreeEnvironment(worktree).script() if worktree.exists() else None
    if not script:
        return ""
    return (
        f"So that commands use this worktree's code and packages, start each shell with: . {shlex.quote(str(script))}"
    )


def _current_run(workcopy: WorkCopy) -> RunState:
    return chosen_run(workcopy, given=None, merge=False, cwd=workcopy.root)


def _find_task(run: RunState, id: str) -> TaskProgress:
    by_id = {progress.task.id: progress for progress in run.tasks}
    if id not in by_id:
        raise SegueError("not_found", f"The plan has no task {id}.", suggestion(id, list(by_id)))
    return by_id[id]


def _identify_host(workcopy: WorkCopy, given: str | None, progress: TaskProgress) -> str:
    """Return the caller's name. If that name hides which tool is calling, count the orchestrator as a writer.

    A caller that Segue cannot identify is taken to be the orchestrator. Either way, the tool that probably wrote the
    task is kept from reviewing it.
    """
    name = agent_name(given)
    lease = lease_show(cwd=workcopy.root)
    if lease.state != "active":
        return name
    if name == PERSON and not given:
        name = lease.orchestrator or name
    if name != PERSON and not find_participant(name):
        progress.add_writer(lease.orchestrator or name)
    return name


def _credit_reporter(workcopy: WorkCopy, agent: str | None, progress: TaskProgress) -> None:
    """Count the agent that reports a task as one of its writers, because it may have taken the claim over.

    The orchestrator is not counted, since it may only be reporting for its helper. It is counted if the claim was made
    by the orchestrator of an earlier session that it carries on.
    """
    name = _identify_host(workcopy, agent, progress)
    lease = read_lease(workcopy)
    if lease and name == lease.orchestrator:
        earlier_orchestrators = journal_of(workcopy, lease).earlier.values()
        if progress.claimed_by not in earlier_orchestrators:
            return
    if name != PERSON:
        progress.add_writer(name)


def _require_claimable(run: RunState, progress: TaskProgress) -> None:
    """Raise an error if the task is done, or must wait for other tasks."""
    task = progress.task
    if progress.stage == "done":
        raise SegueError("task_done", f"{task.id} is done already.", "Change its prompt to have it redone.")

    unfinished = run.unfinished_tasks()
    needed = [other.task.id for other in unfinished if other.task.id in task.depends_on]
    for other in unfinished:
        # A blocked task holds up only the tasks that depend on it.
        if other.wave < progress.wave and other.stage != "blocked" and other.task.id not in needed:
            needed.append(other.task.id)
    if needed:
        message = f"{task.id} comes after {', '.join(needed)}."
        raise SegueError("task_not_ready", message, "Do those first, or run segue go.")
