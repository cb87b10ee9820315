"""Read one chat's database.

The table `blobs` stores each blob under its SHA-256 hash. The table `meta` has one row, which names the latest root
blob. The root is a protobuf message that lists the chat's messages and turns by hash. Old blobs are never deleted,
so only those that the latest root leads to are live.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress

from segue.conversation.model import Message
from segue.core.coerce import as_dict, as_text
from segue.core.jsonl import DAMAGED, loads
from segue.core.protobuf import Fields
from segue.tools.cursor_cli.fields import Archive, Root
from segue.tools.cursor_cli.records import Record, messages_of
from segue.tools.cursor_cli.turns import read_turn
from segue.tools.reader import Reading


class Chat:
    """A chat in an open database. `meta` has its name, start time and last model."""

    def __init__(self, database: sqlite3.Connection, reading: Reading) -> None:
        self._database = database
        self._reading = reading
        row = database.execute("SELECT CAST(value AS TEXT) FROM meta WHERE key = '0'").fetchone()
        self.meta = _decode_meta(as_text(row[0])) if row else {}
        root_id = bytes.fromhex(as_text(self.meta.get("latestRootBlobId")))
        root = self._blob(root_id) if root_id else b""
        if root is None:
            raise ValueError("its root blob is missing")
        self._root = Fields(root)

    def messages(self) -> Iterator[Message]:
        """Yield the history that the model is sent. If the chat has none, yield the history that the screen draws."""
        if Root.MESSAGES in self._root:
            ids = [*self._compacted_ids(), *self._root.repeated(Root.MESSAGES)]
            yield from messages_of(self._records(ids), self._reading)
            return
        for turn_id in self._root.repeated(Root.TURNS):
            yield from self._turn(turn_id)

    def newest_first(self) -> Iterator[Message]:
        """Yield the messages backwards, as far as the last compaction."""
        if Root.MESSAGES in self._root:
            ids = reversed(self._root.repeated(Root.MESSAGES))
            yield from messages_of(self._records(ids), self._reading)
            return
        for turn_id in reversed(self._root.repeated(Root.TURNS)):
            yield from reversed(self._turn(turn_id))

    def _compacted_ids(self) -> Iterator[bytes]:
        """Yield the ids of the messages that compactions have summarised and moved to archives."""
        archive_ids = self._root.repeated(Root.ARCHIVES) or self._root.repeated(Root.OLD_ARCHIVE)
        for archive_id in archive_ids:
            yield from self._fields(archive_id).repeated(Archive.MESSAGES)

    def _records(self, ids: Iterable[bytes]) -> Iterator[Record]:
        for blob_id in ids:
            record = as_dict(loads(self._blob(blob_id) or b""))
            if record:
                yield record
            else:
                self._reading.skipped[DAMAGED] += 1

    def _turn(self, turn_id: bytes) -> list[Message]:
        """Read a turn. If it is damaged part-way, the messages before the damage are kept."""
        messages = []
        try:
            for message in read_turn(self._fields(turn_id), self._fields, self._reading):
                messages.append(message)
        except ValueError:
            self._reading.skipped[DAMAGED] += 1
        return messages

    def _fields(self, blob_id: bytes) -> Fields:
        """Decode a protobuf blob. A missing or damaged blob is counted, and read as empty."""
        data = self._blob(blob_id)
        if data is not None:
            with suppress(ValueError):
                return Fields(data)
        self._reading.skipped[DAMAGED] += 1
        return Fields(b"")

    def _blob(self, blob_id: bytes) -> bytes | None:
        row = self._database.execute("SELECT CAST(data AS BLOB) FROM blobs WHERE id = ?", (blob_id.hex(),)).fetchone()
        return row[0] if row else None


def _decode_meta(value: str) -> Record:
    """Decode the `meta` row, which is JSON and is usually written in hex."""
    is_plain = value.lstrip().startswith("{")
    with suppress(ValueError):
        meta = as_dict(loads(value if is_plain else bytes.fromhex(value)))
        if meta:
            return meta
    raise ValueError("its meta row is damaged")
