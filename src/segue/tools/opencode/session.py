"""One conversation's rows, in the same shape from either version's tables."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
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
    """A message. `type` is version 2's word for it, and `content` holds its parts."""

    type: str
    data: Json
    content: list[Json]


class Session(ABC):
    """OpenCode's word for a conversation.

    `about` is its own row. `places` are the row ids of its messages in order, without any that an undo took back.
    """

    table: ClassVar[str]
    messages: ClassVar[str]
    order: ClassVar[str]

    def __init__(self, database: Connection, session_id: str, skipped: Counter[str]) -> None:
        self.database, self.id, self.skipped = database, session_id, skipped
        own = database.execute(f"SELECT * FROM {self.table} WHERE id = ?", (session_id,))
        self.about: Json = dict(zip((column[0] for column in own.description), own.fetchone(), strict=True))
        self.undo = _object(self.about.get("revert"))
        ordered = f"SELECT rowid FROM {self.messages} WHERE session_id = ? ORDER BY {self.order}"
        self.places: list[int] = [place for (place,) in database.execute(ordered, (session_id,))]
        if (undone := self.place_of(self.undo.get("messageID"))) is not None:  # the rows stay until the next prompt
            del self.places[self.places.index(undone) + bool(self.undo.get("partID")) :]

    @abstractmethod
    def row(self, place: int) -> Row | None:
        """None if it is damaged."""

    @abstractmethod
    def kept_from(self) -> Iterator[tuple[int, object]]:
        """Each compaction's place, with the id of the first message that the model still saw beside its summary."""

    def place_of(self, message_id: object) -> int | None:
        query = f"SELECT rowid FROM {self.messages} WHERE id = ? AND session_id = ?"
        return next((place for (place,) in self.database.execute(query, (as_text(message_id), self.id))), None)

    def image_bytes(self, digest: str) -> bytes | None:
        if not columns(self.database, "blob"):
            return None
        found = self.database.execute("SELECT CAST(data AS BLOB) FROM blob WHERE hash = ?", (digest,))
        return next((data for (data,) in found), None)

    def _decoded(self, data: object) -> Json:
        if not (value := _object(data)):
            self.skipped[DAMAGED] += 1
        return value


class Version1(Session):
    table, messages, order = "session", "message", "time_created, id"

    def row(self, place: int) -> Row | None:
        query = "SELECT id, data FROM message WHERE rowid = ?"
        message_id, stored = self.database.execute(query, (place,)).fetchone()
        if not (data := self._decoded(stored)):
            return None
        content = []
        query = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id"
        for part_id, stored in self.database.execute(query, (message_id,)):
            if part_id == self.undo.get("partID"):
                break
            if part := self._decoded(stored):
                content.append(part)
        if data.get("summary") is not True:  # on a prompt, that field sums up the changed files
            return Row(as_text(data.get("role")), data, content)
        is_whole = data.get("finish") and not data.get("error")
        return Row("compaction", data, [part for part in content if is_whole and part.get("type") == "text"])

    def kept_from(self) -> Iterator[tuple[int, object]]:
        """A prompt asks for the summary and says what is kept; the reply to it is the summary."""
        query = """
            SELECT m.rowid, p.data FROM message m JOIN part p ON p.message_id = json_extract(m.data, '$.parentID')
            WHERE m.session_id = ? AND CASE WHEN json_valid(m.data) THEN json_type(m.data, '$.summary') = 'true' END
            ORDER BY m.time_created, m.id"""
        return ((place, _object(part).get("tail_start_id")) for place, part in self.database.execute(query, (self.id,)))


class Version2(Session):
    table, messages, order = "session_v2", "session_message", "seq"

    def __init__(self, database: Connection, session_id: str, skipped: Counter[str]) -> None:
        super().__init__(database, session_id, skipped)
        self._has_parts = bool(columns(database, "session_part"))

    def row(self, place: int) -> Row | None:
        query = "SELECT id, type, data FROM session_message WHERE rowid = ?"
        message_id, kind, stored = self.database.execute(query, (place,)).fetchone()
        if not (data := self._decoded(stored)):
            return None
        if kind == "assistant":
            return Row(kind, data, self._parts(message_id) or dicts(data.get("content")))
        text = data.get("summary") if data.get("status") == "completed" else data.get("text")
        files = [file | {"type": "file"} for file in dicts(data.get("files"))]
        return Row(as_text(kind), data, [{"type": "text", "text": text}, *files])

    def kept_from(self) -> Iterator[tuple[int, object]]:
        query = "SELECT rowid, data FROM session_message WHERE session_id = ? AND type = 'compaction' ORDER BY seq"
        for place, data in self.database.execute(query, (self.id,)):
            yield place, as_dict(_object(data).get("metadata")).get("keepID")

    def _parts(self, message_id: str) -> list[Json]:
        """Where a reply has rows of its own for its parts, they replace those inside it."""
        query = "SELECT type, data FROM session_part WHERE session_id = ? AND message_id = ? ORDER BY ordinal"
        found = self.database.execute(query, (self.id, message_id)) if self._has_parts else ()
        return [{"type": kind} | part for kind, data in found if (part := self._decoded(data))]


@contextmanager
def opened(ref: Ref, skipped: Counter[str]) -> Iterator[Session]:
    with read_only(ref.path) as database:
        database.execute("BEGIN")  # one moment's view, though OpenCode goes on writing
        if not (found := listed(database, [], ref.id).get(ref.id)):
            raise ValueError("it is no longer in the database")
        yield (Version1 if found.table == Version1.table else Version2)(database, ref.id, skipped)


def _object(stored: object) -> Json:
    return as_dict(loads(stored)) if isinstance(stored, str | bytes) else {}
