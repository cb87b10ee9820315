"""One mailbox for a repository, whatever the subfolder or worktree."""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple, Self

from segue.conversation.secrets import Redactor
from segue.core import records
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy, state_file
from segue.mail.names import EVERYONE, agent_name

VERSION = 1
SCHEMA = """
CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, sender, recipient, sent_at, text, topic);
CREATE INDEX by_recipient ON messages (recipient);
CREATE TABLE reads (message, agent, PRIMARY KEY (message, agent)) WITHOUT ROWID
"""
UNREAD = """
SELECT id, sender, recipient, sent_at, text FROM messages
WHERE (recipient = :agent OR recipient = 'all' AND sender != :agent)
AND (:even_read OR NOT EXISTS (SELECT 1 FROM reads WHERE message = id AND agent = :agent)) ORDER BY id
"""
SENT_TO = """
SELECT id, sender, recipient, sent_at, text FROM messages
WHERE recipient = :recipient AND sent_at >= :since AND topic IS NULL
AND NOT EXISTS (SELECT 1 FROM reads WHERE message = id AND agent = :agent) ORDER BY id
"""
MAX_TEXT = 64_000
HEADING_BYTES = 100  # allowed for the line that names a message's sender and time
POLL_SECONDS = 0.1
CLAIM_SECONDS = 10.0  # how long a reader waits for another reader of the same agent's mail


class Letter(NamedTuple):
    """One message. In JSON, `from_` is `from`."""

    id: str
    from_: str
    to: str
    sent_at: datetime
    text: str


class Delivery:
    """Messages that one reader has claimed. Write them out inside `with`, and they are then marked as read.

    After an error or a kill, the messages stay unread. `remaining` counts the unread messages that were not claimed.
    """

    def __init__(self, letters: list[Letter], remaining: int = 0, mark_read: Callable[[], None] | None = None) -> None:
        self.letters = letters
        self.remaining = remaining
        self.lock = ExitStack()
        self._mark_read = mark_read

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.finish(is_written=error_type is None)

    def finish(self, is_written: bool) -> None:
        """Mark the messages as read if they were written out, and let the next reader in."""
        with self.lock:
            if is_written and self._mark_read:
                self._mark_read()


def send(text: str, to: str, *, sender: str | None = None, cwd: str | os.PathLike[str] | None = None) -> Letter:
    """Leave a message, with secrets redacted, for one agent or for "all". It is from the calling tool by default."""
    if not text.strip() or len(text) > MAX_TEXT:
        hint = "Put anything longer in a file, and send its path."
        raise SegueError("usage", f"A message has 1 to {MAX_TEXT:,} characters.", hint)
    return Mailbox(WorkCopy.at(cwd)).post(text, agent_name(sender), agent_name(to, may_be_all=True))


def inbox(
    agent: str | None = None,
    *,
    clear: bool = False,
    all: bool = False,
    wait: float = 0,
    cwd: str | os.PathLike[str] | None = None,
) -> list[Letter]:
    """Return an agent's unread messages, oldest first, after waiting up to `wait` seconds for the first.

    `clear` marks them read. With `all`, return every message that the agent was sent, read or not.
    """
    with open_inbox(agent, clear=clear, all=all, wait=wait, cwd=cwd) as delivery:
        return delivery.letters


def open_inbox(
    agent: str | None, *, clear: bool, all: bool, wait: float, cwd: str | os.PathLike[str] | None = None
) -> Delivery:
    """Do as `inbox`, for a caller that must write the messages out before they count as read."""
    mailbox = Mailbox(WorkCopy.at(cwd))
    name = agent_name(agent)
    if all:
        return Delivery(mailbox.unread(name, even_read=True))

    deadline = time.monotonic() + wait
    while True:
        delivery = mailbox.claim(name) if clear else Delivery(mailbox.unread(name))
        if delivery.letters or time.monotonic() >= deadline:
            return delivery
        time.sleep(POLL_SECONDS)


