"""A host does a task itself. Only the builder's turn is its own: scope, gate, review and merge are the run's."""

from collections.abc import Callable
from typing import NamedTuple

from segue.conversation.private import withheld
from segue.core.coerce import well_formed
from segue.core.errors import SegueError, suggestion
from segue.core.workcopy import WorkCopy
from segue.mail.names import PERSON, agent_name
from segue.session.journal import journal_of
from segue.session.lease import Folder, lease_show, read_lease
from segue.session.participants import PARTICIPANTS
from segue.work.running import state
from segue.work.running.failover import CLAIMED, opening
from segue.work.running.lease import callers_lease
from segue.work.running.outcome import TaskResult, outcome
from segue.work.running.resume import chosen_run
from segue.work.running.run_context import Call, RunContext
from segue.work.running.start import runnable, start
from segue.work.running.state import RunState, TaskProgress


class Claim(NamedTuple):
    """`instructions` say what the host is to do now, in the task's `worktree`. There are none once it is done."""

    task: TaskResult
    instructions: str
    warnings: list[str]


def task_claim(id: str, *, agent: str | None = None, session_id: str | None = None, cwd: Folder = None) -> Claim:
    """Make the task's worktree, and keep Segue's builders off it. `agent` is by default the calling tool."""

    def claim(workcopy: WorkCopy, run: RunState, progress: TaskProgress) -> None:
        host = _host(workcopy, agent, progress)
        _require_its_turn(run, progress)
        if progress.claimed_by not in (None, host):
            hint = f"If it has stopped, run: segue task release {id}"
            raise SegueError("task_claimed", f"{progress.claimed_by} has claimed {id}.", hint)
        progress.claimed_by = host

    return _step(id, claim, session_id, cwd)


def task_done(
    id: str, note: str = "", *, agent: str | None = None, session_id: str | None = None, cwd: Folder = None
) -> Claim:
    """Take the worktree's files through the scope check, the gate and a review. Later tasks are given `note`."""

    def report(workcopy: WorkCopy, run: RunState, progress: TaskProgress) -> None:
        if progress.stage != "done" and not progress.claimed_by:
            raise SegueError("task_unclaimed", f"Nobody has claimed {id}.", f"Run: segue task claim {id}")
        if not (progress.task.scope or note.strip() or progress.stage == "done"):
            raise SegueError("usage", f"{id} changes no files, so its result is your note.", "Give --note.")
        if (progress.blocked_at if progress.stage == "blocked" else progress.stage) == "building":
            progress.report = withheld(well_formed(note))
            _credit_reporter(workcopy, agent, progress)

    return _step(id, report, session_id, cwd)


def task_release(id: str, *, session_id: str | None = None, cwd: Folder = None) -> Claim:
    """Give it back. The files stay as they are, for the builder that `go` starts next."""
    workcopy = runnable(cwd).owner()
    with state.run_lock(workcopy):
        callers_lease(workcopy, session_id)
        progress = _named(run := chosen_run(workcopy, None, False, workcopy.root), id)
        if progress.claimed_by and progress.stage != "done":
            progress.claimed_by, progress.report, progress.reason = None, None, ""
            for step in (each for each in progress.steps if each.outcome == CLAIMED):
                step.outcome = "stopped"
            run.reason = "Tasks are still to do."
            state.save(workcopy, run)
    return Claim(outcome(workcopy, run).tasks[run.tasks.index(progress)], "", [])


def _step(
    id: str, change: Callable[[WorkCopy, RunState, TaskProgress], None], session_id: str | None, cwd: Folder
) -> Claim:
    workcopy = runnable(cwd).owner()  # the host may well be in the task's worktree
    chosen: list[RunState] = []

    def choose() -> RunState:
        chosen.append(run := chosen_run(workcopy, None, False, workcopy.root))
        change(workcopy, run, _named(run, id))
        return run

    result = start(workcopy, choose, Call(session_id, id))
    progress, instructions = _named(run := chosen[0], id), ""
    if progress.stage == "building":
        context = "There is private context for this work. Read it with: segue context deliver" * bool(progress.packet)
        instructions = "\n\n".join(
            filter(None, [opening(RunContext(workcopy, run), progress.task), progress.feedback, context])
        )
    return Claim(result.tasks[run.tasks.index(progress)], instructions, result.warnings)


def _named(run: RunState, id: str) -> TaskProgress:
    if progress := next((each for each in run.tasks if each.task.id == id), None):
        return progress
    raise SegueError("not_found", f"The plan has no task {id}.", suggestion(id, [each.task.id for each in run.tasks]))


def _host(workcopy: WorkCopy, given: str | None, progress: TaskProgress) -> str:
    """Where Segue cannot tell who calls, it is taken to be the orchestrator, which then does not review the task."""
    name, lease = agent_name(given), lease_show(cwd=workcopy.root)
    if name == PERSON and not given and lease.state == "active":
        name = lease.orchestrator or name
    if who := next((each for each in PARTICIPANTS if each.name == name), None):
        return who.name
    if lease.state == "active" and name != PERSON:  # a name of its own must not hide which tool it is
        progress.writers = list(dict.fromkeys([*progress.writers, lease.orchestrator or name]))
    return name


def _credit_reporter(workcopy: WorkCopy, agent: str | None, progress: TaskProgress) -> None:
    """One that took the claim over must not review the task. An orchestrator may just report for its helper."""
    name, lease = _host(workcopy, agent, progress), read_lease(workcopy)
    if lease and name == lease.orchestrator and progress.claimed_by not in journal_of(workcopy, lease).earlier.values():
        return
    if name != PERSON:
        progress.writers = list(dict.fromkeys([*progress.writers, name]))


def _require_its_turn(run: RunState, progress: TaskProgress) -> None:
    if progress.stage == "done":
        raise SegueError("task_done", f"{progress.task.id} is done already.", "Change its prompt to have it redone.")
    left = [each for each in run.tasks if each.stage != "done"]
    needed = [each.task.id for each in left if each.task.id in progress.task.depends_on]
    needed += [each.task.id for each in left if each.wave < progress.wave and each.stage != "blocked"]
    if needed:
        message = f"{progress.task.id} comes after {', '.join(dict.fromkeys(needed))}."
        raise SegueError("task_not_ready", message, "Do those first, or run segue go.")
