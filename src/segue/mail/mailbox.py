"""One mailbox for a repository, whatever the subfolder or worktree."""

import os
import sqlite3
import time
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import NamedTuple

from segue.conversation.secrets import Redactor
from segue.core import records
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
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
MAX_TEXT = 64_000


class Letter(NamedTuple):
    """One message. In JSON, `from_` is `from`."""

    id: str
    from_: str
    to: str
    sent_at: datetime
    text: str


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
    """An agent's unread messages, oldest first, after waiting up to `wait` seconds for one. `clear` marks them read.

    With `all`, it is every message that the agent was sent, read or not.
    """
    mailbox, name, deadline = Mailbox(WorkCopy.at(cwd)), agent_name(agent), time.monotonic() + wait
    if all:
        return mailbox.unread(name, even_read=True)
    while not (letters := mailbox.take(name) if clear else mailbox.unread(name)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return letters


class Mailbox:
    def __init__(self, workcopy: WorkCopy) -> None:
        self._copy = workcopy

    def post(self, text: str, sender: str, recipient: str, topic: str | None = None) -> Letter:
        """A message with a `topic` takes the place of the sender's earlier ones on it."""
        text, now = Redactor(os.environ).text(well_formed(text)), time.time()
        with self._opened(write=True) as database:
            database.execute(
                "DELETE FROM messages WHERE (recipient, sender, topic) = (?, ?, ?)", (recipient, sender, topic)
            )
            row = database.execute(
                "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?)", (sender, recipient, now, text, topic)
            )
        return _letter(row.lastrowid or 0, sender, recipient, now, text)

    def unread(self, agent: str, even_read: bool = False) -> list[Letter]:
        with self._opened() as database:
            return [_letter(*row) for row in database.execute(UNREAD, {"agent": agent, "even_read": even_read})]

    def take(self, agent: str, room: int | None = None, at_least: int = 0) -> list[Letter]:
        """Mark as read, in one transaction, exactly what is returned: all, or those that fit in `room` bytes."""
        if not self.unread(agent):  # so that looking needs no right to write
            return []
        taken: list[Letter] = []
        used = 0
        with self._opened(write=True) as database:
            for row in database.execute(UNREAD, {"agent": agent, "even_read": False}).fetchall():
                size = len(row[4].encode()) + 100
                if room is not None and used + size > room and len(taken) >= at_least:
                    continue
                used += size
                database.execute("INSERT INTO reads VALUES (?, ?)", (row[0], agent))
                taken.append(_letter(*row))
        return taken

    def counts(self, agents: list[str]) -> dict[str, int]:
        """How much is unread, for these agents and for anyone else who has been written to."""
        with self._opened() as database:
            named = [
                name for (name,) in database.execute("SELECT DISTINCT recipient FROM messages") if name != EVERYONE
            ]
        return {agent: count for agent in dict.fromkeys([*agents, *named]) if (count := len(self.unread(agent)))}

    def _opened(self, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        return records.shared(self._copy, "mail.db", SCHEMA, VERSION, write)


def as_text(letters: list[Letter]) -> str:
    return "\n\n".join(f"From {each.from_}, {each.sent_at.astimezone():%b %d %H:%M}:\n{each.text}" for each in letters)


def _letter(number: int, sender: str, recipient: str, sent_at: float, text: str) -> Letter:
    return Letter(str(number), sender, recipient, datetime.fromtimestamp(sent_at, UTC), text)
