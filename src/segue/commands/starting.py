"""Start a session: decide who leads, take the lease, save the brief. Nothing is launched."""

import os
import re
from collections.abc import Sequence
from typing import Any

from segue.context.binding import bind, work_item_of
from segue.context.readiness import readiness
from segue.core import git
from segue.core.errors import SegueError
from segue.core.processes import known_as
from segue.core.workcopy import WorkCopy
from segue.history.caller import callers, sole_caller
from segue.mail.presence import Presence
from segue.session import lease as leases
from segue.session.brief import brief_of, save_brief
from segue.session.brief_format import Brief
from segue.session.events import log_event
from segue.session.journal import Journal, carried_on, journal_of, new_journal, save_journal, session_type
from segue.session.participants import Participant, participant_named, selection
from segue.session.roles import RolePolicy, decide
from segue.session.settings import session_settings
from segue.tracker.settings import brief_section, tracker_settings
from segue.work.running.lease import ORCHESTRATOR

HOST_VARIABLE = "SEGUE_HOST"


def session_start(
    *,
    repo: str | None = None,
    participants: Sequence[str] | None = None,
    host: str | None = None,
    orchestrator: str | None = None,
    dry_run: bool = False,
    take_lease: bool = True,
    force_lease: bool = False,
    type: str | None = None,
    work_item: str | None = None,
    carry_on: bool = False,
    cwd: leases.Folder = None,
) -> Brief:
    """Start a session: take the lease, and return the saved brief with its `path` and the lease's `expires_at`.

    Without `take_lease`, the brief is read-only. `work_item` is kept in private state, outside the repository. With
    `carry_on`, the session adopts the work and, by default, the `type` of the unclosed session that it replaces.
    Otherwise the default type is feature.
    """
    if work_item is not None and not take_lease:
        raise SegueError("usage", "A session without the lease cannot have a work item.", "Leave out one of the two.")
    if carry_on and not take_lease:
        raise SegueError("usage", "A session without the lease cannot carry one on.", "Leave out one of the two.")
    if work_item is not None:
        work_item = work_item_of(work_item)
    workcopy = WorkCopy.at(cwd)
    workcopy.require_git()
    previous, previous_leader = _unclosed(workcopy) if carry_on else (None, "")
    default_type = previous.type if previous else "feature"
    kind = session_type(default_type if type is None else type)
    settings = session_settings(workcopy)
    if participants is not None:
        settings = settings._replace(participants=selection(participants))

    hosting = _leader(_host_name(host, settings.policy), settings.policy)
    leading = _leader(orchestrator, settings.policy) if orchestrator else hosting
    conversation = leases.sole_conversation()
    # A host that hands the lead to another tool may exit, so then the lease is not tied to the host's process.
    process = _process(workcopy, conversation) if leading.product == hosting.product else None
    lease = leases.new_lease(leading.product, _repo(repo, workcopy), settings.lease_hours, conversation, process)

    take_lease = take_lease and not dry_run
    jira = tracker_settings(workcopy)
    sections = {"type": kind, "tracker": jira and brief_section(jira), "context": _context(workcopy, work_item)}
    carries_on = previous.session_id if previous else None
    brief = brief_of(lease, hosting.product, settings, take_lease, **sections, carries_on=carries_on)
    if dry_run:
        return brief | {"path": None, "expires_at": None}

    with leases.changing(workcopy):
        before = leases.lease_show(cwd=cwd)
        if take_lease and not force_lease:
            _require_free(workcopy, before, leading)
        # The lease's file is written last, so that a kill never leaves a lease that has no brief.
        if work_item:
            bind(workcopy, lease.session_id, work_item)
        path = save_brief(workcopy, brief)
        if take_lease:
            journal = (
                carried_on(previous, previous_leader, lease, kind) if previous else new_journal(workcopy, lease, kind)
            )
            save_journal(workcopy, journal)
            leases.write_lease(workcopy, lease)
        log_event(
            workcopy,
            "session_started",
            lease.orchestrator,
            lease.session_id,
            host=hosting.product,
            lease=take_lease,
            taken_from=before.orchestrator if take_lease and before.state == "active" else None,
            roles=_role_codes(brief),
        )
    return brief | {"path": str(path), "expires_at": lease.expires_at if take_lease else None}


