"""A packet: the excerpts that one search found, in the same format for every provider.

A packet's attachments and feedback are in its record, so they are deleted with it.
"""

import os
import time

from msgspec import Struct
from msgspec.structs import replace

from segue.context import connections
from segue.context.connections import Connection
from segue.core.errors import SegueError
from segue.core.vault import Vault

LIFETIME = 24 * 3600  # seconds
MAX_PACKETS = 16  # for each connection

# How many of each a packet holds.
MAX_EXCERPTS = 5
MAX_ATTACHMENTS = 8
MAX_FEEDBACK = 32
MAX_NOTES = 200

# Lengths, in characters.
MAX_TEXT = 2000
MAX_CITATION = 300
MAX_FINDINGS = 50_000

REFRESH = "Fetch it again: segue context prepare --refresh"


class Excerpt(Struct, frozen=True):
    """A piece of text, and where it came from."""

    citation: str
    text: str


class Retrieved(Struct, frozen=True):
    """What a provider found, best first. It `is_partial` if there was more."""

    excerpts: list[Excerpt]
    is_partial: bool


class Attachment(Struct, frozen=True):
    """The link from a packet to one head of a pull request. `pull` is the name of the publication."""

    revision: str
    pull: str
    head: str
    required: bool


class Feedback(Struct, frozen=True):
    """A reviewer's findings on one commit. They may quote the packet, so they are as private as it is."""

    reviewer: str
    head: str
    text: str
    was_read: bool = False


class Packet(Struct, frozen=True):
    """A search's result, with all that was written from it. Its lists have the oldest entry first.

    `handle` is random, and is the only part that ever appears in public.
    `notes` holds the answers of the builders that were given the packet, by task.
    """

    handle: str
    connection_id: str
    repository: str
    work_item: str
    retrieved: Retrieved
    fetched_at: float
    expires_at: float
    attachments: list[Attachment] = []
    feedback: list[Feedback] = []
    notes: dict[str, str] = {}

    def is_expired(self) -> bool:
        """Say whether the packet is too old to be given to anyone."""
        return time.time() >= self.expires_at


def load(connection: Connection, handle: str) -> Packet | None:
    """Return a packet, even an expired one. Return None if it is gone or belongs to an earlier connection."""
    packet = _folder(connection).read(handle, Packet)
    if packet and packet.connection_id == connection.id:
        return packet
    return None


def usable(connection: Connection, handle: str) -> Packet:
    """Return a packet. Raises `context_expired` if it is gone or has expired."""
    packet = load(connection, handle)
    if not packet or packet.is_expired():
        raise SegueError("context_expired", "The packet has expired, or was replaced or evicted.", REFRESH)
    return packet


def all_of(connection: Connection) -> list[Packet]:
    """Return all of the connection's packets, including expired ones."""
    loaded = [load(connection, handle) for handle in _folder(connection).names()]
    return [packet for packet in loaded if packet]


def add(connection: Connection, handle: str, repository: str, work_item: str, retrieved: Retrieved) -> None:
    """Store a search's result as a new packet, evicting the oldest packets to make room."""
    now = time.time()
    packet = Packet(
        handle=handle,
        connection_id=connection.id,
        repository=repository,
        work_item=work_item,
        retrieved=_redacted_and_cut(retrieved),
        fetched_at=now,
        expires_at=now + LIFETIME,
    )
    with connections.locked(connection.alias):
        connection = connections.reload(connection)  # store nothing if it was disconnected during the search
        # Evict before writing, so that a kill cannot leave too many packets.
        newest_first = sorted(all_of(connection), key=lambda stored: stored.fetched_at, reverse=True)
        for evicted in newest_first[MAX_PACKETS - 1 :]:
            _folder(connection).delete(evicted.handle)
        _folder(connection).write(handle, packet)
        connections.save(replace(connection, has_searched=True))


def remove(connection: Connection, handle: str) -> None:
    """Delete a packet, if it is still there."""
    with connections.locked(connection.alias):
        _folder(connection).delete(handle)


def attach(connection: Connection, handle: str, attachment: Attachment) -> None:
    """Add an attachment to a packet. If that evicts the oldest attachment, the feedback on its head goes too."""
    with connections.locked(connection.alias):
        packet = load(connections.reload(connection), handle)
        if not packet:
            return
        attachments = [older for older in packet.attachments if older.revision != attachment.revision]
        attachments.append(attachment)
        kept = attachments[-MAX_ATTACHMENTS:]
        evicted_heads = _heads(attachments) - _heads(kept)
        feedback = [entry for entry in packet.feedback if entry.head not in evicted_heads]
        _folder(connection).write(handle, replace(packet, attachments=kept, feedback=feedback))


def keep_feedback(connection: Connection, handle: str, feedback: Feedback) -> None:
    """Store findings with a packet, replacing that reviewer's earlier findings on the same head."""
    with connections.locked(connection.alias):
        packet = load(connections.reload(connection), handle)
        if not packet:
            raise SegueError("context_expired", "The packet was replaced or evicted during the review.", REFRESH)
        entries = [
            older for older in packet.feedback if older.reviewer != feedback.reviewer or older.head != feedback.head
        ]
        entries.append(replace(feedback, text=_cut(feedback.text, MAX_FINDINGS)))
        _folder(connection).write(handle, replace(packet, feedback=entries[-MAX_FEEDBACK:]))


def keep_note(connection: Connection, handle: str, name: str, text: str) -> None:
    """Store a builder's answer with a packet, under `name`."""
    with connections.locked(connection.alias):
        packet = usable(connections.reload(connection), handle)
        notes = packet.notes | {name: _cut(text, MAX_FINDINGS)}
        newest = list(notes.items())[-MAX_NOTES:]
        _folder(connection).write(handle, replace(packet, notes=dict(newest)))


def mark_read(connection: Connection, handle: str, feedback: Feedback) -> None:
    """Record that these findings were delivered."""
    with connections.locked(connection.alias):
        packet = load(connection, handle)
        if not packet:
            return
        read = replace(feedback, was_read=True)
        entries = [read if entry == feedback else entry for entry in packet.feedback]
        _folder(connection).write(handle, replace(packet, feedback=entries))


def _redacted_and_cut(retrieved: Retrieved) -> Retrieved:
    """Remove secrets from a search's result, then cut it to the limits. Cutting first could leave half a secret."""
    from segue.conversation.secrets import Redactor
    from segue.core.coerce import well_formed
    from segue.core.terminal import one_line

    redactor = Redactor(os.environ)
    excerpts = []
    for excerpt in retrieved.excerpts[:MAX_EXCERPTS]:
        citation = one_line(redactor.text(well_formed(excerpt.citation)))
        text = redactor.text(well_formed(excerpt.text)).strip()
        excerpts.append(Excerpt(citation=_cut(citation, MAX_CITATION), text=_cut(text, MAX_TEXT)))
    had_more = len(retrieved.excerpts) > MAX_EXCERPTS
    return Retrieved(excerpts=excerpts, is_partial=retrieved.is_partial or had_more)


def _heads(attachments: list[Attachment]) -> set[str]:
    return {attachment.head for attachment in attachments}


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return text[: limit - 1] + "…"


def _folder(connection: Connection) -> Vault:
    return connections.folder_of(connection.alias).inner("packets")
