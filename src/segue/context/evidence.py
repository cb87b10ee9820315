"""A packet as builders and reviewers get it: authorized anew each time, and marked as private."""

from datetime import UTC, datetime

from segue.context import binding as bindings
from segue.context import connections, packets, providers, publications
from segue.context.binding import Binding
from segue.context.connections import Connection
from segue.context.packets import Feedback, Packet
from segue.context.policy import ContextPolicy, policy_of
from segue.context.store import discreetly
from segue.conversation.private import private
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy

SOURCE = "private context about the work item, which must not be quoted in files, commits, comments or messages"


class Evidence:
    """It holds no content: each use reads the packet again. `allowed` has the products that may receive it."""

    def __init__(self, connection: Connection, handle: str, required: bool, revision: str | None = None) -> None:
        self.connection, self.handle, self.required, self.revision = connection, handle, required, revision
        self.allowed = frozenset(connection.allowed)

    def text_for(self, product: str) -> str:
        return self.marked(_text(self.packet_for(product)), SOURCE)

    def marked(self, text: str, source: str) -> str:
        """For anything that may quote the packet, such as findings."""
        return private(text, source, sorted(self.allowed))

    @discreetly()
    def keep_feedback(self, reviewer: str, head: str, text: str) -> str:
        """Store findings with the packet. Returns what may be said in their place: how to read them."""
        packets.keep(self.connection, self.handle, Feedback(reviewer, head, well_formed(text)))
        which = f"--revision {self.revision}" if self.revision else f"--head {head[:12]}"
        return f"The findings are private. Read them with: segue context feedback --reviewer {reviewer} {which}"

    @discreetly()
    def findings(self, reviewer: str, head: str) -> str | None:
        kept = packets.usable(self.connection, self.handle).feedback
        return next((each.text for each in kept if (each.reviewer, each.head) == (reviewer, head)), None)

    @discreetly()
    def keep_note(self, name: str, text: str) -> None:
        packets.keep_note(self.connection, self.handle, name, well_formed(text))

    @discreetly()
    def note(self, name: str) -> str | None:
        return packets.usable(self.connection, self.handle).notes.get(name)

    def packet_for(self, product: str) -> Packet:
        self.connection.admit(product)
        return self.authorized()

    @discreetly()
    def authorized(self) -> Packet:
        packets.usable(connections.still(self.connection), self.handle)  # before the service is troubled
        return packets.usable(providers.reauthorize(self.connection), self.handle)


def evidence_for_session(workcopy: WorkCopy, session_id: str) -> Evidence | None:
    """None if work goes on without: no policy, no work item, or optional context that is not to be had."""
    if not (policy := policy_of(workcopy)):
        return None
    try:
        with discreetly():
            if not (binding := bindings.load(session_id)):
                return None
            (evidence := session_evidence(workcopy, binding, policy)).authorized()
            return evidence
    except SegueError as error:
        if policy.required:
            raise SegueError("context_paused", f"This work requires context. {error.message}", error.hint) from None
        return None


def session_evidence(workcopy: WorkCopy, binding: Binding, policy: ContextPolicy | None) -> Evidence:
    """Contacts nothing."""
    connection = bindings.connection_of(workcopy, binding, policy)
    if not binding.search:
        raise SegueError("context_not_prepared", "No packet was fetched yet.", "Run segue context prepare.")
    if not (binding.search.is_finished or packets.load(connection, binding.search.packet)):
        raise SegueError("refresh_required", "The search failed or was interrupted.", packets.REFRESH)
    packets.usable(connection, binding.search.packet)
    return Evidence(connection, binding.search.packet, bool(policy and policy.required))


@discreetly()
def evidence_for_revision(revision: str) -> Evidence:
    """The packet that a pull request's input revision stands for. It needs no session, and contacts nothing."""
    hint = "In a session with the work item, run segue context prepare, then segue context attach."
    for connection in filter(None, map(connections.load, connections.aliases())):
        for packet in packets.all_of(connection) if connection.is_enabled else ():
            if attachment := next((each for each in packet.attachments if each.revision == revision), None):
                last = publications.load(attachment.pull)
                if not last or last.mark.revision != revision:
                    raise SegueError("context_superseded", "A later input revision has replaced this one.", hint)
                packets.usable(connection, packet.handle)
                return Evidence(connection, packet.handle, attachment.required, revision)
    raise SegueError("context_missing", "This machine does not have the packet of that input revision.", hint)


def _text(packet: Packet) -> str:
    fetched, expires = (datetime.fromtimestamp(at, UTC) for at in (packet.fetched_at, packet.expires_at))
    lines = [
        f"Work item: {packet.work_item}",
        f"Fetched {fetched:%Y-%m-%d %H:%M}, good until {expires:%Y-%m-%d %H:%M} UTC.",
    ]
    for number, excerpt in enumerate(packet.retrieved.excerpts, 1):
        lines += ["", f"[{number}] {excerpt.citation}", excerpt.text]
    if not packet.retrieved.excerpts:
        lines += ["", "The search found nothing."]
    if packet.retrieved.is_partial:
        lines += ["", "This may not be all that there is."]
    return "\n".join(lines)