def _role_codes(brief: Brief) -> dict[str, dict[str, str]]:
    """Return the code of each role's decision, for each participant in the brief."""
    codes = {}
    for participant in brief["participants"]:
        codes[participant["name"]] = {role: decision["code"] for role, decision in participant["roles"].items()}
    return codes


def _unclosed(workcopy: WorkCopy) -> tuple[Journal, str]:
    """Return the journal and the orchestrator of the unclosed session whose lease is still here."""
    lease = leases.read_lease(workcopy)
    if lease and lease.orchestrator != ORCHESTRATOR:
        journal = journal_of(workcopy, lease)
        if not journal.closed:
            return journal, lease.orchestrator
    raise SegueError("not_found", "No unclosed session has left its lease here.", "Leave out --carry-on.")


def _context(workcopy: WorkCopy, work_item: str | None) -> dict[str, Any] | None:
    """Return the brief's context section, or None if the session has no use for context."""
    ready = readiness(workcopy)
    return {**ready._asdict(), "work_item_selected": bool(work_item)} if ready.configured or work_item else None


def _host_name(given: str | None, policy: RolePolicy) -> str:
    """Return the agent that runs this command: the given one, SEGUE_HOST, or the calling tool."""
    name = given or os.environ.get(HOST_VARIABLE)
    if name:
        return name
    # An IDE and its CLI set the same variables, so either will do only while the same rules apply to both.
    decisions = {decide(participant_named(tool.name), "orchestrator", policy).status for tool in callers()}
    caller = sole_caller()
    if caller and len(decisions) == 1:
        return caller.name
    hint = f"Give --host, as in --host claude, or set {HOST_VARIABLE}."
    raise SegueError("host_required", "Segue cannot tell which agent is running this.", hint)


def _leader(name: str, policy: RolePolicy) -> Participant:
    """Return the named participant, or refuse if it may not lead."""
    participant = participant_named(name)
    decision = decide(participant, "orchestrator", policy)
    if decision.status != "eligible":
        raise SegueError("role_ineligible", decision.reason, "Have an eligible tool start the session.")
    return participant


def _require_free(workcopy: WorkCopy, before: leases.LeaseState, rival: Participant) -> None:
    """Refuse if another session holds the lease, and log the refusal."""
    try:
        leases.require_free(workcopy)
    except SegueError as error:
        log_event(
            workcopy, "start_refused", before.orchestrator, before.session_id, rival=rival.product, code=error.code
        )
        raise


def _repo(given: str | None, workcopy: WorkCopy) -> str | None:
    """Return the repository's name as OWNER/NAME: the given one, or else the origin's."""
    if given is not None and not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)+", given):
        raise SegueError("usage", f"{given} is not a repository's name.", "Give it as OWNER/NAME.")
    if given:
        return given
    url = git.try_git(workcopy.root, "config", "--get", "remote.origin.url")
    if not url:
        return url
    _host, _, name = git.identity(url, keep_case=True).partition("/")
    return re.sub(r"[^\w./-]", "_", name)


def _process(workcopy: WorkCopy, conversation: str | None) -> str | None:
    """Identify the agent's process from its hooks or its variables. This command's parents may be in a sandbox."""
    tool = sole_caller() if conversation else None
    if not tool:
        return None
    for agent in Presence(workcopy).agents():
        if f"{agent.tool}:{agent.id}" == conversation and agent.process:
            return agent.process
    for variable in tool.host.variables():
        pid = os.environ.get(variable, "")
        if variable.endswith("_PID") and pid.isdecimal():
            return known_as(int(pid))
    return None
