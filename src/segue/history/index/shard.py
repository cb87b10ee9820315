"""One file of the full-text index. There are several files so that each core can build its own.

A conversation is stored as passages of about half a megabyte, so that a new turn costs only the last of them.
"""

import sqlite3
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from segue.history.index import database
from segue.history.index.tokens import Term, fold

FIELDS = ("title", "conversation", "output")
SEPARATOR = "\x1f"  # between the texts of a stored passage
PASSAGE_BITS = 24  # a passage's id is its conversation's id followed by a counter of this many bits
WRITE_BUFFER_BYTES = 64 * 1024 * 1024
UNSPILLED_PAGES = 5500  # of 4 kB: enough for the text that a worker commits at once

_TABLES = """
CREATE TABLE conversations (id INTEGER PRIMARY KEY, key UNIQUE, stamp, position, resume_at, seal, problem, checksum);
CREATE TABLE passages (id INTEGER PRIMARY KEY, field, first, checksum, numbers);
CREATE TABLE texts (id INTEGER PRIMARY KEY, packed)
"""
# Each field has its own table, since the weighted columns of one table would share a length and a saturation.
_FIELD_TABLE = """
CREATE VIRTUAL TABLE {field} USING fts5(words, content='', tokenize='ascii');
INSERT INTO {field} ({field}, rank) VALUES ('hashsize', {buffer}), ('automerge', 16), ('crisismerge', 32)
"""
_FIELD_TABLES = [_FIELD_TABLE.format(field=field, buffer=WRITE_BUFFER_BYTES) for field in FIELDS]
SCHEMA = ";".join([_TABLES, *_FIELD_TABLES])


class Passage(NamedTuple):
    """Texts from one field. `numbers` has the number of the message that each text came from."""

    field: str
    numbers: list[int]
    texts: list[str]


class Indexed(NamedTuple):
    """How far a conversation has been indexed: a row of the `conversations` table.

    Reading from `position` starts at message `resume_at`. That holds only while the file still matches `seal`.
    `problem` says why the conversation could not be read fully.
    """

    id: int
    key: bytes
    stamp: str | None
    position: str | None = None
    resume_at: int = 0
    seal: str | None = None
    problem: str | None = None


