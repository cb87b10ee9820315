"""Say how far a session's context has come, in fixed words that are safe to share."""

from typing import Literal, NamedTuple

from segue.context import binding as bindings
from segue.context import connections, packets, publications
from segue.context.binding import Binding
from segue.context.current import current_session
from segue.context.packets import Packet
from segue.context.policy import ContextPolicy, policy_of
from segue.context.readiness import NEEDS_OWNER, State, Work, readiness
from segue.context.store import hiding_paths, is_in_use
from segue.core.errors import SegueError
from segue.core.git import current_branch
from segue.core.workcopy import WorkCopy
from segue.forge.marks import InputMark
from segue.forge.protocol import PullRequest
from segue.session.lease import Folder, lease_show

Stage = Literal[
    "not_selected",
    "not_configured",
    "changed",
    "store_unreadable",
    "selected",
    "search_unfinished",
    "authorization_failed",
    "expired",
    "fetched",
    "prepared",
    "publication_uncertain",
    "declared_unavailable",
    "attached",
    "feedback_waiting",
    "feedback_read",
]
# For each stage: whether work that requires context can continue, and what to do next.
STAGES: dict[Stage, tuple[bool, str]] = {
    "not_selected": (True, "Continue without context. To use it: segue session start --work-item KEY"),
    "not_configured": (True, "Continue without context. To use it: segue init --context-connection ALIAS --apply"),
    "changed": (False, "Start a new session: segue session start --work-item KEY"),
    "store_unreadable": (False, "Check Segue's data folder: it must be yours alone, and hold no link."),
    "selected": (False, "Fetch the evidence: segue context prepare"),
    "search_unfinished": (False, "Check the access, then search again: segue context prepare --refresh"),
    "authorization_failed": (False, "Verify the connection: segue context doctor --online"),
    "expired": (False, packets.REFRESH),
    "fetched": (True, "Write the work order: segue context prepare"),
    "prepared": (True, "Have the builder run segue context deliver. With a pull request: segue context attach --pr N"),
    "publication_uncertain": (False, "Review waits. Reconcile: segue context attach --pr N --apply"),
    "declared_unavailable": (False, "Review without context, or if it is back: segue context attach --pr N"),
    "attached": (True, "Get a review of this head: segue review --pr N"),
    "feedback_waiting": (True, "Give the builder the findings: segue context feedback --reviewer R"),
    "feedback_read": (True, "Act on the findings. A new head needs: segue context attach --pr N"),
}


class Status(NamedTuple):
    """How far a session's context has come, and what to do next.

    `selected` says that the session has a work item. `dependent_work` says whether work may continue.
    """

    selected: bool
    configured: bool
    required: bool
    readiness: State
    stage: Stage
    dependent_work: Work
    owner_action: bool
    next_action: str


def context_status(session_id: str | None = None, *, cwd: Folder = None) -> Status:
    """Return the context status of the session that holds the lease. No service or credential is used."""
    session = current_session(session_id, cwd)
    status = session_status(session.workcopy, session.lease.session_id)
    if status.stage == "changed":
        raise connections.changed_error()
    return status


def session_status(workcopy: WorkCopy, session_id: str) -> Status:
    """Return a session's status, for a caller that has already checked the lease.

    A changed connection or a broken store is reported as a stage, and does not raise.
    """
    policy = policy_of(workcopy)
    ready = readiness(workcopy)
    binding = None
    try:
        binding = bindings.load(session_id)
        stage: Stage = _stage(workcopy, binding, policy) if binding else "not_selected"
    except SegueError as error:
        stage = "changed" if error.code == "context_changed" else "store_unreadable"
    except OSError:
        stage = "store_unreadable"

    can_continue, action = STAGES[stage]
    needs_owner = ready.readiness in NEEDS_OWNER and stage in ("selected", "authorization_failed")
    is_paused = stage == "publication_uncertain" or (ready.required and not can_continue)
    return Status(
        selected=binding is not None,
        configured=ready.configured,
        required=ready.required,
        readiness=ready.readiness,
        stage=stage,
        dependent_work="paused" if is_paused else "usable",
        owner_action=needs_owner or stage == "store_unreadable",
        next_action=ready.next_action if needs_owner else action,
    )


@hiding_paths()
def local_obstacle(workcopy: WorkCopy, pull: PullRequest, input: InputMark | None) -> str | None:
    """Return a reason, known only to this machine, why no review of the pull request can count. Otherwise None."""
    if not is_in_use():
        return None
    publication = publications.load(publications.name_of(workcopy, pull.number))
    if publication and publication.is_uncertain:
        return "Its context may or may not be attached."
    if publication and publication.is_replaced and publication.mark == input:
        return "A new packet was fetched. Attach it."

    lease = lease_show(cwd=workcopy.root)
    if input or lease.state != "active" or not lease.session_id:
        return None
    if current_branch(workcopy.root) != pull.branch:  # the session is working on something else
        return None
    status = session_status(workcopy, lease.session_id)
    if status.selected and status.required:
        return "This session requires its context. Attach it."
    return None


def _stage(workcopy: WorkCopy, binding: Binding, policy: ContextPolicy | None) -> Stage:
    """Return the stage of a session that has a work item. The problem that must be fixed first is tested first."""
    bindings.recheck(workcopy, binding, policy)
    publication = publications.load(binding.pull) if binding.pull else None
    if publication and publication.is_uncertain:
        return "publication_uncertain"
    if not policy:
        return "not_configured"
    if publication and not publication.packet:
        return "declared_unavailable"

    connection = connections.load(policy.connection)
    search = binding.search
    packet = packets.load(connection, search.packet) if connection and search else None
    if search and not packet and not search.is_finished:
        return "search_unfinished"
    if connection and connection.problem:
        return "authorization_failed"
    if not search:
        return "selected"
    if not packet or packet.is_expired():
        return "expired"
    attached_head = publication.mark.head if publication else None
    return _stage_with_packet(binding, packet, attached_head)


def _stage_with_packet(binding: Binding, packet: Packet, attached_head: str | None) -> Stage:
    """Return the stage of a session that has a usable packet."""
    findings = packet.feedback
    if attached_head is not None:
        findings = [feedback for feedback in findings if feedback.head == attached_head]
    if findings:
        return "feedback_read" if findings[-1].was_read else "feedback_waiting"
    if attached_head:
        return "attached"
    if binding.order and binding.order.packet == packet.handle:
        return "prepared"
    return "fetched"
