"""The one format of evidence. A packet's attachments and feedback are in its record, and so go when it does."""

import os
import time

from msgspec import Struct
from msgspec.structs import replace

from segue.context import connections
from segue.context.connections import Connection
from segue.core.errors import SegueError
from segue.core.vault import Vault

LIFETIME = 24 * 3600
MAX_PACKETS, MAX_ATTACHMENTS, MAX_FEEDBACK, MAX_NOTES = 16, 8, 32, 200
MAX_EXCERPTS, MAX_TEXT, MAX_CITATION, MAX_FINDINGS = 5, 2000, 300, 50_000
REFRESH = "Fetch it anew: segue context prepare --refresh"


class Excerpt(Struct, frozen=True):
    citation: str
    text: str


class Retrieved(Struct, frozen=True):
    """What a provider found, best first. It `is_partial` if there was more."""

    excerpts: list[Excerpt]
    is_partial: bool


class Attachment(Struct, frozen=True):
    """`pull` is the name of its pull request's publication."""

    revision: str
    pull: str
    head: str
    required: bool


class Feedback(Struct, frozen=True):
    reviewer: str
    head: str
    text: str
    was_read: bool = False


class Packet(Struct, frozen=True):
    """`handle` is random, and is all that is ever said of it in the open. Its lists have the oldest first.

    `notes` has the answers of the builders that were given it, by task.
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
        return time.time() >= self.expires_at


def load(connection: Connection, handle: str) -> Packet | None:
    packet = _folder(connection).read(handle, Packet)
    return packet if packet and packet.connection_id == connection.id else None


def usable(connection: Connection, handle: str) -> Packet:
    if (packet := load(connection, handle)) and not packet.is_expired():
        return packet
    raise SegueError("context_expired", "The packet has expired, or was replaced or evicted.", REFRESH)


def all_of(connection: Connection) -> list[Packet]:
    return [packet for handle in _folder(connection).names() if (packet := load(connection, handle))]


def add(connection: Connection, handle: str, repository: str, work_item: str, retrieved: Retrieved) -> None:
    """The oldest go first, so that a kill cannot leave too many."""
    now = time.time()
    packet = Packet(handle, connection.id, repository, work_item, _bounded(retrieved), now, now + LIFETIME)
    with connections.locked(connection.alias):
        connection = connections.still(connection)
        for old in sorted(all_of(connection), key=lambda each: -each.fetched_at)[MAX_PACKETS - 1 :]:
            _folder(connection).delete(old.handle)
        _folder(connection).write(handle, packet)
        connections.save(replace(connection, has_searched=True))


def remove(connection: Connection, handle: str) -> None:
    with connections.locked(connection.alias):
        _folder(connection).delete(handle)


def attach(connection: Connection, handle: str, attachment: Attachment) -> None:
    """An evicted attachment takes the feedback on its head with it."""
    with connections.locked(connection.alias):
        if packet := load(connections.still(connection), handle):
            every = [*(each for each in packet.attachments if each.revision != attachment.revision), attachment]
            kept = every[-MAX_ATTACHMENTS:]
            gone = {each.head for each in every} - {each.head for each in kept}
            feedback = [each for each in packet.feedback if each.head not in gone]
            _folder(connection).write(handle, replace(packet, attachments=kept, feedback=feedback))


def keep(connection: Connection, handle: str, feedback: Feedback) -> None:
    """In place of what that reviewer said of that head before."""
    with connections.locked(connection.alias):
        if not (packet := load(connections.still(connection), handle)):
            raise SegueError("context_expired", "The packet was replaced or evicted during the review.", REFRESH)
        others = [each for each in packet.feedback if (each.reviewer, each.head) != (feedback.reviewer, feedback.head)]
        kept = [*others, replace(feedback, text=_cut(feedback.text, MAX_FINDINGS))][-MAX_FEEDBACK:]
        _folder(connection).write(handle, replace(packet, feedback=kept))


def keep_note(connection: Connection, handle: str, name: str, text: str) -> None:
    with connections.locked(connection.alias):
        packet = usable(connections.still(connection), handle)
        notes = list((packet.notes | {name: _cut(text, MAX_FINDINGS)}).items())[-MAX_NOTES:]
        _folder(connection).write(handle, replace(packet, notes=dict(notes)))


def note_read(connection: Connection, handle: str, feedback: Feedback) -> None:
    with connections.locked(connection.alias):
        if packet := load(connection, handle):
            noted = [replace(each, was_read=True) if each == feedback else each for each in packet.feedback]
            _folder(connection).write(handle, replace(packet, feedback=noted))


def _bounded(retrieved: Retrieved) -> Retrieved:
    """Redacted before it is cut, or half a secret could stay."""
    from segue.conversation.secrets import Redactor
    from segue.core.coerce import well_formed
    from segue.core.terminal import one_line

    clean = Redactor(os.environ).text
    excerpts = [
        Excerpt(
            _cut(one_line(clean(well_formed(each.citation))), MAX_CITATION),
            _cut(clean(well_formed(each.text)).strip(), MAX_TEXT),
        )
        for each in retrieved.excerpts[:MAX_EXCERPTS]
    ]
    return Retrieved(excerpts, retrieved.is_partial or len(retrieved.excerpts) > MAX_EXCERPTS)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def _folder(connection: Connection) -> Vault:
    return connections.folder_of(connection.alias).inner("packets")
