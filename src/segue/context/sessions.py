"""Where a session's context stands, in fixed words that are safe to share."""

from typing import Literal, NamedTuple

from segue.context import binding as bindings
from segue.context import connections, packets, publications
from segue.context.binding import Binding
from segue.context.current import current_session
from segue.context.packets import Packet
from segue.context.policy import ContextPolicy, policy_of
from segue.context.readiness import NEEDS_OWNER, State, Work, readiness
from segue.context.store import discreetly, is_in_use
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
# Whether work that requires context can go on, and what to do next.
STAGES: dict[Stage, tuple[bool, str]] = {
    "not_selected": (True, "Go on without context. To use it: segue session start --work-item KEY"),
    "not_configured": (True, "Go on without context. To use it: segue init --context-connection ALIAS --apply"),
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
    """`dependent_work` says whether work may go on. `selected` says that the session has a work item."""

    selected: bool
    configured: bool
    required: bool
    readiness: State
    stage: Stage
    dependent_work: Work
    owner_action: bool
    next_action: str


def context_status(session_id: str | None = None, *, cwd: Folder = None) -> Status:
    """Of the session that holds the lease. It contacts nothing, and reads no credential."""
    session = current_session(session_id, cwd)
    if (status := session_status(session.workcopy, session.lease.session_id)).stage == "changed":
        raise connections.changed()
    return status


def session_status(workcopy: WorkCopy, session_id: str) -> Status:
    """For a caller that has checked the lease. A change or a broken store is a stage here, and no error."""
    policy, ready, binding = policy_of(workcopy), readiness(workcopy), None
    try:
        binding = bindings.load(session_id)
        stage: Stage = _stage(workcopy, binding, policy) if binding else "not_selected"
    except (SegueError, OSError) as error:
        stage = "changed" if isinstance(error, SegueError) and error.code == "context_changed" else "store_unreadable"
    has_evidence, action = STAGES[stage]
    needs_owner = ready.readiness in NEEDS_OWNER and stage in ("selected", "authorization_failed")
    is_paused = stage == "publication_uncertain" or (ready.required and not has_evidence)
    return Status(
        selected=bool(binding),
        configured=ready.configured,
        required=ready.required,
        readiness=ready.readiness,
        stage=stage,
        dependent_work="paused" if is_paused else "usable",
        owner_action=needs_owner or stage == "store_unreadable",
        next_action=ready.next_action if needs_owner else action,
    )


@discreetly()
def local_obstacle(workcopy: WorkCopy, pull: PullRequest, input: InputMark | None) -> str | None:
    """Why no review of it can count, for a reason that only this machine knows."""
    if not is_in_use():
        return None
    if last := publications.load(publications.name_of(workcopy, pull.number)):
        if last.is_uncertain:
            return "Its context may or may not be attached."
        if last.is_replaced and last.mark == input:
            return "A new packet was fetched. Attach it."
    lease = lease_show(cwd=workcopy.root)
    if not input and lease.state == "active" and lease.session_id and current_branch(workcopy.root) == pull.branch:
        status = session_status(workcopy, lease.session_id)
        return "This session requires its context. Attach it." if status.selected and status.required else None
    return None


def _stage(workcopy: WorkCopy, binding: Binding, policy: ContextPolicy | None) -> Stage:
    bindings.recheck(workcopy, binding, policy)
    publication = publications.load(binding.pull) if binding.pull else None
    if publication and publication.is_uncertain:
        return "publication_uncertain"
    if not policy:
        return "not_configured"
    if publication and not publication.packet:
        return "declared_unavailable"
    connection, search = connections.load(policy.connection), binding.search
    packet = packets.load(connection, search.packet) if connection and search else None
    if search and not (packet or search.is_finished):
        return "search_unfinished"
    if connection and connection.problem:
        return "authorization_failed"
    if not search:
        return "selected"
    if not packet or packet.is_expired():
        return "expired"
    return _progress(binding, packet, publication.mark.head if publication else None)


def _progress(binding: Binding, packet: Packet, attached_head: str | None) -> Stage:
    if findings := [each for each in packet.feedback if attached_head in (None, each.head)]:
        return "feedback_read" if findings[-1].was_read else "feedback_waiting"
    if attached_head:
        return "attached"
    return "prepared" if binding.order and binding.order.packet == packet.handle else "fetched"
