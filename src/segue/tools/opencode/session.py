"""Read one conversation's rows, in the same shape from either version's tables.

Version 1 has the tables `session`, `message` and `part`. Version 2 has `session_v2`, `session_message` and sometimes
`session_part`. In both, the content of a message or a part is JSON in a `data` column.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from sqlite3 import Connection
from typing import Any, ClassVar, NamedTuple

from segue.core.coerce import as_dict, as_text, dicts
from segue.core.jsonl import DAMAGED, loads
from segue.core.sqlite import columns, read_only
from segue.tools.opencode.store import listed
from segue.tools.store import Ref

Json = dict[str, Any]


class Row(NamedTuple):
    """A stored message."""

    type: str  # in version 2's terms: "user", "assistant", "compaction" and so on
    data: Json
    content: list[Json]  # its parts


class Session(ABC):
    """A conversation in the database. ("Session" is OpenCode's word for it.)

    `info` is the conversation's own row. `row_ids` lists its messages in order, without those that an undo took back.
    """

    table: ClassVar[str]
    message_table: ClassVar[str]
    message_order: ClassVar[str]

    def __init__(self, database: Connection, session_id: str, skipped: Counter[str]) -> None:
        self.database = database
        self.id = session_id
        self.skipped = skipped
        self.info = self._read_info()
        self.undo = _json_object(self.info.get("revert"))
        self.row_ids = self._live_row_ids()

    @abstractmethod
    def row(self, row_id: int) -> Row | None:
        """Return a message, or None if it is damaged."""

    @abstractmethod
    def compactions(self) -> Iterator[tuple[int, object]]:
        """Yield each compaction's row id, with the id of the first message that the model still saw after it."""

    def rows(self, row_ids: Iterable[int]) -> Iterator[Row]:
        """Yield the messages that are not damaged, reading each only when it is needed."""
        for row_id in row_ids:
            if row := self.row(row_id):
                yield row

    def row_id_of(self, message_id: object) -> int | None:
        """Return the row id of a message in this conversation, if there is such a message."""
        query = f"SELECT rowid FROM {self.message_table} WHERE id = ? AND session_id = ?"
        found = self.database.execute(query, (as_text(message_id), self.id)).fetchone()
        return found[0] if found else None

    def image_bytes(self, digest: str) -> bytes | None:
        """Return an image from the `blob` table, if the database has that table and that image."""
        if not columns(self.database, "blob"):
            return None
        found = self.database.execute("SELECT CAST(data AS BLOB) FROM blob WHERE hash = ?", (digest,)).fetchone()
        return found[0] if found else None

    def _read_info(self) -> Json:
        cursor = self.database.execute(f"SELECT * FROM {self.table} WHERE id = ?", (self.id,))
        names = [column[0] for column in cursor.description]
        return dict(zip(names, cursor.fetchone(), strict=True))

    def _live_row_ids(self) -> list[int]:
        """Return the messages' row ids up to any undo. Undone rows stay in the table until the next prompt."""
        query = f"SELECT rowid FROM {self.message_table} WHERE session_id = ? ORDER BY {self.message_order}"
        row_ids = [row_id for (row_id,) in self.database.execute(query, (self.id,))]
        undone = self.row_id_of(self.undo.get("messageID"))
        if undone is None:
            return row_ids
        end = row_ids.index(undone)
        if self.undo.get("partID"):  # only the later parts of that message were undone
            end += 1
        return row_ids[:end]

    def _decoded(self, data: object) -> Json:
        """Decode a `data` column. A damaged value is counted as skipped, and gives an empty dict."""
        value = _json_object(data)
        if not value:
            self.skipped[DAMAGED] += 1
        return value


class Version1(Session):
    """A conversation in version 1's tables, where every part is a row of its own."""

    table = "session"
    message_table = "message"
    message_order = "time_created, id"

    def row(self, row_id: int) -> Row | None:
        """Return a message with its parts. A reply that is marked as a summary becomes a compaction."""
        query = "SELECT id, data FROM message WHERE rowid = ?"
        message_id, stored = self.database.execute(query, (row_id,)).fetchone()
        data = self._decoded(stored)
        if not data:
            return None
        parts = self._parts(message_id)
        if data.get("summary") is not True:  # on a prompt, `summary` is an object that lists the changed files
            return Row(as_text(data.get("role")), data, parts)
        is_complete = data.get("finish") and not data.get("error")
        if not is_complete:
            return Row("compaction", data, [])
        return Row("compaction", data, [part for part in parts if part.get("type") == "text"])

    def compactions(self) -> Iterator[tuple[int, object]]:
        """Yield the compactions. A prompt asks for the summary and says what is kept, and its reply is the summary."""
        query = """
            SELECT m.rowid, p.data FROM message m JOIN part p ON p.message_id = json_extract(m.data, '$.parentID')
            WHERE m.session_id = ? AND CASE WHEN json_valid(m.data) THEN json_type(m.data, '$.summary') = 'true' END
            ORDER BY m.time_created, m.id"""
        for row_id, prompt_part in self.database.execute(query, (self.id,)):
            yield row_id, _json_object(prompt_part).get("tail_start_id")

    def _parts(self, message_id: str) -> list[Json]:
        """Return a message's parts, up to any undo."""
        parts = []
        query = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id"
        for part_id, stored in self.database.execute(query, (message_id,)):
            if part_id == self.undo.get("partID"):
                break
            if part := self._decoded(stored):
                parts.append(part)
        return parts


class Version2(Session):
    """A conversation in version 2's tables, where a message has a `type` and usually holds its own content."""

    table = "session_v2"
    message_table = "session_message"
    message_order = "seq"

    def __init__(self, database: Connection, session_id: str, skipped: Counter[str]) -> None:
        super().__init__(database, session_id, skipped)
        self._has_part_table = bool(columns(database, "session_part"))

    def row(self, row_id: int) -> Row | None:
        """Return a message. The text and files of anything but a reply are given the form of parts."""
        query = "SELECT id, type, data FROM session_message WHERE rowid = ?"
        message_id, kind, stored = self.database.execute(query, (row_id,)).fetchone()
        data = self._decoded(stored)
        if not data:
            return None
        if kind == "assistant":
            parts = self._separate_parts(message_id) or dicts(data.get("content"))
            return Row(kind, data, parts)
        text = data.get("summary") if data.get("status") == "completed" else data.get("text")
        files = [{**file, "type": "file"} for file in dicts(data.get("files"))]
        return Row(as_text(kind), data, [{"type": "text", "text": text}, *files])

    def compactions(self) -> Iterator[tuple[int, object]]:
        """Yield the compactions, which name the first kept message in their metadata."""
        query = "SELECT rowid, data FROM session_message WHERE session_id = ? AND type = 'compaction' ORDER BY seq"
        for row_id, stored in self.database.execute(query, (self.id,)):
            metadata = as_dict(_json_object(stored).get("metadata"))
            yield row_id, metadata.get("keepID")

    def _separate_parts(self, message_id: str) -> list[Json]:
        """Return a reply's rows in `session_part`. If there are any, they replace the content inside the reply."""
        if not self._has_part_table:
            return []
        parts = []
        query = "SELECT type, data FROM session_part WHERE session_id = ? AND message_id = ? ORDER BY ordinal"
        for kind, stored in self.database.execute(query, (self.id, message_id)):
            if part := self._decoded(stored):
                parts.append({"type": kind, **part})
        return parts


@contextmanager
def opened(ref: Ref, skipped: Counter[str]) -> Iterator[Session]:
    """Open a conversation read-only, in whichever version's tables are current. Raises ValueError if it is gone."""
    with read_only(ref.path) as database:
        database.execute("BEGIN")  # a consistent view, while OpenCode keeps writing
        found = listed(database, [], only=ref.id).get(ref.id)
        if not found:
            raise ValueError("it is no longer in the database")
        version = Version1 if found.table == Version1.table else Version2
        yield version(database, ref.id, skipped)


def _json_object(stored: object) -> Json:
    """Decode a column that should hold a JSON object. Anything else gives an empty dict."""
    if not isinstance(stored, str | bytes):
        return {}
    return as_dict(loads(stored))
