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
    """The brief, with its `path` and the lease's `expires_at`. Without the lease, it is a read-only one.

    `work_item` is kept in private state, outside the repository. With `carry_on`, the work of the session whose lease
    it replaces is this one's, and by default its `type` too. Otherwise that is feature.
    """
    if work_item is not None and not take_lease:
        raise SegueError("usage", "A session without the lease cannot have a work item.", "Leave out one of the two.")
    if carry_on and not take_lease:
        raise SegueError("usage", "A session without the lease cannot carry one on.", "Leave out one of the two.")
    work_item = work_item if work_item is None else work_item_of(work_item)
    workcopy = WorkCopy.at(cwd)
    workcopy.require_git()
    old, old_leader = _unclosed(workcopy) if carry_on else (None, "")
    kind = session_type(type if type is not None else old.type if old else "feature")
    settings = session_settings(workcopy)
    if participants is not None:
        settings = settings._replace(participants=selection(participants))
    hosting = _leader(_host_name(host, settings.policy), settings.policy)
    leading = _leader(orchestrator, settings.policy) if orchestrator else hosting
    conversation = leases.sole_conversation()
    process = _process(workcopy, conversation) if leading.product == hosting.product else None  # a host may leave
    lease = leases.new_lease(leading.product, _repo(repo, workcopy), settings.lease_hours, conversation, process)
    take_lease &= not dry_run
    tracker = (jira := tracker_settings(workcopy)) and brief_section(jira)
    sections = {"type": kind, "tracker": tracker, "context": _context(workcopy, work_item)}
    brief = brief_of(lease, hosting.product, settings, take_lease, **sections, carries_on=old and old.session_id)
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
            save_journal(
                workcopy, carried_on(old, old_leader, lease, kind) if old else new_journal(workcopy, lease, kind)
            )
            leases.write_lease(workcopy, lease)
        taken_from = before.orchestrator if take_lease and before.state == "active" else None
        roles = {
            each["name"]: {role: it["code"] for role, it in each["roles"].items()} for each in brief["participants"]
        }
        facts = {"host": hosting.product, "lease": take_lease, "taken_from": taken_from, "roles": roles}
        log_event(workcopy, "session_started", lease.orchestrator, lease.session_id, **facts)
    return brief | {"path": str(path), "expires_at": lease.expires_at if take_lease else None}


def _unclosed(workcopy: WorkCopy) -> tuple[Journal, str]:
    """The session whose lease is still here, and its orchestrator."""
    lease = leases.read_lease(workcopy)
    if not lease or lease.orchestrator == ORCHESTRATOR or (journal := journal_of(workcopy, lease)).closed:
        raise SegueError("not_found", "No unclosed session has left its lease here.", "Leave out --carry-on.")
    return journal, lease.orchestrator


def _context(workcopy: WorkCopy, work_item: str | None) -> dict[str, Any] | None:
    ready = readiness(workcopy)
    return {**ready._asdict(), "work_item_selected": bool(work_item)} if ready.configured or work_item else None


def _host_name(given: str | None, policy: RolePolicy) -> str:
    if name := given or os.environ.get(HOST_VARIABLE):
        return name
    # An IDE and its CLI set the same variables, so either will do only while the same rules apply to both.
    decisions = {decide(participant_named(tool.name), "orchestrator", policy).status for tool in callers()}
    if (caller := sole_caller()) and len(decisions) == 1:
        return caller.name
    hint = f"Give --host, as in --host claude, or set {HOST_VARIABLE}."
    raise SegueError("host_required", "Segue cannot tell which agent is running this.", hint)


def _leader(name: str, policy: RolePolicy) -> Participant:
    decision = decide(who := participant_named(name), "orchestrator", policy)
    if decision.status != "eligible":
        raise SegueError("role_ineligible", decision.reason, "Have an eligible tool start the session.")
    return who


def _require_free(workcopy: WorkCopy, before: leases.LeaseState, rival: Participant) -> None:
    try:
        leases.require_free(workcopy)
    except SegueError as error:
        log_event(
            workcopy, "start_refused", before.orchestrator, before.session_id, rival=rival.product, code=error.code
        )
        raise


def _repo(given: str | None, workcopy: WorkCopy) -> str | None:
    if given is not None and not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)+", given):
        raise SegueError("usage", f"{given} is not a repository's name.", "Give it as OWNER/NAME.")
    url = None if given else git.try_git(workcopy.root, "config", "--get", "remote.origin.url")
    return given or (url and re.sub(r"[^\w./-]", "_", git.identity(url, keep_case=True).partition("/")[2]))


def _process(workcopy: WorkCopy, conversation: str | None) -> str | None:
    """The agent's own process, as its hooks saw it or as it says. This command's parents may be in a sandbox."""
    if not (conversation and (tool := sole_caller())):
        return None
    seen = next(
        (each.process for each in Presence(workcopy).agents() if f"{each.tool}:{each.id}" == conversation), None
    )
    pids = [os.environ.get(name, "") for name in tool.host.variables() if name.endswith("_PID")]
    return seen or next((known_as(int(pid)) for pid in pids if pid.isdecimal()), None)