class Mailbox:
    """A repository's messages, and who has read each."""

    def __init__(self, workcopy: WorkCopy) -> None:
        self._workcopy = workcopy

    def post(self, text: str, sender: str, recipient: str, topic: str | None = None) -> Letter:
        """Redact and store a message. A message with a `topic` replaces the sender's earlier ones on that topic."""
        redacted = Redactor(os.environ).text(well_formed(text))
        now = time.time()
        with self._opened(write=True) as database:
            database.execute(
                "DELETE FROM messages WHERE (recipient, sender, topic) = (?, ?, ?)", (recipient, sender, topic)
            )
            inserted = database.execute(
                "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?)", (sender, recipient, now, redacted, topic)
            )
        return _letter(inserted.lastrowid or 0, sender, recipient, now, redacted)

    def unread(self, agent: str, even_read: bool = False) -> list[Letter]:
        """Return an agent's unread messages, oldest first, without marking them."""
        with self._opened() as database:
            return _select_unread(database, agent, even_read)

    def claim(self, agent: str, room: int | None = None, at_least: int = 0, seconds: float = CLAIM_SECONDS) -> Delivery:
        """Reserve an agent's unread messages for this reader, after waiting up to `seconds` for another reader.

        With `room`, skip the messages that do not fit in that many bytes, once `at_least` messages are claimed.
        """
        if not self.unread(agent):  # so that looking needs no right to write
            return Delivery([])
        with ExitStack() as lock:
            try:
                lock.enter_context(self._reader_lock(agent, seconds))
            except OSError as error:
                message = f"Cannot write in {self._workcopy.main}: {error.strerror}."
                raise SegueError("write_failed", message, records.SANDBOX_HINT) from None
            unread = self.unread(agent)
            letters = _fitting(unread, room, at_least)
            if not letters:
                return Delivery([], remaining=len(unread))
            delivery = Delivery(letters, len(unread) - len(letters), partial(self.mark_read, agent, letters))
            delivery.lock = lock.pop_all()
            return delivery

    def sent_to(self, recipient: str, since: float, unread_by: str) -> list[Letter]:
        """Return the messages to `recipient` since a Unix time that a reader has not read. Routine ones are skipped."""
        with self._opened() as database:
            rows = database.execute(SENT_TO, {"recipient": recipient, "since": since, "agent": unread_by})
            return [_letter(*row) for row in rows]

    def latest(self, count: int) -> list[Letter]:
        """Return the newest messages to anyone, newest first, without marking them."""
        query = "SELECT id, sender, recipient, sent_at, text FROM messages ORDER BY id DESC LIMIT ?"
        with self._opened() as database:
            return [_letter(*row) for row in database.execute(query, (count,))]

    def names_in_use(self) -> list[str]:
        """Return the names under which mail has been sent or read."""
        with self._opened() as database:
            return [name for (name,) in database.execute("SELECT sender FROM messages UNION SELECT agent FROM reads")]

    def mark_read(self, agent: str, letters: list[Letter]) -> None:
        """Mark messages as read by an agent."""
        if not letters:
            return
        with self._opened(write=True) as database:
            rows = [(int(letter.id), agent) for letter in letters]
            database.executemany("INSERT OR IGNORE INTO reads VALUES (?, ?)", rows)

    def counts(self, agents: list[str]) -> dict[str, int]:
        """Count the unread messages of these agents, and of anyone else who has been written to. Zeros are left out."""
        with self._opened() as database:
            rows = database.execute("SELECT DISTINCT recipient FROM messages")
            recipients = [name for (name,) in rows if name != EVERYONE]
        counts = {}
        for agent in dict.fromkeys([*agents, *recipients]):
            letters = self.unread(agent)
            if letters:
                counts[agent] = len(letters)
        return counts

    def _reader_lock(self, agent: str, seconds: float) -> AbstractContextManager[int]:
        """Return the lock that one reader of an agent's mail holds at a time. Senders never wait for it."""
        from segue.core.locks import locked

        name = f"mail-{zlib.crc32(agent.encode(errors='replace')):08x}.lock"
        busy = SegueError("busy", f"Another command is reading the mail of {agent}.", "Try again in a moment.")
        return locked(state_file(self._workcopy.main, name, create=True), seconds, busy)

    def _opened(self, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        return records.shared(self._workcopy, "mail.db", SCHEMA, VERSION, write)


def as_text(letters: list[Letter]) -> str:
    """Write messages as text, each under a line with its sender and local time."""
    blocks = []
    for letter in letters:
        sent_at = letter.sent_at.astimezone()
        blocks.append(f"From {letter.from_}, {sent_at:%b %d %H:%M}:\n{letter.text}")
    return "\n\n".join(blocks)


def _fitting(letters: list[Letter], room: int | None, at_least: int) -> list[Letter]:
    """Skip the messages that do not fit in `room` bytes, once `at_least` messages are chosen."""
    chosen: list[Letter] = []
    used = 0
    for letter in letters:
        size = len(letter.text.encode()) + HEADING_BYTES
        fits = room is None or used + size <= room
        if fits or len(chosen) < at_least:
            used += size
            chosen.append(letter)
    return chosen


def _select_unread(database: sqlite3.Connection, agent: str, even_read: bool = False) -> list[Letter]:
    rows = database.execute(UNREAD, {"agent": agent, "even_read": even_read})
    return [_letter(*row) for row in rows]


def _letter(number: int, sender: str, recipient: str, sent_at: float, text: str) -> Letter:
    return Letter(id=str(number), from_=sender, to=recipient, sent_at=datetime.fromtimestamp(sent_at, UTC), text=text)
