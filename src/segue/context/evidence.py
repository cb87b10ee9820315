"""A packet as builders and reviewers get it: authorized again at each use, and marked as private."""

from collections.abc import Iterator
from datetime import UTC, datetime

from segue.context import binding as bindings
from segue.context import connections, packets, providers, publications
from segue.context.binding import Binding
from segue.context.connections import Connection
from segue.context.packets import Attachment, Feedback, Packet
from segue.context.policy import ContextPolicy, policy_of
from segue.context.store import hiding_paths
from segue.conversation.private import private
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy

SOURCE = "private context about the work item, which must not be quoted in files, commits, comments or messages"


class Evidence:
    """Access to one packet.

    It holds none of the packet's content. Each use reads the packet again, so a disconnect takes effect at once.
    `allowed` lists the products that may receive the packet.
    `revision` is the pull request's input revision, if the packet was found by that.
    """

    def __init__(self, connection: Connection, handle: str, required: bool, revision: str | None = None) -> None:
        self.connection = connection
        self.handle = handle
        self.required = required
        self.revision = revision
        self.allowed = frozenset(connection.allowed)

    def text_for(self, product: str) -> str:
        """Return the packet as marked text for a prompt, if `product` may receive it."""
        packet = self.packet_for(product)
        return self.marked(_as_text(packet), SOURCE)

    def marked(self, text: str, source: str) -> str:
        """Mark text as private. Use this for anything that may quote the packet, such as findings."""
        return private(text, source, sorted(self.allowed))

    @hiding_paths()
    def keep_feedback(self, reviewer: str, head: str, text: str) -> str:
        """Store findings with the packet, and return a public sentence that says how to read them."""
        feedback = Feedback(reviewer=reviewer, head=head, text=well_formed(text))
        packets.keep_feedback(self.connection, self.handle, feedback)
        selector = f"--revision {self.revision}" if self.revision else f"--head {head[:12]}"
        return f"The findings are private. Read them with: segue context feedback --reviewer {reviewer} {selector}"

    @hiding_paths()
    def findings(self, reviewer: str, head: str) -> str | None:
        """Return the reviewer's stored findings on `head`, unmarked, or None."""
        for feedback in packets.usable(self.connection, self.handle).feedback:
            if feedback.reviewer == reviewer and feedback.head == head:
                return feedback.text
        return None

    @hiding_paths()
    def keep_note(self, name: str, text: str) -> None:
        """Store a builder's answer with the packet, because the answer may quote it."""
        packets.keep_note(self.connection, self.handle, name, well_formed(text))

    @hiding_paths()
    def note(self, name: str) -> str | None:
        """Return the answer that `keep_note` stored under `name`, or None."""
        return packets.usable(self.connection, self.handle).notes.get(name)

    def packet_for(self, product: str) -> Packet:
        """Return the packet, if `product` may receive it and the connection is still authorized."""
        self.connection.admit(product)
        return self.authorized()

    @hiding_paths()
    def authorized(self) -> Packet:
        """Return the packet, after the provider has confirmed that the user still has access."""
        # Check locally first, so that the service is not called for a packet that is gone.
        packets.usable(connections.reload(self.connection), self.handle)
        connection = providers.reauthorize(self.connection)
        return packets.usable(connection, self.handle)


def evidence_for_session(workcopy: WorkCopy, session_id: str) -> Evidence | None:
    """Return the session's authorized evidence, or None if work continues without it.

    That is so if there is no policy, no work item, or optional context that is unavailable.
    Raises `context_paused` if required context is unavailable.
    """
    policy = policy_of(workcopy)
    if not policy:
        return None
    try:
        with hiding_paths():
            binding = bindings.load(session_id)
            if not binding:
                return None
            evidence = session_evidence(workcopy, binding, policy)
            evidence.authorized()
            return evidence
    except SegueError as error:
        if policy.required:
            raise paused_error(error) from None
        return None


def paused_error(cause: SegueError) -> SegueError:
    """Return the error that pauses work when required context is unavailable."""
    return SegueError("context_paused", f"This work requires context. {cause.message}", cause.hint)


def session_evidence(workcopy: WorkCopy, binding: Binding, policy: ContextPolicy | None) -> Evidence:
    """Return the evidence for a binding, after the local checks only. No service is contacted."""
    connection = bindings.connection_of(workcopy, binding, policy)
    search = binding.search
    if not search:
        raise SegueError("context_not_prepared", "No packet was fetched yet.", "Run segue context prepare.")
    # A kill can leave the packet stored but the search not marked as finished. That packet is good.
    if not search.is_finished and not packets.load(connection, search.packet):
        raise SegueError("refresh_required", "The search failed or was interrupted.", packets.REFRESH)
    packets.usable(connection, search.packet)
    return Evidence(connection, search.packet, required=bool(policy and policy.required))


@hiding_paths()
def evidence_for_revision(revision: str) -> Evidence:
    """Return the evidence that a pull request's input revision stands for. It needs no session or service."""
    hint = "In a session with the work item, run segue context prepare, then segue context attach."
    for connection, packet, attachment in _all_attachments():
        if attachment.revision != revision:
            continue
        latest = publications.load(attachment.pull)
        if not latest or latest.mark.revision != revision:
            raise SegueError("context_superseded", "A later input revision has replaced this one.", hint)
        packets.usable(connection, packet.handle)
        return Evidence(connection, packet.handle, required=attachment.required, revision=revision)
    raise SegueError("context_missing", "This machine does not have the packet of that input revision.", hint)


def _all_attachments() -> Iterator[tuple[Connection, Packet, Attachment]]:
    """Yield every attachment of every enabled connection on this machine."""
    for alias in connections.aliases():
        connection = connections.load(alias)
        if not connection or not connection.is_enabled:
            continue
        for packet in packets.all_of(connection):
            for attachment in packet.attachments:
                yield connection, packet, attachment


def _as_text(packet: Packet) -> str:
    """Lay out a packet for an agent to read."""
    fetched = datetime.fromtimestamp(packet.fetched_at, UTC)
    expires = datetime.fromtimestamp(packet.expires_at, UTC)
    lines = [
        f"Work item: {packet.work_item}",
        f"Fetched {fetched:%Y-%m-%d %H:%M}, good until {expires:%Y-%m-%d %H:%M} UTC.",
    ]
    for number, excerpt in enumerate(packet.retrieved.excerpts, start=1):
        lines += ["", f"[{number}] {excerpt.citation}", excerpt.text]
    if not packet.retrieved.excerpts:
        lines += ["", "The search found nothing."]
    if packet.retrieved.is_partial:
        lines += ["", "This may not be all that there is."]
    return "\n".join(lines)
