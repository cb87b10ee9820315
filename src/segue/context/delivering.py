"""Print private text, to an approved participant alone."""

from contextlib import suppress
from typing import NamedTuple

from segue.context import binding as bindings
from segue.context import packets
from segue.context.current import approved, calling_product, current_session
from segue.context.evidence import Evidence, evidence_for_revision, session_evidence
from segue.context.policy import policy_of
from segue.context.store import discreetly, repository_key
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.session.lease import Folder
from segue.session.participants import participant_named
from segue.session.settings import session_settings

FINDINGS = "a reviewer's private findings, which must not be quoted in files, commits, comments or messages"


class Delivered(NamedTuple):
    """`text` is fenced as untrusted, and marked so that redaction removes it from transcripts."""

    recipient: str | None
    text: str


@discreetly()
def context_deliver(session_id: str | None = None, *, cwd: Folder = None) -> Delivered:
    """The session's packet, for the calling agent, or else for the session's builder."""
    evidence, recipient = _in_session(session_id, cwd)
    return Delivered(recipient, evidence.text_for(recipient))


@discreetly()
def context_feedback(
    reviewer: str,
    session_id: str | None = None,
    *,
    head: str | None = None,
    revision: str | None = None,
    cwd: Folder = None,
) -> Delivered:
    """A reviewer's last findings, or those on `head`. With a pull request's input `revision`, it needs no session."""
    name = participant_named(reviewer).product
    evidence, recipient = _by_revision(revision, cwd) if revision else _in_session(session_id, cwd)
    packet = evidence.packet_for(recipient) if recipient else evidence.authorized()
    attached = (each.head for each in packet.attachments if each.revision == evidence.revision)
    commit = (head or next(attached, "")).strip().lower()
    found = [each for each in packet.feedback if each.reviewer == name and each.head.startswith(commit)]
    if not found:
        raise SegueError("no_feedback", f"No such findings of {name} are kept with the packet.", "Run segue review.")
    with suppress(OSError):  # in an agent's sandbox, reading is all that can be done
        packets.note_read(evidence.connection, packet.handle, found[-1])
    return Delivered(recipient, evidence.marked(f"{name} on {found[-1].head[:12]}:\n{found[-1].text}", FINDINGS))


def _in_session(session_id: str | None, cwd: Folder) -> tuple[Evidence, str]:
    workcopy, lease, selected = current_session(session_id, cwd)
    binding = bindings.required(lease.session_id)
    evidence = session_evidence(workcopy, binding, policy_of(workcopy))
    builder = binding.order.builder if binding.order else lease.orchestrator
    return evidence, approved(workcopy, selected, calling_product(selected) or builder).product


def _by_revision(revision: str, cwd: Folder) -> tuple[Evidence, str | None]:
    """With no session there is no builder. So where no agent is calling, the reader is the connection's owner."""
    workcopy, evidence = WorkCopy.at(cwd), evidence_for_revision(revision.strip().lower())
    if packets.usable(evidence.connection, evidence.handle).repository != repository_key(workcopy):
        raise SegueError("context_missing", "That input revision is not this repository's.", "Run this in its own.")
    selected = session_settings(workcopy).participants
    caller = calling_product(selected)
    return evidence, caller and approved(workcopy, selected, caller).product
