"""Give a packet or a reviewer's findings to an approved participant, and to nobody else."""

from contextlib import suppress
from typing import NamedTuple

from segue.context import binding as bindings
from segue.context import packets
from segue.context.current import approved, calling_product, current_session
from segue.context.evidence import Evidence, evidence_for_revision, session_evidence
from segue.context.packets import Feedback, Packet
from segue.context.policy import policy_of
from segue.context.store import hiding_paths, repository_key
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.session.lease import Folder
from segue.session.participants import participant_named
from segue.session.settings import session_settings

FINDINGS = "a reviewer's private findings, which must not be quoted in files, commits, comments or messages"


class Delivered(NamedTuple):
    """Private text, and the product that it is for.

    `text` is fenced as untrusted, and marked so that redaction removes it from transcripts.
    """

    recipient: str | None
    text: str


@hiding_paths()
def context_deliver(session_id: str | None = None, *, cwd: Folder = None) -> Delivered:
    """Return the session's packet, for the calling agent or else for the session's builder."""
    evidence, recipient = _in_session(session_id, cwd)
    return Delivered(recipient, evidence.text_for(recipient))


@hiding_paths()
def context_feedback(
    reviewer: str,
    session_id: str | None = None,
    *,
    head: str | None = None,
    revision: str | None = None,
    cwd: Folder = None,
) -> Delivered:
    """Return a reviewer's latest private findings, or the findings on the commit `head`.

    With a pull request's input `revision`, no session is needed.
    """
    reviewer_product = participant_named(reviewer).product
    recipient: str | None
    if revision:
        evidence, recipient = _by_revision(revision, cwd)
    else:
        evidence, recipient = _in_session(session_id, cwd)
    packet = evidence.packet_for(recipient) if recipient else evidence.authorized()

    commit = head or _attached_head(packet, evidence.revision)
    feedback = _latest_feedback(packet, reviewer_product, commit.strip().lower())
    with suppress(OSError):  # an agent's sandbox may allow only reading
        packets.mark_read(evidence.connection, packet.handle, feedback)
    text = f"{reviewer_product} on {feedback.head[:12]}:\n{feedback.text}"
    return Delivered(recipient=recipient, text=evidence.marked(text, FINDINGS))


def _attached_head(packet: Packet, revision: str | None) -> str:
    """Return the commit that the input revision is for, or empty text if there is none."""
    for attachment in packet.attachments:
        if attachment.revision == revision:
            return attachment.head
    return ""


def _latest_feedback(packet: Packet, reviewer: str, commit_prefix: str) -> Feedback:
    """Return the reviewer's latest findings on a commit. An empty prefix matches any commit."""
    for feedback in reversed(packet.feedback):
        if feedback.reviewer == reviewer and feedback.head.startswith(commit_prefix):
            return feedback
    raise SegueError("no_feedback", f"The packet has no matching findings from {reviewer}.", "Run segue review.")


def _in_session(session_id: str | None, cwd: Folder) -> tuple[Evidence, str]:
    """Return the session's evidence, and the approved product that is to read it."""
    workcopy, lease, selected = current_session(session_id, cwd)
    binding = bindings.required(lease.session_id)
    evidence = session_evidence(workcopy, binding, policy_of(workcopy))
    builder = binding.order.builder if binding.order else lease.orchestrator
    reader = calling_product(selected) or builder
    return evidence, approved(workcopy, selected, reader).product


def _by_revision(revision: str, cwd: Folder) -> tuple[Evidence, str | None]:
    """Return an input revision's evidence, and the approved product that is to read it.

    Without a session there is no builder. So if no agent is calling, the product is None: the user is reading.
    """
    workcopy = WorkCopy.at(cwd)
    evidence = evidence_for_revision(revision.strip().lower())
    # Another repository's settings must not decide who reads this packet.
    if packets.usable(evidence.connection, evidence.handle).repository != repository_key(workcopy):
        hint = "Run this in the repository of that pull request."
        raise SegueError("context_missing", "That input revision is not this repository's.", hint)
    selected = session_settings(workcopy).participants
    caller = calling_product(selected)
    if not caller:
        return evidence, None
    return evidence, approved(workcopy, selected, caller).product
