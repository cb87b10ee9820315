"""Read one chat from the editor's database, which calls a chat a composer.

The `composerData:<id>` row lists the chat's bubbles in order, and each bubble is a `bubbleId:<id>:<bubble's id>` row.
Older chats hold their bubbles inside the composer, as a `conversation` list or a `conversationMap`.
"""

import sqlite3
from collections.abc import Iterator
from functools import cached_property

from segue.core.coerce import as_dict, as_text, dicts
from segue.core.jsonl import DAMAGED, loads
from segue.tools.cursor.store import COMPOSER_PREFIX, key_range
from segue.tools.cursor_cli.records import Record
from segue.tools.reader import Reading

ORDER_FIELD = "fullConversationHeadersOnly"


class Composer:
    """A chat in an open database. `data` is its `composerData` row."""

    def __init__(self, database: sqlite3.Connection, chat_id: str, reading: Reading) -> None:
        self._database = database
        self._reading = reading
        self._bubble_prefix = f"bubbleId:{chat_id}:"
        self.data = read_row(database, COMPOSER_PREFIX + chat_id)
        if not self.data:
            raise ValueError("its composerData row is damaged")

    def bubbles(self, newest_first: bool = False) -> Iterator[Record]:
        """Yield the chat's bubbles. A bubble that is listed but cannot be found is counted as damaged."""
        inline = as_dict(self.data.get("conversationMap"))
        entries = reversed(self._order) if newest_first else self._order
        for entry in entries:
            bubble_id = as_text(entry.get("bubbleId"))
            bubble = read_row(self._database, self._bubble_prefix + bubble_id) or as_dict(inline.get(bubble_id))
            is_entry_whole = "text" in entry  # in a `conversation` list, the entry is the bubble
            if not bubble and not is_entry_whole and bubble_id in self._keys_by_id:
                bubble = read_row(self._database, self._keys_by_id[bubble_id])
            if bubble or is_entry_whole:
                yield entry | bubble
            else:
                self._reading.skipped[DAMAGED] += 1

    @cached_property
    def _order(self) -> list[Record]:
        """An entry for each live bubble, in order. A row that the chat's list does not name was rewound."""
        listed = dicts(self.data.get(ORDER_FIELD)) or dicts(self.data.get("conversation"))
        if listed:
            return listed
        inline = as_dict(self.data.get("conversationMap"))
        if not inline and self.data.get(ORDER_FIELD) == []:  # everything was rewound
            return []
        return [{"bubbleId": bubble_id} for bubble_id in inline or self._keys_by_id]

    @cached_property
    def _keys_by_id(self) -> dict[str, str]:
        """The key of each bubble's row, by the id inside the bubble, which may differ from the id in the key."""
        query = "SELECT key FROM cursorDiskKV WHERE key BETWEEN ? AND ? ORDER BY rowid"
        rows = self._database.execute(query, key_range(self._bubble_prefix)).fetchall()
        keys = {}
        for (key,) in rows:
            bubble = read_row(self._database, key)
            bubble_id = bubble.get("bubbleId", key.removeprefix(self._bubble_prefix))
            keys[as_text(bubble_id)] = key
        return keys


def read_row(database: sqlite3.Connection, key: str, table: str = "cursorDiskKV") -> Record:
    """Return a row's JSON object. The result is empty if the row is missing, NULL or anything else."""
    row = database.execute(f"SELECT CAST(value AS BLOB) FROM {table} WHERE key = ?", (key,)).fetchone()
    return as_dict(loads(row[0])) if row and row[0] else {}
