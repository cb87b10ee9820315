"""The one next step of a session, from what is saved. It writes nothing and contacts nothing."""

from typing import Literal, NamedTuple

from segue.context.sessions import Status, session_status
from segue.core.git import commit_of
from segue.core.workcopy import WorkCopy
from segue.session.journal import Journal, journal_of, last_closed
from segue.session.lease import Folder, read_lease
from segue.work.closing.files import own_files
from segue.work.closing.tasks import is_finished, session_runs
from segue.work.running import state
from segue.work.running.lease import ORCHESTRATOR
from segue.work.running.state import RunState

Name = Literal["start", "survey", "context", "plan", "fill_in_plan", "go", "ask", "wait", "report", "close", "review"]


class NextStep(NamedTuple):
    """`command` names the session where it must, so it works in any agent."""

    step: Name
    command: str
    reason: str
    session_id: str | None = None


def next_step(*, cwd: Folder = None) -> NextStep:
    (workcopy := WorkCopy.at(cwd).owner()).require_git()
    lease = read_lease(workcopy)
    id = lease.session_id if lease and lease.is_live() and lease.orchestrator != ORCHESTRATOR else None
    if state.is_running(workcopy):
        return NextStep("wait", "segue status --wait 90", "A run is under way.", id)
    if not lease or lease.orchestrator == ORCHESTRATOR:
        return _between_sessions(workcopy)
    step = _in_session(workcopy, journal := journal_of(workcopy, lease))
    if not id:
        return _between_sessions(workcopy) if journal.closed or step.step in ("survey", "plan") else _expired(journal)
    needs_id = step.step in ("context", "go", "ask", "report", "close")
    return step._replace(command=step.command + f" --session-id {id}" * needs_id, session_id=id)


def _expired(journal: Journal) -> NextStep:
    reason = (
        f"The session of {journal.began_at.astimezone():%Y-%m-%d} expired before it was closed. Ask the user whether "
        "all that has changed since is its work. If not, leave out --carry-on."
    )
    return NextStep("start", "segue session start --carry-on", reason)


def _between_sessions(workcopy: WorkCopy) -> NextStep:
    reason = "No session holds the lease."
    if (last := last_closed(workcopy)) and (pull := (last.closed or {}).get("pull_request")):
        if not last.verdict:
            reason = "The session is closed, and its pull request has no verdict. If it needs none, start a session."
            return NextStep("review", f"segue review --pr {pull['number']} --apply", reason)
        reason += f" A review blocked the last one's pull request: {pull['url']}" * (last.verdict == "block")
    if (run := state.latest(workcopy)) and not (is_finished(run) or run.is_shelved()):
        if (step := _of_run(run)).step != "close":
            return step
        reason += f" The run {run.id} is blocked: see segue status."
    return NextStep("start", "segue session start --type feature", reason)


def _in_session(workcopy: WorkCopy, journal: Journal) -> NextStep:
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
    left = [run for run in runs if not is_finished(run)]
    if left and (step := _of_context(session_status(workcopy, journal.session_id), left[-1])):
        return step
    if left:
        return _of_run(left[-1])
    if runs or has_edits:
        return NextStep("close", "segue close", "The work is ready. Once the user agrees, add --apply.")
    return NextStep("plan", "segue plan new", "Agree a focus with the user, and write the plan.")


def _of_context(context: Status, run: RunState) -> NextStep | None:
    """Optional context is worth a step only before the work begins, and only if no person is needed for it."""
    is_needed = context.dependent_work == "paused"
    if context.stage == "selected" and not context.owner_action and (is_needed or run.status == "planned"):
        return NextStep("context", "segue context prepare", "The session has a work item. Fetch its context.")
    return NextStep("context", "segue context status", f"The work waits. {context.next_action}") if is_needed else None


def _of_run(run: RunState) -> NextStep:
    left = [each for each in run.tasks if each.stage != "done"]
    if run.status == "planned":
        return NextStep("go", "segue go --detach", "The plan has not begun. Run it once the user has approved it.")
    if claimed := next((each for each in left if each.claimed_by and each.stage != "blocked"), None):
        id = claimed.task.id
        reason = f"{claimed.claimed_by} has claimed {id}. For its folder and instructions: segue task claim {id}"
        return NextStep("report", f"segue task done {id} --note 'WHAT WAS DONE OR FOUND'", reason)
    blocked = [each for each in left if each.stage == "blocked"]
    if blocked and run.status == "blocked":
        why = " ".join(f"{each.task.id} is blocked: {each.reason.splitlines()[0][:200]}" for each in blocked[:5])
        return NextStep("close", "segue close", f"{why} Mend the plan and run segue go, or close to carry that over.")
    if run.status == "paused" and not run.resume_at and any(each.reason for each in left):
        return NextStep("ask", f"segue go {run.id} --detach", f"First tell the user, and wait for them: {run.reason}")
    reason = f"{', '.join(each.task.id for each in left[:10])} left to do. {run.reason}"
    return NextStep("go", f"segue go {run.id} --detach", reason.strip())
