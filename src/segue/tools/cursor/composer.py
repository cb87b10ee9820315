"""One chat in the editor's database, which calls it a composer."""

import sqlite3
from collections.abc import Iterator
from functools import cached_property

from segue.core.coerce import as_dict, as_text, dicts
from segue.core.jsonl import DAMAGED, loads
from segue.tools.cursor.store import COMPOSER, key_range
from segue.tools.cursor_cli.records import Record
from segue.tools.reader import Reading

ORDER = "fullConversationHeadersOnly"


class Composer:
    def __init__(self, database: sqlite3.Connection, chat_id: str, reading: Reading) -> None:
        self.database, self.reading, self.prefix = database, reading, f"bubbleId:{chat_id}:"
        self.data = stored(database, COMPOSER + chat_id)
        if not self.data:
            raise ValueError("its composerData row is damaged")

    def bubbles(self, newest_first: bool = False) -> Iterator[Record]:
        inline = as_dict(self.data.get("conversationMap"))
        for entry in reversed(self._order) if newest_first else self._order:
            bubble_id = as_text(entry.get("bubbleId"))
            bubble = stored(self.database, self.prefix + bubble_id) or as_dict(inline.get(bubble_id))
            if not bubble and "text" not in entry and (key := self._keys.get(bubble_id)):
                bubble = stored(self.database, key)
            if bubble or "text" in entry:
                yield entry | bubble
            else:
                self.reading.skipped[DAMAGED] += 1

    @cached_property
    def _order(self) -> list[Record]:
        """Rows that the list does not name were rewound. Old chats have no list, and hold their bubbles inline."""
        if listed := dicts(self.data.get(ORDER)) or dicts(self.data.get("conversation")):
            return listed
        unlisted = as_dict(self.data.get("conversationMap")) or ({} if self.data.get(ORDER) == [] else self._keys)
        return [{"bubbleId": bubble_id} for bubble_id in unlisted]

    @cached_property
    def _keys(self) -> dict[str, str]:
        """The rows by the id that each bubble gives itself, which may not be the one in its key."""
        query = "SELECT key FROM cursorDiskKV WHERE key BETWEEN ? AND ? ORDER BY rowid"
        keys = [key for (key,) in self.database.execute(query, key_range(self.prefix))]
        return {as_text(stored(self.database, key).get("bubbleId", key[len(self.prefix) :])): key for key in keys}


def stored(database: sqlite3.Connection, key: str, table: str = "cursorDiskKV") -> Record:
    """Empty if the row is missing, NULL or no JSON object."""
    row = database.execute(f"SELECT CAST(value AS BLOB) FROM {table} WHERE key = ?", (key,)).fetchone()
    return as_dict(loads(row[0])) if row and row[0] else {}
