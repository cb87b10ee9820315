"""The one next step of a session, from what is saved. It writes nothing and contacts nothing."""

from typing import Literal, NamedTuple

from segue.context.sessions import Status, session_status
from segue.core.git import commit_of
from segue.core.wording import list_names
from segue.core.workcopy import WorkCopy
from segue.session.journal import Journal, journal_of, last_closed
from segue.session.lease import Folder, read_lease
from segue.work.closing.files import own_files
from segue.work.closing.tasks import is_finished, session_runs
from segue.work.running import state
from segue.work.running.lease import ORCHESTRATOR
from segue.work.running.state import RunState

Name = Literal["start", "survey", "context", "plan", "fill_in_plan", "go", "ask", "wait", "report", "close", "review"]
STEPS_THAT_NEED_THE_ID = ("context", "go", "ask", "report", "close")
MAX_BLOCKED_SHOWN = 5
MAX_TASKS_SHOWN = 10
REASON_WIDTH = 200


class NextStep(NamedTuple):
    """A command to run next, and why. The command names the session where needed, so it works in any agent."""

    step: Name
    command: str
    reason: str
    session_id: str | None = None


def next_step(*, cwd: Folder = None) -> NextStep:
    """Return the session's next step, from its saved state. Nothing is written or contacted."""
    workcopy = WorkCopy.at(cwd).owner()
    workcopy.require_git()
    lease = read_lease(workcopy)
    if lease and lease.orchestrator == ORCHESTRATOR:  # a run took this lease for itself, so there is no session
        lease = None
    session_id = lease.session_id if lease and lease.is_live() else None
    if state.is_running(workcopy):
        return NextStep("wait", "segue status --wait 90", "A run is under way.", session_id)
    if not lease:
        return _between_sessions(workcopy)

    journal = journal_of(workcopy, lease)
    step = _in_session(workcopy, journal)
    if not session_id:  # the lease has expired
        has_unclosed_work = not journal.closed and step.step not in ("survey", "plan")
        return _expired(journal) if has_unclosed_work else _between_sessions(workcopy)
    if step.step in STEPS_THAT_NEED_THE_ID:
        step = step._replace(command=f"{step.command} --session-id {session_id}")
    return step._replace(session_id=session_id)


def _expired(journal: Journal) -> NextStep:
    reason = (
        f"The session of {journal.began_at.astimezone():%Y-%m-%d} expired before it was closed. Ask the user whether "
        "all that has changed since is its work. If not, leave out --carry-on."
    )
    return NextStep("start", "segue session start --carry-on", reason)


def _between_sessions(workcopy: WorkCopy) -> NextStep:
    """Return the step when no session is open: review the last one, resume a run, or start a session."""
    reason = "No session holds the lease."
    last = last_closed(workcopy)
    pull = last.closed.get("pull_request") if last and last.closed else None
    if last and pull:
        if not last.verdict:
            reason = "The session is closed, and its pull request has no verdict. If it needs none, start a session."
            return NextStep("review", f"segue review --pr {pull['number']} --apply", reason)
        if last.verdict == "block":
            reason += f" A review blocked the last one's pull request: {pull['url']}"

    run = state.latest(workcopy)
    if run and not (is_finished(run) or run.is_shelved()):
        step = _of_run(run)
        if step.step != "close":
            return step
        reason += f" The run {run.id} is blocked: see segue status."
    return NextStep("start", "segue session start --type feature", reason)


def _in_session(workcopy: WorkCopy, journal: Journal) -> NextStep:
    """Return the first step that the session has not yet taken."""
    if journal.closed:
        return NextStep("close", "segue close --apply", "Closing was cut short.")
    runs, plan_error = session_runs(workcopy, journal)
    has_edits = own_files(workcopy.root, journal, ())[0] or commit_of(workcopy.root, "HEAD") != journal.start
    if not (journal.is_surveyed or has_edits or any(run.status != "planned" for run in runs)):
        return NextStep("survey", "segue survey", f"A {journal.type} session has begun. See where things stand.")
    if plan_error:
        return NextStep(
            "fill_in_plan", "segue plan check", f"First fill in the plan, with the user. {plan_error.message}"
        )
    unfinished = [run for run in runs if not is_finished(run)]
    if unfinished:
        context = session_status(workcopy, journal.session_id)
        return _of_context(context, unfinished[-1]) or _of_run(unfinished[-1])
    if runs or has_edits:
        return NextStep("close", "segue close", "The work is ready. Once the user agrees, add --apply.")
    return NextStep("plan", "segue plan new", "Agree a focus with the user, and write the plan.")


def _of_context(context: Status, run: RunState) -> NextStep | None:
    """Return a context step, if one is due. Optional context is due only before work begins, if it needs no person."""
    is_needed = context.dependent_work == "paused"
    if context.stage == "selected" and not context.owner_action and (is_needed or run.status == "planned"):
        return NextStep("context", "segue context prepare", "The session has a work item. Fetch its context.")
    if is_needed:
        return NextStep("context", "segue context status", f"The work waits. {context.next_action}")
    return None


def _of_run(run: RunState) -> NextStep:
    """Return the step that moves an unfinished run forward."""
    if run.status == "planned":
        return NextStep("go", "segue go --detach", "The plan has not begun. Run it once the user has approved it.")

    unfinished = [progress for progress in run.tasks if progress.stage != "done"]
    for progress in unfinished:
        if progress.claimed_by and progress.stage != "blocked":
            id = progress.task.id
            reason = f"{progress.claimed_by} has claimed {id}. For its folder and instructions: segue task claim {id}"
            return NextStep("report", f"segue task done {id} --note 'WHAT WAS DONE OR FOUND'", reason)

    blocked = [progress for progress in unfinished if progress.stage == "blocked"]
    if blocked and run.status == "blocked":
        causes = []
        for progress in blocked:
            first_line = progress.reason.partition("\n")[0]
            causes.append(f"{progress.task.id} is blocked: {first_line[:REASON_WIDTH]}")
        why = list_names(causes, MAX_BLOCKED_SHOWN, separator=" ")
        return NextStep("close", "segue close", f"{why} Fix the plan and run segue go, or close to carry that over.")

    resume = f"segue go {run.id} --detach"
    if run.status == "paused" and not run.resume_at and any(progress.reason for progress in unfinished):
        return NextStep("ask", resume, f"First tell the user, and wait for them: {run.reason}")
    ids = list_names([progress.task.id for progress in unfinished], MAX_TASKS_SHOWN)
    return NextStep("go", resume, f"{ids} left to do. {run.reason}".strip())
