"""One chat's database. It keeps every blob that it ever held, so only what the latest root names is live."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress

from segue.conversation.model import Message
from segue.core.coerce import as_dict, as_text
from segue.core.jsonl import DAMAGED, loads
from segue.core.protobuf import Fields
from segue.tools.cursor_cli.records import Record, messages_of
from segue.tools.cursor_cli.turns import read_turn
from segue.tools.reader import Reading

# The root's fields.
MESSAGES, TURNS, MODE, OLD_ARCHIVE, ARCHIVES, TIME = 1, 8, 10, 11, 13, 26


class Chat:
    def __init__(self, database: sqlite3.Connection, reading: Reading) -> None:
        self.database, self.reading = database, reading
        row = database.execute("SELECT CAST(value AS TEXT) FROM meta WHERE key = '0'").fetchone()
        self.meta = _meta(as_text(row[0])) if row else {}
        root_id = bytes.fromhex(as_text(self.meta.get("latestRootBlobId")))
        root = self._blob(root_id) if root_id else b""
        if root is None:
            raise ValueError("its root blob is missing")
        self.root = Fields(root)

    def messages(self) -> Iterator[Message]:
        """From what the model is prompted with. A chat that has none of that is read as the screen draws it."""
        if MESSAGES in self.root:
            return messages_of(self._records([*self._compacted(), *self.root.repeated(MESSAGES)]), self.reading)
        return (message for turn in self.root.repeated(TURNS) for message in self._turn(turn))

    def newest_first(self) -> Iterator[Message]:
        if MESSAGES in self.root:
            return messages_of(self._records(reversed(self.root.repeated(MESSAGES))), self.reading)
        return (message for turn in reversed(self.root.repeated(TURNS)) for message in reversed(self._turn(turn)))

    def _compacted(self) -> Iterator[bytes]:
        """Each compaction moves the messages that it summarised to an archive."""
        for archive in self.root.repeated(ARCHIVES) or self.root.repeated(OLD_ARCHIVE):
            yield from self._fields(archive).repeated(1)

    def _records(self, ids: Iterable[bytes]) -> Iterator[Record]:
        for blob_id in ids:
            if record := as_dict(loads(self._blob(blob_id) or b"")):
                yield record
            else:
                self.reading.skipped[DAMAGED] += 1

    def _turn(self, turn_id: bytes) -> list[Message]:
        messages: list[Message] = []
        try:
            messages += read_turn(self._fields(turn_id), self._fields, self.reading)
        except ValueError:
            self.reading.skipped[DAMAGED] += 1
        return messages

    def _fields(self, blob_id: bytes) -> Fields:
        if (data := self._blob(blob_id)) is not None:
            with suppress(ValueError):
                return Fields(data)
        self.reading.skipped[DAMAGED] += 1
        return Fields(b"")

    def _blob(self, blob_id: bytes) -> bytes | None:
        row = self.database.execute("SELECT CAST(data AS BLOB) FROM blobs WHERE id = ?", (blob_id.hex(),)).fetchone()
        return row[0] if row else None


def _meta(value: str) -> Record:
    """JSON, usually in hex."""
    with suppress(ValueError):
        if meta := as_dict(loads(value if value.lstrip().startswith("{") else bytes.fromhex(value))):
            return meta
    raise ValueError("its meta row is damaged")