class Shard:
    """An open index file, or an index in memory if `path` is None. The caller commits changes."""

    def __init__(self, path: Path | None, busy_seconds: float = database.BUSY_SECONDS) -> None:
        self.path = path
        self.database = database.connect(path, SCHEMA, busy_seconds)
        # Changes stay in memory until the commit. A writer that spills them into the file locks readers out.
        self.database.execute(f"PRAGMA cache_spill = {UNSPILLED_PAGES}")
        self._fields_to_purge: set[str] = set()

    def commit(self) -> None:
        """Commit the changes, and leave no word of any text that is gone from its store.

        FTS5 deletes a word by adding a note of the deletion. Only merging the whole table removes both.
        """
        for field in sorted(self._fields_to_purge):
            self.database.execute(f"INSERT INTO {field} ({field}) VALUES ('optimize')")
        self._fields_to_purge.clear()
        self.database.commit()

    def stamps(self) -> list[tuple[bytes, int, str, str | None]]:
        """Return the key, id, stamp and problem of every conversation."""
        return self.database.execute("SELECT key, id, stamp, problem FROM conversations").fetchall()

    def checksum(self) -> int:
        """Return the sum of every conversation's `database.checksum`."""
        (total,) = self.database.execute("SELECT sum(checksum) FROM conversations").fetchone()
        return int(total or 0)

    def problems(self) -> list[tuple[bytes, str]]:
        """Return the key and the problem of each conversation that could not be read to its end."""
        return self.database.execute("SELECT key, problem FROM conversations WHERE problem IS NOT NULL").fetchall()

    def matches(self, field: str, term: Term) -> Iterator[tuple[bytes, int, float]]:
        """Yield each passage that has the term: its conversation's key, its id, and BM25's term-frequency factor.

        SQLite's score includes the term's rarity in this file alone. The score with a huge weight is the most that any
        passage could get, so dividing by it removes that rarity, and leaves a factor from 0 to 1.
        """
        query = f"""
            SELECT key, {field}.rowid, bm25({field}) / bm25({field}, 1e12)
            FROM {field} CROSS JOIN conversations ON conversations.id = {field}.rowid >> {PASSAGE_BITS}
            WHERE {field} MATCH ?
        """
        return self.database.execute(query, (term.expression(),))

    def passage(self, passage_id: int) -> Passage:
        """Load a passage. Raises `Outdated` if the passage is missing or damaged."""
        import zstandard

        query = "SELECT field, numbers, packed FROM passages JOIN texts USING (id) WHERE id = ?"
        try:
            field, numbers, packed = self.database.execute(query, (passage_id,)).fetchone()
            texts = zstandard.decompress(packed).decode().split(SEPARATOR)
            return Passage(field=field, numbers=list(map(int, numbers.split())), texts=texts)
        except (TypeError, ValueError, zstandard.ZstdError) as error:
            raise database.Outdated from error

    def indexed(self, key: bytes) -> Indexed:
        """Return how far a conversation has been indexed. A new conversation is given a row first."""
        self.database.execute("INSERT OR IGNORE INTO conversations (key, resume_at) VALUES (?, 0)", (key,))
        query = f"SELECT {', '.join(Indexed._fields)} FROM conversations WHERE key = ?"
        row = self.database.execute(query, (key,)).fetchone()
        return Indexed._make(row)

    def note(self, indexed: Indexed) -> None:
        """Save how far a conversation has been indexed."""
        row = (*indexed, database.checksum(indexed.key, indexed.stamp or ""))
        self.database.execute("INSERT OR REPLACE INTO conversations VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def passages(self, conversation: int) -> list[tuple[int, str, int, int]]:
        """Return the id, field, first message and checksum of each of a conversation's passages."""
        query = "SELECT id, field, first, checksum FROM passages WHERE id BETWEEN ? AND ?"
        first_id = conversation << PASSAGE_BITS
        last_id = ((conversation + 1) << PASSAGE_BITS) - 1
        return self.database.execute(query, (first_id, last_id)).fetchall()

    def add(self, passage_id: int, passage: Passage, checksum: int, packed: bytes) -> None:
        """Store a passage and index its words. `packed` is its compressed text."""
        field = passage.field
        numbers = " ".join(map(str, passage.numbers))
        row = (passage_id, field, passage.numbers[0], checksum, numbers)
        self.database.execute("INSERT INTO passages VALUES (?, ?, ?, ?, ?)", row)
        self.database.execute("INSERT INTO texts VALUES (?, ?)", (passage_id, packed))
        self.database.execute(f"INSERT INTO {field} (rowid, words) VALUES (?, ?)", (passage_id, _words(passage)))

    def remove(self, passage_id: int, surviving: Container[int] = ()) -> None:
        """Delete a passage. The FTS5 tables keep no text, so they must be given the words to delete.

        `surviving` has the `hash` of each text that is in a newer passage. Those texts need no slow purge.
        """
        passage = self.passage(passage_id)
        field = passage.field
        if field not in FIELDS:  # the name comes from the file, and goes into SQL below
            raise sqlite3.DatabaseError(field)
        if any(hash(text) not in surviving for text in passage.texts):
            self._fields_to_purge.add(field)
        command = f"INSERT INTO {field} ({field}, rowid, words) VALUES ('delete', ?, ?)"
        self.database.execute(command, (passage_id, _words(passage)))
        self.database.execute("DELETE FROM passages WHERE id = ?", (passage_id,))
        self.database.execute("DELETE FROM texts WHERE id = ?", (passage_id,))

    def forget(self, conversation: int) -> None:
        """Delete a conversation and all its passages."""
        for passage_id, *_ in self.passages(conversation):
            self.remove(passage_id)
        self.database.execute("DELETE FROM conversations WHERE id = ?", (conversation,))


def _words(passage: Passage) -> bytes:
    """Return a passage as it is indexed. A token between the texts keeps a phrase from spanning two messages."""
    between_texts = " ¶ ".encode()  # folding removes this sign, so no query can match it
    return between_texts.join(fold(text).encode(errors="replace") for text in passage.texts)
